//! Parses pages in the light of their site, and marks those that are views or walls.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{CaptureLocation, Link, UrlParts, names};
use crawlhost_model::site::PageClass;
use crawlhost_model::web::mime;
use crawlhost_plugin::{Comparison, Evidence, Role, Wants};
use crawlhost_util::sync::lock;

use super::claim::Claim;
use super::reader::{Excerpts, SiteReader};
use super::survey::{self, Survey};
use super::templates::Templates;
use super::view_shapes::ViewShapes;
use super::{all_in_one, history, originals, versions};
use crate::export::context::ExportContext;
use crate::export::corrections::Corrections;
use crate::export::row::{ExportedCapture, Row};
use crate::process::{Parser, evidence, links};

/// A site with this many titles gives its pages titles of their own.
const MANY_TITLES: u32 = 8;
/// A title that this many other pages have names none of them.
const GENERIC_TITLE_PAGES: u32 = 3;

/// Which page is being classified.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// One that gets a row.
    Current,
    /// A page that has been deleted, or an earlier version.
    Gone,
    /// One that may be a part of another. If it is made of parts itself, its text is not lost either.
    Part,
}

/// What an export has learnt of its sites. All of its threads share one.
pub struct SiteModel<'a> {
    context: &'a ExportContext,
    shapes: ViewShapes,
    survey: Mutex<Survey>,
    templates: Templates,
    excerpts: Excerpts,
}

impl<'a> SiteModel<'a> {
    pub fn learn(context: &'a ExportContext, corrections: &mut Corrections) -> Result<Self> {
        let shapes = ViewShapes::read(&context.dir.journal())?;
        Ok(Self {
            context,
            survey: Mutex::new(Survey::read(context, corrections, &shapes)?),
            shapes,
            templates: Templates::default(),
            excerpts: Excerpts::default(),
        })
    }

    /// Makes a model that knows only the pages that [`Self::add_pages`] is given.
    pub fn without_pages(context: &'a ExportContext) -> Result<Self> {
        Ok(Self {
            context,
            survey: Mutex::default(),
            shapes: ViewShapes::read(&context.dir.journal())?,
            templates: Templates::default(),
            excerpts: Excerpts::default(),
        })
    }

    pub fn add_pages(&self, next: impl FnMut() -> Result<Option<Capture>> + Send) -> Result<()> {
        lock(&self.survey).extend(self.context, &self.shapes, next)
    }

    /// Learns from an event that was journalled after the model was made.
    pub fn note(&self, event: JournalEvent) -> Result<()> {
        self.shapes.note(event)
    }

    /// Returns the pages from which the template of a URL's site is learnt.
    pub fn template_samples(&self, url: &str) -> Result<Vec<CaptureLocation>> {
        lock(&self.survey).template_samples(survey::site_of(url))
    }

    /// Parses a capture with its site's template, and sets its row's `view_of` and wall.
    pub fn parse(
        &self,
        capture: Capture,
        parser: &mut Parser,
        wants: Wants,
    ) -> Result<ExportedCapture> {
        let site = survey::site_of(&capture.link.url);
        let samples: Arc<[_]> = self.template_samples(&capture.link.url)?.into();
        let mut reader = SiteReader {
            context: self.context,
            survey: &self.survey,
            excerpts: &self.excerpts,
            site,
            template: self.templates.of(&samples, self.context, parser),
            samples,
            parser,
        };
        let mut parsed = reader.parse(capture, wants);
        let row = &mut parsed.row;
        row.duplicate_of
            .take_if(|original| survey::is_plainer(&row.url, original));
        // What a plugin asked for is wanted, however much it looks like another page.
        if !parsed.capture.link.kind.is_page() || parsed.capture.link.is_request() {
            return Ok(parsed);
        }
        if self.context.plugins.has_role(Role::Classifier) {
            let subject = match parsed.row.is_missing() {
                true => Subject::Gone,
                false => Subject::Current,
            };
            self.classify(&mut parsed, subject, &mut reader)?;
        }
        if parsed.row.is_missing() {
            let last = versions::last_version(&parsed.capture, &self.context.dir.archive());
            // A soft 404 that a crawl has recognised leaves the page's last version in place.
            let last = last.filter(|_| !parsed.capture.annotations.soft_404);
            let last = last
                .map(|last| self.row_of_version(last, &mut reader))
                .transpose()?;
            let row = &mut parsed.row;
            row.was_document = match last {
                Some(last) => last.is_document() && last.text.is_some(),
                None => row.view_of.is_none(),
            };
        }
        parsed.row.has_only_outside_edits = history::has_only_outside_edits(&parsed, &mut reader)?;
        Ok(parsed)
    }

