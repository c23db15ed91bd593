//! Learns a site's template when the first of its pages comes up, and caches it.

use std::sync::Arc;

use crawlhost_archive::read_capture;
use crawlhost_model::link::CaptureLocation;
use crawlhost_plugin::{Template, Wants};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use crate::export::context::ExportContext;
use crate::process::Parser;

const MAX_BYTES: u64 = 64 << 20;
/// The memory of an entry besides its template, with the list of its samples.
const ENTRY_OVERHEAD_BYTES: usize = 512;

/// Templates by their samples, since a site gets other samples while a running crawl is followed.
pub struct Templates(Cache<Arc<[CaptureLocation]>, Option<Arc<Template>>>);

impl Default for Templates {
    fn default() -> Self {
        let weigh = |_: &_, template: &Option<Arc<Template>>| {
            (ENTRY_OVERHEAD_BYTES + template.as_deref().map_or(0, Template::size)) as u32
        };
        // A site that has just come up must get in, however often the others were used.
        let cache = Cache::builder().eviction_policy(EvictionPolicy::lru());
        Self(cache.max_capacity(MAX_BYTES).weigher(weigh).build())
    }
}

impl Templates {
    /// Returns the template of a site that has these samples.
    pub fn of(
        &self,
        samples: &Arc<[CaptureLocation]>,
        context: &ExportContext,
        parser: &mut Parser,
    ) -> Option<Arc<Template>> {
        if samples.len() < Template::MIN_PAGES {
            return None;
        }
        let learn = || learn(samples, context, parser).map(Arc::new);
        self.0.get_with_by_ref(samples, learn)
    }
}

fn learn(
    samples: &[CaptureLocation],
    context: &ExportContext,
    parser: &mut Parser,
) -> Option<Template> {
    let mut pages = Vec::new();
    for &location in samples {
        // The row of a capture that cannot be read says so.
        if let Ok(capture) = read_capture(&context.dir.archive(), location) {
            let result = parser.parse(&capture.link, &capture.response, Wants::CONTENT);
            pages.push(result.handled.output.blocks);
        }
    }
    Template::learn(pages.iter().map(Vec::as_slice))
}
