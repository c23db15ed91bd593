//! The URL filter for a crawl that is signed in: it refuses the links that would end the session.
//!
//! A wrong refusal loses one page and a wrong acceptance loses all the rest, so a doubtful link is
//! refused.

mod phrases;
#[cfg(test)]
mod tests;
mod text;
mod url;

use crawlhost_sdk::{Candidate, Filter, Kind, Manifest, Plugin, Result, Settings, Verdict};

const REASON: &str = "it would sign out";

struct SignOut;

impl Plugin for SignOut {
    fn manifest() -> Manifest {
        Manifest::new(
            "signout",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Filter for SignOut {
    fn filter(&mut self, link: &Candidate) -> Result<Verdict> {
        if signs_out(link) {
            Ok(Verdict::refuse(REASON))
        } else {
            Ok(Verdict::Accept)
        }
    }
}

fn signs_out(link: &Candidate) -> bool {
    if url::is_static_file(link.path()) {
        return false;
    }
    if url::path_signs_out(link.path()) || link.query().is_some_and(url::query_signs_out) {
        return true;
    }
    link.kind() != Kind::Asset && text::signs_out(link.text(), link.url())
}

crawlhost_sdk::plugin!(SignOut: Filter);
