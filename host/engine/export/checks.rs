//! Sums up the plugins' checks over an export's pages, to warn of a rule or a selector that matched
//! nothing.

use crawlhost_plugin::Check;
use crawlhost_util::format::{count, number};
use foldhash::HashMap;

/// A plugin that words its checks anew for each page must not fill the memory or the screen.
const MAX_CHECKS: usize = 4096;
const MAX_WARNINGS: usize = 50;

/// How each check has fared so far, by its warning.
#[derive(Default)]
pub struct CheckTally(HashMap<String, Outcomes>);

struct Outcomes {
    /// How many other checks were seen before it.
    position: usize,
    is_expected_everywhere: bool,
    pages: u64,
    failures: u64,
    failed_url: String,
}

impl CheckTally {
    /// Counts the checks of the page at `url`.
    pub fn add(&mut self, url: &str, checks: &[Check]) {
        for check in checks {
            let position = self.0.len();
            if position < MAX_CHECKS && !self.0.contains_key(&check.warning) {
                let outcomes = Outcomes {
                    position,
                    is_expected_everywhere: check.is_expected_everywhere,
                    pages: 0,
                    failures: 0,
                    failed_url: String::new(),
                };
                self.0.insert(check.warning.clone(), outcomes);
            }
            let Some(outcomes) = self.0.get_mut(&check.warning) else {
                continue;
            };
            outcomes.pages += 1;
            if !check.has_passed {
                outcomes.failures += 1;
                // The threads come in any order, and the example should not depend on that.
                if outcomes.failures == 1 || url < outcomes.failed_url.as_str() {
                    outcomes.failed_url = url.into();
                }
            }
        }
    }

    /// Logs a warning for each check that did not pass where it should.
    pub fn warn(&self) {
        let mut failed: Vec<_> = self.0.iter().filter(|(_, it)| it.has_failed()).collect();
        failed.sort_by_key(|(_, outcomes)| outcomes.position);
        for (warning, outcomes) in failed.iter().take(MAX_WARNINGS) {
            tracing::warn!("{warning} ({})", outcomes.places());
        }
        if failed.len() > MAX_WARNINGS {
            tracing::warn!("and {} more like these", failed.len() - MAX_WARNINGS);
        }
    }
}

impl Outcomes {
    fn has_failed(&self) -> bool {
        self.failures == self.pages || (self.is_expected_everywhere && self.failures > 0)
    }

    fn places(&self) -> String {
        let url = &self.failed_url;
        let pages = count(self.pages, "page");
        match self.failures {
            1 if self.pages == 1 => format!("on {url}"),
            all if all == self.pages => format!("on all {pages}, such as {url}"),
            some => format!("on {} of {pages}, such as {url}", number(some)),
        }
    }
}
