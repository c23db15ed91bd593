//! Compares a revisit's response with the capture that the crawl has.

use crawlhost_archive::{Archive, Capture, read_as_stored, read_capture};
use crawlhost_model::link::{Link, PreviousCapture};
use crawlhost_model::page::{Annotations, ParsedPage};
use crawlhost_model::response::Response;
use crawlhost_model::site::{PageClass, Wall};
use crawlhost_plugin::{Evidence, Output, Role};
use crawlhost_util::clock::Time;
use xxhash_rust::xxh3::xxh3_64;

use super::novelty::{Label, SeenText};
use super::parse::{ParseResult, Parser};
use super::template::TemplateSamples;
use super::{change, comparison, evidence};

/// What a revisit has found.
#[derive(Default)]
pub struct Outcome {
    pub has_changed: bool,
    pub wall: Option<Wall>,
    pub replaces_good_capture: bool,
}

/// What a comparison needs, borrowed from a worker.
pub struct Revisit<'a> {
    pub parser: &'a mut Parser,
    pub samples: &'a TemplateSamples,
    pub seen_text: &'a SeenText,
    pub archive: &'a Archive,
}

impl Revisit<'_> {
    /// The current handler parses both versions, so that a new handler does not make pages look
    /// changed.
    pub fn compare(mut self, link: &Link, previous: &PreviousCapture, new: &Response) -> Outcome {
        let changed = Outcome {
            has_changed: true,
            ..Outcome::default()
        };
        let Ok(Capture {
            response: old,
            annotations,
            ..
        }) = read_capture(self.archive, previous.location)
        else {
            return changed;
        };
        let is_other_answer = old.status != new.status || old.location() != new.location();
        let same_headers = change::DIRECTIVE_HEADERS
            .iter()
            .all(|name| old.headers.get_all(*name) == new.headers.get_all(*name));
        let is_identical = same_headers && old.body == new.body && old.rendering == new.rendering;
        if !is_other_answer && (is_identical || !new.is_success() || link.is_tdmrep()) {
            return Outcome::default();
        }
        if !old.is_success() || matches!(new.status, 404 | 410) || link.is_tdmrep() {
            return changed;
        }

        let others = self.samples.other_pages(link, |location| {
            let Ok(capture) = read_capture(self.archive, location) else {
                return Output::default();
            };
            let sample = self
                .parser
                .parse(&capture.link, &capture.response, change::WANTS);
            sample.handled.output
        });
        let template = others.template();
        let mut parse = |response| {
            let parser = &mut self.parser;
            parser.parse_with_template(link, response, change::WANTS, template.clone())
        };
        let (mut old, mut new) = (parse(&old), parse(new));
        if !is_other_answer && !change::has_changed(&old, &new, &others) {
            return Outcome::default();
        }
        if !self.parser.invoker.plugin_set().has_role(Role::Classifier) || !link.kind.is_counted() {
            return changed;
        }
        Outcome {
            wall: self.wall(link, &mut new, &old),
            replaces_good_capture: !annotations.soft_404 && !self.was_wall(link, &mut old),
            ..changed
        }
    }

    fn wall(&mut self, link: &Link, new: &mut ParseResult, old: &ParseResult) -> Option<Wall> {
        let output = &new.handled.output;
        let content = output.content_or_words();
        let host = xxh3_64(link.parts().host.as_bytes());
        let is_own = self.seen_text.remember(host, Label::Content, content);
        let earlier = comparison::Excerpt::of(&old.handled.output, &link.url);
        let evidence = Evidence {
            template_size: output.words().len().saturating_sub(content.len()),
            own_size: if is_own { content.len() } else { 0 },
            earlier: Some(comparison::compare(output, &earlier)),
            ..evidence::of_page(link, output)
        };
        new.classify(&mut self.parser.invoker, &evidence)?.wall()
    }

    fn was_wall(&mut self, link: &Link, old: &mut ParseResult) -> bool {
        let output = &old.handled.output;
        let evidence = Evidence {
            own_size: output.content_or_words().len(),
            has_new_title: true,
            ..evidence::of_page(link, output)
        };
        let class = old.classify(&mut self.parser.invoker, &evidence);
        matches!(class, Some(PageClass::Wall(_)))
    }
}

/// Returns the result of a revisit that was answered with 304 Not Modified.
pub fn not_modified(
    link: &Link,
    previous: &PreviousCapture,
    response: &Response,
    fetched_at: Time,
    archive: &Archive,
) -> ParsedPage {
    // A 304 can bring new headers, which then replace the stored ones.
    let has_directives = change::DIRECTIVE_HEADERS
        .iter()
        .any(|name| response.headers.contains_key(*name));
    let changed = has_directives
        && read_as_stored(archive, previous.location)
            .is_ok_and(|old| change::updates_directives(&old.response, response));
    ParsedPage {
        status: 200,
        is_unmodified: true,
        annotations: Annotations {
            original: Some(previous.location),
            history: Some(previous.history.with_visit(fetched_at, changed)),
            stale: link.provenance.stale,
            ..Annotations::default()
        },
        ..ParsedPage::default()
    }
}
