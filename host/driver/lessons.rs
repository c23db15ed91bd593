//! Learns, for `--render auto`, on which hosts the browser adds anything. Each run starts afresh.

use foldhash::HashMap;

use crate::link::HostId;

/// Pages in a row that may gain nothing: on a new host, and after one that did gain.
const FIRST_TRIES: u8 = 3;
const LATER_TRIES: u8 = 20;
/// After that, one shell in so many is still tried, in case the site has an app somewhere.
const SAMPLE: u8 = 100;
const MAX_HOSTS: usize = 100_000;

struct Lesson {
    tries_left: u8,
    passed_over: u8,
}

#[derive(Default)]
pub struct Lessons(HashMap<HostId, Lesson>);

impl Lessons {
    pub fn is_worth_a_try(&mut self, host: HostId) -> bool {
        let Some(lesson) = self.0.get_mut(&host).filter(|lesson| lesson.tries_left == 0) else { return true };
        lesson.passed_over = (lesson.passed_over + 1) % SAMPLE;
        lesson.passed_over == 0
    }

    pub fn learn(&mut self, host: HostId, has_gained: bool) {
        (self.0.len() >= MAX_HOSTS).then(|| self.0.clear());
        let lesson = self.0.entry(host).or_insert(Lesson { tries_left: FIRST_TRIES, passed_over: 0 });
        lesson.tries_left = if has_gained { LATER_TRIES } else { lesson.tries_left.saturating_sub(1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_gains_nothing_is_only_sampled_until_it_does() {
        let (mut lessons, host) = (Lessons::default(), HostId(1));
        let mut tries = |has_gained| {
            (0..1000)
                .filter(|_| lessons.is_worth_a_try(host).then(|| lessons.learn(host, has_gained)).is_some())
                .count()
        };
        assert_eq!([tries(false), tries(true)], [12, 998]);
    }
}
