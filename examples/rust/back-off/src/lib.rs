//! A recrawler: has `--recrawl` wait twice as long after each visit that found no change.

use std::time::Duration;

use crawlhost_sdk::{Candidate, Manifest, Plugin, Recrawler, Result, Settings};

const HOUR: Duration = Duration::from_secs(3600);
const MAX_DOUBLINGS: usize = 10;

struct BackOff;

impl Plugin for BackOff {
    fn manifest() -> Manifest {
        Manifest::new(
            "back-off",
            "0.1.0",
            "Visits a page less often while it stays the same",
        )
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(BackOff)
    }
}

impl Recrawler for BackOff {
    fn next_visit(&mut self, url: &Candidate) -> Result<Option<Duration>> {
        let unchanged = url
            .history()
            .iter()
            .rev()
            .take_while(|visit| !visit.changed)
            .count();
        Ok(Some(HOUR * (1 << unchanged.min(MAX_DOUBLINGS))))
    }
}

crawlhost_sdk::plugin!(BackOff: Recrawler);

#[test]
fn a_change_resets_the_wait() -> Result {
    let quiet = crawlhost_sdk::testing::FakeUrl::new("https://a.test/")
        .visited(9 * HOUR, false)
        .visited(HOUR, false);
    assert_eq!(quiet.next_visit(&mut BackOff)?, Some(4 * HOUR));
    assert_eq!(
        quiet
            .visited(Duration::ZERO, true)
            .next_visit(&mut BackOff)?,
        Some(HOUR)
    );
    Ok(())
}
