//! Works out what a page that has just been fetched teaches the crawl about its site.

use crawlhost_model::link::{Link, LinkKind, Note, names, shape};
use crawlhost_model::site::{Finding, Lesson, PageClass, Sample, Wall};
use crawlhost_model::web::mime;
use crawlhost_plugin::{Evidence, Invoker, Output};

use super::evidence;
use super::fingerprint::CountedText;
use super::novelty::{Label, SeenText};
use super::parse::ParseResult;

/// A page with this many bytes of its own, and no mark against it, is a document without asking. So
/// is one with this many in all, if it is no sample. That spares most pages the call.
const PLAINLY_A_DOCUMENT: usize = 1024;
/// A view may have fewer bytes than this of its own, such as a date and an author.
const LITTLE: usize = 80;

/// How many of a query's values are looked up among the names of pages.
const MAX_VALUES: usize = 4;

/// A response with a status of success, which its handler has read.
pub struct Fetched<'a> {
    pub link: &'a Link,
    pub result: &'a mut ParseResult,
    /// `None` if it has no text.
    pub text: Option<&'a CountedText>,
    /// False if the crawl has had the page before.
    pub is_new: bool,
}

impl Fetched<'_> {
    /// Remembers the page's text. Returns what the page teaches, and the wall that it is, if any.
    pub fn study(self, seen: &SeenText, invoker: &mut Invoker) -> (Lesson, Option<Wall>) {
        let Self { link, result, .. } = self;
        let shape = shape::of(link).filter(|_| self.is_new);
        let is_page = link.kind.is_page() && !mime::is_index(&result.page.mime);
        let Some(text) = self.text.filter(|_| is_page) else {
            let is_lesson = self.is_new && !result.page.body.is_empty();
            let lesson = is_lesson.then(|| lesson_of_file(link, shape, &result.page.mime));
            return (lesson.unwrap_or_default(), None);
        };
        let output = &result.handled.output;
        let tag = shape.as_deref().map_or(0, shape::tag);
        let novelty = seen.measure(link, tag, output.words(), text);
        let evidence = Evidence {
            template_size: novelty.template_size,
            own_size: novelty.own_size,
            ..note_labels(link, output, text.domain, seen)
        };
        if !self.is_new {
            return (Lesson::default(), None);
        }

        // A label that was never followed before is most often a page's name, and no shape to learn.
        let url = link.parts();
        let is_telling_url = url.query.is_some() || names::has_hash(&url);
        let is_sample = shape.is_some() && (is_telling_url || !evidence.has_new_link_text);
        let has_text = !output.words().is_empty();
        let class = classify(result, &evidence, is_sample, invoker);
        // Otherwise, only a URL that is made from another page's can be a view of it.
        let could_be_view =
            is_telling_url || evidence.has_namesake || shape::extends_referrer(link);
        let finding = match class {
            Some(PageClass::View) if could_be_view && has_text => Some(view_finding(&evidence)),
            Some(PageClass::Document) if is_sample => {
                Some(document_finding(&evidence, novelty.own_shingles))
            }
            _ => None,
        };
        let has_content = evidence.own_size >= LITTLE
            || (evidence.own_size > 0 && (is_sample || has_own_name(&evidence)));
        let lesson = Lesson {
            sample: shape.zip(finding).map(|(shape, finding)| Sample {
                shape,
                tag,
                finding,
            }),
            retractions: novelty.retractions,
            is_find: class == Some(PageClass::Document) && has_content && !is_marked(&evidence),
            is_view: matches!(finding, Some(Finding::Nothing | Finding::ViewOfView)),
        };
        (lesson, class.and_then(PageClass::wall))
    }
}

/// Remembers a page's title, name and link text, and returns the evidence that they give.
fn note_labels(link: &Link, output: &Output, domain: u64, seen: &SeenText) -> Evidence {
    let is_new = |kind, label: &str| !label.is_empty() && seen.remember(domain, kind, label);
    let is_noindex = evidence::is_noindex(output);
    if !is_noindex {
        seen.remember(domain, Label::IndexablePage, "");
    }
    let name = names::page_name(&link.parts());
    let url = link.parts();
    let values = names::parameters(&url).map(|(_, value)| value);
    let mut values = values
        .filter(|value| !names::is_keyword(value))
        .take(MAX_VALUES);
    let names_other_page =
        values.any(|value| seen.has_seen(domain, Label::Name, &names::letters_of(value)));
    let title = evidence::title_without_hashes(output);
    Evidence {
        has_new_title: is_new(Label::Title, &title),
        has_new_link_text: !names::is_hash(&link.text) && is_new(Label::LinkText, &link.text),
        has_namesake: name.is_some_and(|name| !is_new(Label::Name, &name)) || names_other_page,
        is_singled_out: is_noindex && seen.has_seen(domain, Label::IndexablePage, ""),
        is_on_view: link.note(Note::OnView).is_some(),
        ..evidence::of_page(link, output)
    }
}

fn classify(
    result: &mut ParseResult,
    evidence: &Evidence,
    is_sample: bool,
    invoker: &mut Invoker,
) -> Option<PageClass> {
    let size = if is_sample || evidence.is_on_view {
        evidence.own_size
    } else {
        result.handled.output.words().len()
    };
    if size >= PLAINLY_A_DOCUMENT && !is_marked(evidence) {
        return Some(PageClass::Document);
    }
    result.classify(invoker, evidence)
}

fn is_marked(evidence: &Evidence) -> bool {
    evidence.has_other_canonical || evidence.is_singled_out
}

fn has_own_name(evidence: &Evidence) -> bool {
    evidence.has_new_title && evidence.has_new_link_text && !is_marked(evidence)
}

fn view_finding(evidence: &Evidence) -> Finding {
    if evidence.is_on_view {
        Finding::ViewOfView
    } else {
        Finding::Nothing
    }
}

fn document_finding(evidence: &Evidence, own_shingles: u16) -> Finding {
    let has_own_name = has_own_name(evidence);
    if evidence.own_size == 0 || (evidence.own_size < LITTLE && !has_own_name) {
        return Finding::Little;
    }
    // The first of such pages is taken to show only its shape's own text, and a second settles it.
    let is_suspect = is_marked(evidence) || evidence.is_on_view;
    Finding::NewText {
        shingles: if is_suspect { 0 } else { own_shingles },
        has_own_name,
    }
}

/// A feed is worth only the pages that it leads to. Any other file may be worth having itself.
fn lesson_of_file(link: &Link, shape: Option<String>, mime: &str) -> Lesson {
    let is_index = link.kind == LinkKind::Feed || mime::is_index(mime);
    let finding = if is_index {
        Finding::Nothing
    } else {
        Finding::Document
    };
    Lesson {
        sample: shape.map(|shape| Sample {
            tag: shape::tag(&shape),
            shape,
            finding,
        }),
        is_find: !is_index && link.kind.is_counted(),
        ..Lesson::default()
    }
}

/// Returns the wall that a response with an error status is, if any.
pub fn wall_in_error(link: &Link, result: &mut ParseResult, invoker: &mut Invoker) -> Option<Wall> {
    let evidence = evidence::of_page(link, &result.handled.output);
    result.classify(invoker, &evidence)?.wall()
}
