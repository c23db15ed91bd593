//! Learns a site's template when the first of its pages comes up, and caches it.

use std::sync::{Arc, Mutex, OnceLock};

use crawlhost_archive::read_capture;
use crawlhost_model::link::CaptureLocation;
use crawlhost_plugin::{Template, Wants};
use crawlhost_util::sync::lock;
use foldhash::HashMap;

use crate::export::context::ExportContext;
use crate::process::Parser;

/// The cache is emptied once it holds this much.
const MAX_BYTES: usize = 64 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 256;

type Entry = Arc<OnceLock<Option<Arc<Template>>>>;

#[derive(Default)]
struct Cache {
    /// A site gets other samples while a running crawl is followed.
    by_samples: HashMap<Vec<CaptureLocation>, Entry>,
    bytes: usize,
}

#[derive(Default)]
pub struct Templates(Mutex<Cache>);

impl Templates {
    /// Returns the template of a site that has these samples.
    pub fn of(
        &self,
        samples: &[CaptureLocation],
        context: &ExportContext,
        parser: &mut Parser,
    ) -> Option<Arc<Template>> {
        if samples.len() < Template::MIN_PAGES {
            return None;
        }
        let entry = lock(&self.0)
            .by_samples
            .entry(samples.to_vec())
            .or_default()
            .clone();
        let learn_once = || {
            let template = learn(samples, context, parser);
            let mut cache = lock(&self.0);
            cache.bytes += ENTRY_OVERHEAD_BYTES + template.as_ref().map_or(0, Template::size);
            if cache.bytes > MAX_BYTES {
                *cache = Cache::default();
            }
            template.map(Arc::new)
        };
        entry.get_or_init(learn_once).clone()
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
