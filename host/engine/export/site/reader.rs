//! Parses the captures of one site, with that site's template.

use std::sync::{Arc, Mutex, MutexGuard};

use crawlhost_archive::{Capture, read_as_stored};
use crawlhost_model::link::CaptureLocation;
use crawlhost_plugin::{Template, Wants};
use crawlhost_util::sync::lock;
use moka::sync::Cache;

use super::survey::Survey;
use crate::export::context::ExportContext;
use crate::export::row::ExportedCapture;
use crate::process::Parser;
use crate::process::comparison::Excerpt;

const MAX_EXCERPT_BYTES: u64 = 16 << 20;

/// The pages that others have been compared with. On a site whose pages share long passages, the
/// same few come up again and again, and parsing them each time would be most of an export's work.
pub struct Excerpts(Cache<ExcerptKey, Option<Arc<Excerpt>>>);

/// A page's place, and the samples of the template with which it was parsed.
type ExcerptKey = (CaptureLocation, Arc<[CaptureLocation]>);

impl Default for Excerpts {
    fn default() -> Self {
        let weigh = |(_, samples): &ExcerptKey, excerpt: &Option<Arc<Excerpt>>| {
            let bytes = size_of_val(&**samples) + excerpt.as_deref().map_or(0, Excerpt::size);
            u32::try_from(size_of::<ExcerptKey>() + bytes).unwrap_or(u32::MAX)
        };
        let cache = Cache::builder().max_capacity(MAX_EXCERPT_BYTES);
        Self(cache.weigher(weigh).build())
    }
}

/// What one thread needs to compare a page with others of its site.
pub struct SiteReader<'a> {
    pub context: &'a ExportContext,
    pub survey: &'a Mutex<Survey>,
    pub excerpts: &'a Excerpts,
    pub site: u64,
    /// The pages that the template is learnt from.
    pub samples: Arc<[CaptureLocation]>,
    pub template: Option<Arc<Template>>,
    pub parser: &'a mut Parser,
}

impl SiteReader<'_> {
    pub fn parse(&mut self, capture: Capture, wants: Wants) -> ExportedCapture {
        self.context
            .parse(capture, self.parser, wants, self.template.clone())
    }

    /// Parses the capture at a place in the archive, unless it cannot be read.
    pub fn parse_at(&mut self, location: CaptureLocation) -> Option<ExportedCapture> {
        let capture = read_as_stored(&self.context.dir.archive(), location).ok()?;
        Some(self.parse(capture, Wants::CONTENT))
    }

    /// Like [`Self::parse_at`], for a page that is only to be compared with.
    pub fn excerpt_at(&mut self, location: CaptureLocation) -> Option<Arc<Excerpt>> {
        let Excerpts(cache) = self.excerpts;
        cache.get_with((location, self.samples.clone()), || {
            let page = self.parse_at(location)?;
            let output = &page.result.handled.output;
            Some(Arc::new(Excerpt::of(output, &page.row.url)))
        })
    }

    /// Locks the survey, which all threads share.
    pub fn survey(&self) -> MutexGuard<'_, Survey> {
        lock(self.survey)
    }
}
