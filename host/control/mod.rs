//! Questions and orders for a crawl, whether or not it is running.
//!
//! A running crawl answers on a socket in its folder. For one that is not, the asking process starts a
//! driver that fetches nothing. The same [`Desk`] answers either way.

mod desk;
mod socket;
mod story;
mod upkeep;

pub use desk::Desk;
use serde::{Deserialize, Serialize};
pub use socket::{Client, Serving, serve};
pub use story::{Attempt, Story};
pub use upkeep::Upkeep;

use crate::archive::journal::Action;

/// It passes only between processes of one version, so it is no promise to users.
#[derive(Clone, Serialize, Deserialize)]
pub enum Request {
    Status,
    Host(String),
    Why(String),
    /// The place of a URL's latest capture.
    Locate(String),
    Add(Vec<String>),
    Act(Action),
}

impl Request {
    pub fn changes_the_crawl(&self) -> bool {
        matches!(self, Self::Add(_) | Self::Act(_))
    }
}
