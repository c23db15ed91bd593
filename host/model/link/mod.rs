//! URLs as the crawl passes them around: how one was found, and what makes two the same.

pub mod address;
mod fetchable;
mod history;
mod id;
mod join;
mod kind;
mod location;
pub mod names;
pub mod normalise;
mod notes;
mod origin;
mod partitioner;
mod partitions;
mod parts;
mod pattern;
mod plugin_request;
pub mod rank;
pub mod request_tag;
pub mod route;
pub mod shape;
mod types;

pub use fetchable::{MAX_URL_BYTES, fetchable, fetchable_with_route};
pub use history::{History, PreviousCapture};
pub use id::{HostId, Key, UrlId, domain_of, is_within, with_parents};
pub use join::join_plain;
pub use kind::{LinkKind, TDMREP_PATH};
pub use location::CaptureLocation;
pub use notes::Note;
pub use origin::OriginId;
pub use partitioner::Partitioner;
pub use partitions::{PARTITIONS, Partitions};
pub use parts::UrlParts;
pub use pattern::pattern;
pub use plugin_request::PluginRequest;
pub use types::{Link, Provenance};
