//! How a host's pages have turned out. The scheduler does not use this.

use serde::{Deserialize, Serialize};

/// This is stored, so its fields must keep their order.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Outcomes {
    /// The pages whose latest result is a failure or an error page.
    pub went_wrong: u64,
    /// How many of the latest results did. A page that is merely missing does not count, since the
    /// host has answered as it should.
    pub wrong_in_a_row: u8,
    /// Whether the crawl counts the host among those in trouble.
    pub is_counted_in_trouble: bool,
}
