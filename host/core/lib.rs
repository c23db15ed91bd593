//! The crawl's decisions: what to fetch, and when.
//!
//! [`Event`]s and the time come in. [`Command`]s and journal events go out. Nothing here touches
//! a socket, a plugin, the archive or a clock, so a test can simulate days of crawling. The only
//! I/O is to the state database, and changes there count only once [`Core::commit`]'s batch is
//! applied.
//!
//! [`Core`] is made of parts, and calls between them only go down this list:
//!
//! 1. `requests`, `session`, `capture`, `recheck`, `revisit`, `reparse`, `replay` and `partition`
//!    each do one job of the crawl.
//! 2. `admission` decides which links are queued, and `dispatch` makes every request.
//! 3. `hosts` moves hosts between their states, using `frontier` and `schedule`.
//! 4. `context` lends the settings, the `tables`, the `router` and the outputs to all of them.

mod admission;
mod capture;
mod command;
mod config;
mod context;
mod controls;
mod crawl;
mod dispatch;
mod event;
mod frontier;
mod hosts;
mod meta;
mod partition;
mod recheck;
mod reparse;
mod replay;
mod requests;
mod revisit;
mod router;
mod schedule;
mod session;
#[cfg(test)]
mod simulation;
mod status;
mod tables;
mod totals;

pub use capture::recorder::{CaptureInfo, ParsedCapture};
pub use command::{Command, LoadRevisits, Reparse, Revisit};
pub use config::{CoreConfig, Credentials, GivenCookie, Intervals, Login, PluginHashes, SeedRules};
pub use context::CommitPoint;
pub use crawl::Core;
pub use dispatch::failure::{asks_to_slow_down, is_transient};
pub use event::Event;
pub use frontier::Frontier;
pub use frontier::limits::{HostLimits, HostOverride, HostOverrides, MAX_ACTIVE_HOSTS};
pub use frontier::wait::Wait;
pub use partition::delta::{StateDelta, UrlCounts};
pub use partition::node::{NodeActivity, Partitioning};
pub use partition::record::{DeltaKey, DeltaRecord};
pub use router::{HostMessage, SubresourceRequest};
pub use schedule::politeness::Politeness;
pub use status::hosts::{HeldShape, HostReport, HostView, QueueWaits, Trap};
pub use status::url::UrlStatus;
pub use status::view::{Status, View};
pub use tables::dedup::{DedupEntry, DedupKey};
pub use tables::scope::Scope;
pub use tables::troubles::Failure;
pub use tables::urls::{RefusalCount, UrlRecord, UrlState};
pub use totals::Totals;