    fn classify(
        &self,
        parsed: &mut ExportedCapture,
        subject: Subject,
        reader: &mut SiteReader,
    ) -> Result<()> {
        if !parsed.row.is_success() || mime::is_index(&parsed.result.page.mime) {
            return Ok(());
        }
        let link = &parsed.capture.link;
        let output = &parsed.result.handled.output;
        let has_view_shape = self.shapes.covers(&link.url)?;
        let claim = Claim::of(link, &parsed.result.page.mime, output, has_view_shape);
        let is_gone = subject == Subject::Gone;
        let mut evidence = self.evidence(parsed, claim, has_view_shape, is_gone, reader)?;
        let redirect = links::refresh_target(link, &parsed.result);
        let mut first_part = None;
        if subject == Subject::Current && parsed.row.duplicate_of.is_none() {
            let is_document = |part: &mut ExportedCapture, reader: &mut SiteReader| {
                self.classify(part, Subject::Part, reader)?;
                Ok(part.row.view_of.is_none() && part.row.wall.is_none())
            };
            let own_size = evidence.own_size;
            first_part = all_in_one::first_part(output, claim, own_size, reader, is_document)?;
        }
        evidence.redirects = redirect.is_some();
        evidence.is_all_in_one = first_part.is_some();
        match parsed
            .result
            .classify(&mut reader.parser.invoker, &evidence)
        {
            Some(PageClass::View) => {
                let row = &mut parsed.row;
                if first_part.is_some() {
                    row.view_kind = Some("all-in-one");
                } else if redirect.is_some() {
                    row.view_kind = Some("redirect");
                    row.leads_to = redirect;
                } else if let Some(original) = evidence.original
                    && !self.is_view_of_another_page(&original, &row.url)?
                {
                    row.leads_to = Some(original.url);
                }
                row.view_of = Some(match first_part.or(row.leads_to.clone()) {
                    Some(url) => url,
                    None => way_to(&parsed.capture.link, claim, reader)?,
                });
            }
            Some(PageClass::Wall(wall)) => parsed.row.set_wall(wall),
            Some(PageClass::Document) | None => {}
        }
        Ok(())
    }

    /// Whether the page that `url` is most like is itself a view, and of a page with another name.
    /// The editors of any two pages are much alike, but a link to one must not lead to the other.
    fn is_view_of_another_page(&self, likest: &Comparison, url: &str) -> Result<bool> {
        let name_of = |url| names::page_name(&UrlParts::of(url));
        let is_noindex = |directive: &String| directive == "noindex" || directive == "none";
        let site = lock(&self.survey).stats(survey::site_of(url))?;
        let is_singled_out = site.has_indexable_page && likest.directives.iter().any(is_noindex);
        Ok(name_of(url) != name_of(&likest.url)
            && (is_singled_out || self.shapes.covers(&likest.url)?))
    }

    fn evidence(
        &self,
        parsed: &ExportedCapture,
        claim: Claim,
        has_view_shape: bool,
        is_gone: bool,
        reader: &mut SiteReader,
    ) -> Result<Evidence> {
        let ExportedCapture {
            row,
            capture,
            result,
        } = parsed;
        let output = &result.handled.output;
        let site = reader.site;
        // The survey counts neither a copy nor a deleted page.
        let own_count = u32::from(row.duplicate_of.is_none() && !is_gone);
        let count_others = |key| -> Result<_> {
            Ok(reader
                .survey()
                .holders(key)?
                .count
                .saturating_sub(own_count))
        };
        let same_titles = survey::title_key(site, output)
            .map(count_others)
            .transpose()?;
        let same_names = survey::name_key(site, &row.url)
            .map(count_others)
            .transpose()?;
        let has_new_title = same_titles == Some(0);
        let has_namesake = same_names > Some(0);

        // A page that has moved is no view of what it was, but an old revision is.
        let may_show_deleted = is_gone
            || names::has_hash(&capture.link.parts())
            || same_titles >= Some(GENERIC_TITLE_PAGES);
        let overlap = originals::find(parsed, claim, has_new_title, may_show_deleted, reader)?;
        let earlier = history::compare_if_common_notice(parsed, reader)?;
        let is_repeated = earlier.is_some() || row.duplicate_of.is_some();
        let own_share = if is_repeated { 0.0 } else { overlap.own_share };
        let mut was_view = false;
        if !has_new_title
            && let Some(first) = versions::first_version(capture, &self.context.dir.archive())
        {
            was_view = self.row_of_version(first, reader)?.view_of.is_some();
        }

        let stats = reader.survey().stats(site)?;
        let content_size = output.content_or_words().len();
        Ok(Evidence {
            is_export: true,
            template_size: output.words().len().saturating_sub(content_size),
            own_size: (content_size as f32 * own_share) as usize,
            has_new_title,
            has_shared_title: !has_new_title && stats.titles >= MANY_TITLES,
            has_namesake,
            is_singled_out: evidence::is_noindex(output) && stats.has_indexable_page,
            has_view_shape,
            was_view,
            earlier,
            original: overlap.original,
            ..evidence::of_page(&capture.link, output)
        })
    }

    /// Classifies an earlier version of a page.
    fn row_of_version(&self, mut version: Capture, reader: &mut SiteReader) -> Result<Row> {
        // Without this, each version would be compared with those before it in turn.
        version.annotations.replaces = None;
        let mut parsed = reader.parse(version, Wants::CONTENT);
        self.classify(&mut parsed, Subject::Gone, reader)?;
        Ok(parsed.row)
    }
}

/// For a view that has no one original, returns the page that links to it, unless that has no better
/// claim. Then it returns the site's home page.
fn way_to(link: &Link, claim: Claim, reader: &SiteReader) -> Result<String> {
    if let Some(referrer) = &link.referrer
        && reader
            .survey()
            .page_at(referrer)?
            .is_some_and(|page| page.claim < claim)
    {
        return Ok(referrer.to_string());
    }
    Ok(format!("{}/", link.parts().origin))
}
