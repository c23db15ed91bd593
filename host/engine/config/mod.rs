//! A crawl's settings.
//!
//! [`Options`] is one layer of them as a user gave it: flags, a config file, or what the crawl
//! remembers. The layers are merged, and then resolved once into a [`ResolvedConfig`], which holds
//! every default.

mod browser;
mod cluster;
mod ctl_changes;
mod file;
mod headers;
mod hosts;
mod layers;
pub mod limits;
mod live;
mod options;
mod plugins;
mod proxy;
mod remembered;
mod resolved;
mod scraping;
pub mod values;

pub use options::Options;
pub use resolved::ResolvedConfig;
