//! Learns, for `--render auto`, on which hosts the browser adds anything. Each run starts afresh.

use crawlhost_model::link::HostId;
use foldhash::HashMap;

/// Pages in a row that may gain nothing: on a new host, and after one that did gain.
const FIRST_TRIES: u8 = 3;
const LATER_TRIES: u8 = 20;
/// After that, one shell in so many is still tried, in case the site has an app somewhere.
const SAMPLE: u8 = 100;
/// After so many pages that needed no browser, one that may just be short is taken to be, and only sampled.
const PLAIN_PAGES: u8 = 100;
const MAX_HOSTS: usize = 100_000;

#[derive(Default)]
struct HostRenderStats {
    /// `None` until a page has been rendered.
    tries_left: Option<u8>,
    passed_over: u8,
    plain_pages: u8,
}

#[derive(Default)]
pub struct RenderStats(HashMap<HostId, HostRenderStats>);

impl RenderStats {
    pub fn is_worth_a_try(&mut self, host: HostId, may_be_short: bool) -> bool {
        let lesson = self.of(host);
        if lesson
            .tries_left
            .map_or(!may_be_short || lesson.plain_pages < PLAIN_PAGES, |left| {
                left > 0
            })
        {
            return true;
        }
        lesson.passed_over = (lesson.passed_over + 1) % SAMPLE;
        lesson.passed_over == 0
    }

    pub fn learn(&mut self, host: HostId, has_gained: bool) {
        let left = &mut self.of(host).tries_left;
        *left = Some(if has_gained {
            LATER_TRIES
        } else {
            left.unwrap_or(FIRST_TRIES).saturating_sub(1)
        });
    }

    pub fn count_plain_page(&mut self, host: HostId) {
        let pages = &mut self.of(host).plain_pages;
        *pages = pages.saturating_add(1);
    }

    fn of(&mut self, host: HostId) -> &mut HostRenderStats {
        if self.0.len() >= MAX_HOSTS {
            // Those that took a browser to learn are kept while there is room.
            self.0.retain(|_, lesson| lesson.tries_left.is_some());
            (self.0.len() >= MAX_HOSTS / 2).then(|| self.0.clear());
        }
        self.0.entry(host).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_gains_nothing_is_only_sampled_until_it_does() {
        let (mut lessons, host) = (RenderStats::default(), HostId(1));
        let mut tries = |has_gained| {
            (0..1000)
                .filter(|_| {
                    lessons
                        .is_worth_a_try(host, false)
                        .then(|| lessons.learn(host, has_gained))
                        .is_some()
                })
                .count()
        };
        assert_eq!([tries(false), tries(true)], [12, 998]);
    }

    #[test]
    fn short_pages_among_many_plain_ones_are_only_sampled_until_one_gains() {
        let (mut lessons, host) = (RenderStats::default(), HostId(1));
        assert!(lessons.is_worth_a_try(host, true));
        (0..300).for_each(|_| lessons.count_plain_page(host));
        assert!(lessons.is_worth_a_try(host, false));
        assert_eq!(
            (0..200)
                .filter(|_| lessons.is_worth_a_try(host, true))
                .count(),
            2
        );
        lessons.learn(host, true);
        assert!(lessons.is_worth_a_try(host, true));
    }
}
