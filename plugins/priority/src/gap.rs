//! The gaps between a page's visits, which are all that is known of how often it changes.

use crawlhost_sdk::Visit;

const MIN_SECONDS: f64 = 0.001;

/// The time between two consecutive visits.
pub struct Gap {
    pub seconds: f64,
    /// Whether the later visit found a change.
    pub changed: bool,
}

/// The gaps in a history, oldest first.
pub fn gaps(history: &[Visit]) -> Vec<Gap> {
    let between = |earlier: &Visit, later: &Visit| {
        let length = earlier.age.saturating_sub(later.age);
        Gap {
            seconds: length.as_secs_f64().max(MIN_SECONDS),
            changed: later.changed,
        }
    };
    history
        .windows(2)
        .map(|pair| between(&pair[0], &pair[1]))
        .collect()
}
