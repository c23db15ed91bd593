//! Learns, for `--render auto`, to which pages the browser adds anything. Each run starts afresh.
//!
//! It learns for each template of a host. So the short pages of a large site, which gain nothing,
//! do not use up the tries of the few that are an app.

use crawlhost_model::link::HostId;
use crawlhost_model::page::RenderCandidate;
use foldhash::HashMap;

/// How many renders in a row may gain nothing on a new template.
const FIRST_TRIES: u8 = 3;
/// The same, if its pages may just be short.
const FIRST_TRIES_IF_SHORT: u8 = 1;
/// The same, after a render that did gain.
const LATER_TRIES: u8 = 20;
/// After that, one candidate in this many is still tried.
const SAMPLE_EVERY: u8 = 100;
/// A host's further templates count as one, since some sites give each page a script of its own.
const MAX_TEMPLATES: usize = 32;
const MAX_HOSTS: usize = 100_000;

/// The pages that are expected to gain alike.
#[derive(Clone, Copy)]
pub struct PageKind {
    host: HostId,
    template: u64,
    pub may_be_short: bool,
}

impl PageKind {
    pub fn new(host: HostId, candidate: &RenderCandidate) -> Self {
        Self {
            host,
            template: candidate.template,
            may_be_short: candidate.may_be_short,
        }
    }
}

struct TemplateStats {
    tries_left: u8,
    skipped_since_sample: u8,
}

#[derive(Default)]
pub struct RenderStats(HashMap<HostId, HashMap<u64, TemplateStats>>);

impl RenderStats {
    pub fn is_worth_a_try(&mut self, kind: PageKind) -> bool {
        let stats = self.of(kind);
        if stats.tries_left > 0 {
            return true;
        }
        stats.skipped_since_sample = (stats.skipped_since_sample + 1) % SAMPLE_EVERY;
        stats.skipped_since_sample == 0
    }

    pub fn count_render(&mut self, kind: PageKind, has_gained: bool) {
        let stats = self.of(kind);
        stats.tries_left = if has_gained {
            LATER_TRIES
        } else {
            stats.tries_left.saturating_sub(1)
        };
    }

    fn of(&mut self, kind: PageKind) -> &mut TemplateStats {
        if self.0.len() >= MAX_HOSTS {
            self.0.clear();
        }
        let templates = self.0.entry(kind.host).or_default();
        let key = if templates.len() < MAX_TEMPLATES || templates.contains_key(&kind.template) {
            kind.template
        } else {
            u64::MAX - u64::from(kind.may_be_short)
        };
        templates.entry(key).or_insert(TemplateStats {
            tries_left: match kind.may_be_short {
                true => FIRST_TRIES_IF_SHORT,
                false => FIRST_TRIES,
            },
            skipped_since_sample: 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(template: u64, may_be_short: bool) -> PageKind {
        PageKind {
            host: HostId(1),
            template,
            may_be_short,
        }
    }

    fn renders(stats: &mut RenderStats, kinds: impl Iterator<Item = PageKind>, gain: bool) -> u32 {
        let mut renders = 0;
        for kind in kinds {
            if stats.is_worth_a_try(kind) {
                stats.count_render(kind, gain);
                renders += 1;
            }
        }
        renders
    }

    #[test]
    fn a_template_that_gains_nothing_is_only_sampled_until_it_does() {
        let mut stats = RenderStats::default();
        let pages = || std::iter::repeat_n(kind(1, false), 1000);
        assert_eq!(renders(&mut stats, pages(), false), 12);
        assert!(stats.is_worth_a_try(kind(2, true)));
        assert_eq!(renders(&mut stats, pages(), true), 998);
    }

    #[test]
    fn a_template_for_each_page_does_not_get_every_page_rendered() {
        let mut stats = RenderStats::default();
        let pages = (0..1000).map(|number| kind(number, true));
        assert_eq!(renders(&mut stats, pages, false), 32 + 1 + 9);
        assert!(stats.is_worth_a_try(kind(1000, false)));
    }
}
