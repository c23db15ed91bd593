//! Learns, for `--render auto`, on which hosts the browser adds anything. Each run starts afresh.

use crawlhost_model::link::HostId;
use foldhash::HashMap;

/// How many renders in a row may gain nothing on a new host.
const FIRST_TRIES: u8 = 3;
/// The same, after a render that did gain.
const LATER_TRIES: u8 = 20;
/// After that, one candidate in this many is still tried, in case the site has an app somewhere.
const SAMPLE_EVERY: u8 = 100;
/// After this many pages that needed no browser, a page that may just be short is only sampled.
const PLAIN_PAGES: u8 = 100;
const MAX_HOSTS: usize = 100_000;

#[derive(Default)]
struct HostRenderStats {
    /// `None` until a page has been rendered.
    tries_left: Option<u8>,
    skipped_since_sample: u8,
    plain_pages: u8,
}

#[derive(Default)]
pub struct RenderStats(HashMap<HostId, HostRenderStats>);

impl RenderStats {
    pub fn is_worth_a_try(&mut self, host: HostId, may_be_short: bool) -> bool {
        let stats = self.of(host);
        let is_promising = match stats.tries_left {
            Some(tries) => tries > 0,
            None => !may_be_short || stats.plain_pages < PLAIN_PAGES,
        };
        if is_promising {
            return true;
        }
        stats.skipped_since_sample = (stats.skipped_since_sample + 1) % SAMPLE_EVERY;
        stats.skipped_since_sample == 0
    }

    pub fn count_render(&mut self, host: HostId, has_gained: bool) {
        let stats = self.of(host);
        let tries = if has_gained {
            LATER_TRIES
        } else {
            stats.tries_left.unwrap_or(FIRST_TRIES).saturating_sub(1)
        };
        stats.tries_left = Some(tries);
    }

    pub fn count_plain_page(&mut self, host: HostId) {
        let stats = self.of(host);
        stats.plain_pages = stats.plain_pages.saturating_add(1);
    }

    fn of(&mut self, host: HostId) -> &mut HostRenderStats {
        if self.0.len() >= MAX_HOSTS {
            // Keep the hosts that have had a page rendered, since their figures are costly to learn
            // again. If they are too many, drop them as well.
            self.0.retain(|_, stats| stats.tries_left.is_some());
            if self.0.len() >= MAX_HOSTS / 2 {
                self.0.clear();
            }
        }
        self.0.entry(host).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: HostId = HostId(1);

    fn renders_of_1000(stats: &mut RenderStats, has_gained: bool) -> usize {
        let mut renders = 0;
        for _ in 0..1000 {
            if stats.is_worth_a_try(HOST, false) {
                stats.count_render(HOST, has_gained);
                renders += 1;
            }
        }
        renders
    }

    #[test]
    fn a_host_that_gains_nothing_is_only_sampled_until_it_does() {
        let mut stats = RenderStats::default();
        assert_eq!(renders_of_1000(&mut stats, false), 12);
        assert_eq!(renders_of_1000(&mut stats, true), 998);
    }

    #[test]
    fn short_pages_among_many_plain_ones_are_only_sampled_until_one_gains() {
        let mut stats = RenderStats::default();
        assert!(stats.is_worth_a_try(HOST, true));
        for _ in 0..300 {
            stats.count_plain_page(HOST);
        }
        assert!(stats.is_worth_a_try(HOST, false));
        let tried = (0..200).filter(|_| stats.is_worth_a_try(HOST, true));
        assert_eq!(tried.count(), 2);
        stats.count_render(HOST, true);
        assert!(stats.is_worth_a_try(HOST, true));
    }
}
