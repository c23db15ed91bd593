//! The row that an export has for each URL.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use crawlhost_archive::{Archive, Capture};
use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::site::{PageClass, Wall};
use crawlhost_plugin::{Check, Evidence, Output, Records, Template, Wants};
use crawlhost_util::clock::{Time, parse_w3c, timestamp};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::escape;
use super::outline::{self, OutlineEntry};
use crate::process::near_duplicate::PageText;
use crate::process::{ParseResult, Parser, evidence, links, stated_fields};

const NEEDS_BROWSER: &str = "needs_browser";

/// One URL in an export. Users rely on the names of the serialised fields.
#[derive(Default, Serialize)]
pub struct Row {
    pub url: String,
    pub status: Option<u16>,
    pub mime: Option<String>,
    pub depth: u16,
    pub title: Option<String>,
    pub text: Option<String>,
    /// The share of the page's visible text that is in `text`.
    pub kept_share: Option<f64>,
    pub fetched_at: String,
    pub changed_at: String,
    /// With `--since`: `new`, `changed` or `gone`.
    pub change: Option<&'static str>,
    pub digest: Option<String>,
    pub duplicate_of: Option<String>,
    pub near_duplicate_of: Option<String>,
    /// The page that this one is only another view of.
    pub view_of: Option<String>,
    /// For a view: `redirect` or `all-in-one`, if it is one of those.
    pub view_kind: Option<&'static str>,
    pub referrer: Option<Arc<str>>,
    pub error: Option<String>,
    pub directives: Vec<String>,
    pub handler: Option<HandlerInfo>,
    pub fields: Map<String, Value>,
    #[serde(flatten)]
    pub on_request: Option<MarkdownColumns>,
    /// When the URL was first fetched.
    #[serde(skip)]
    pub first_at: Time,
    #[serde(skip)]
    pub markdown: Option<String>,
    /// For each heading of the Markdown, the fragment that leads to it.
    #[serde(skip)]
    pub anchors: Vec<Option<String>>,
    #[serde(skip)]
    pub screenshot: Option<Bytes>,
    #[serde(skip)]
    pub records: Records,
    #[serde(skip)]
    pub checks: Vec<Check>,
    /// The URL that has this one's content: a redirect's target, or a view's original.
    #[serde(skip)]
    pub leads_to: Option<String>,
    #[serde(skip)]
    pub quality: Option<f32>,
    /// What the site sent in the page's place.
    #[serde(skip)]
    pub wall: Option<Wall>,
    /// All visible text, if `text` is only the main content.
    #[serde(skip)]
    pub words: Option<Arc<String>>,
    /// For a page that is missing, whether it was a document before.
    #[serde(skip)]
    pub was_document: bool,
    /// True if all that has changed since `--since` is its template, or its links to deleted pages.
    #[serde(skip)]
    pub has_only_outside_edits: bool,
    /// For a page that was a duplicate and no longer is: when its original changed.
    #[serde(skip)]
    pub original_changed_at: Option<Time>,
}

/// What `--markdown` adds to a row.
#[derive(Serialize)]
pub struct MarkdownColumns {
    pub markdown: Option<String>,
    pub outline: Option<Vec<OutlineEntry>>,
}

/// Identifies the plugin that parsed a page.
#[derive(Serialize)]
pub struct HandlerInfo {
    pub name: String,
    pub hash: String,
}

impl Row {
    /// Creates a row that has only what the link tells.
    pub fn new(link: Link, fetched_at: String) -> Self {
        Self {
            url: link.url,
            depth: link.provenance.depth,
            referrer: link.referrer,
            first_at: parse_w3c(&fetched_at).unwrap_or_default(),
            changed_at: fetched_at.clone(),
            fetched_at,
            ..Self::default()
        }
    }

    pub fn page_text(&self) -> PageText<'_> {
        let content = self.text.as_deref().unwrap_or_default();
        PageText {
            title: self.title.as_deref().unwrap_or_default(),
            content,
            words: self.words.as_deref().map_or(content, String::as_str),
        }
    }

    /// Returns the handler's Markdown, or else a paragraph for each line of the text.
    pub fn markdown_or_paragraphs(&self) -> Option<Cow<'_, str>> {
        match &self.markdown {
            Some(markdown) => Some(markdown.into()),
            None => Some(escape::paragraphs(self.text.as_deref()?).into()),
        }
    }

    pub fn with_markdown_if(mut self, is_wanted: bool) -> Self {
        if is_wanted {
            let markdown = self.markdown_or_paragraphs().map(Cow::into_owned);
            let outline = markdown
                .as_deref()
                .and_then(|markdown| outline::of(markdown, &self.anchors));
            self.on_request = Some(MarkdownColumns { markdown, outline });
        }
        self
    }

    pub fn detected_language(&self) -> Option<&str> {
        self.fields.get("detected_language")?.as_str()
    }

    /// Whether two rows have the same fields, apart from those that are computed from the text.
    pub fn has_fields_of(&self, other: &Row) -> bool {
        stated_fields(&self.fields).eq(stated_fields(&other.fields))
    }

    pub fn has_directive(&self, name: &str) -> bool {
        self.directives.iter().any(|directive| directive == name)
    }

    pub fn is_success(&self) -> bool {
        matches!(self.status, Some(200..300))
    }

    /// Where the page sends its reader, by its status or as a stub with nothing else to say.
    pub fn redirect_target(&self) -> Option<&str> {
        let is_redirect = !self.is_success() || self.view_kind == Some("redirect");
        self.leads_to.as_deref().filter(|_| is_redirect)
    }

    /// Whether the page is an empty shell that was not rendered.
    pub fn needs_browser(&self) -> bool {
        self.fields.contains_key(NEEDS_BROWSER)
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.status, Some(404 | 410)) || self.wall == Some(Wall::Missing)
    }

    /// Whether the row is a page with content of its own, and not a view, a wall, an error or a copy.
    pub fn is_document(&self) -> bool {
        self.is_success()
            && self.wall.is_none()
            && self.view_of.is_none()
            && self.duplicate_of.is_none()
    }

    /// Whether the row's records count. A view's do, since a listing's later pages may look like views.
    pub fn gives_records(&self) -> bool {
        self.is_success() && self.wall.is_none() && self.duplicate_of.is_none()
    }

    pub fn set_wall(&mut self, wall: Wall) {
        self.wall = Some(wall);
        self.error = Some(wall.as_error());
        if wall == Wall::Challenge {
            self.fields.remove(NEEDS_BROWSER);
        }
        if wall == Wall::Missing {
            self.fields.insert("soft_404".into(), true.into());
        }
    }

    /// Copies the text of a handler's output, which a classifier has yet to read, and takes the rest
    /// but its links.
    fn take_output(&mut self, output: &mut Output) {
        self.title = output.title.clone();
        if output.content.is_some() {
            self.text = output.content.clone();
            self.words = output.words.clone();
        } else {
            self.text = output.words.as_deref().cloned();
        }
        if output.wants.content {
            self.kept_share = kept_share(output);
        }
        self.markdown = output.markdown.take();
        self.anchors = std::mem::take(&mut output.anchors);
        self.records = std::mem::take(&mut output.records);
        self.checks = std::mem::take(&mut output.checks);
        self.quality = output.quality;
        self.directives.clone_from(&output.directives);
        self.fields = std::mem::take(&mut output.fields);
    }

    /// Adds the entries of `fields` that come from the crawler, and not from a plugin.
    fn add_crawler_fields(&mut self, capture: &Capture) {
        if capture.annotations.soft_404 {
            self.set_wall(Wall::Missing);
        }
        if let Some(request) = capture.link.request() {
            let body = String::from_utf8_lossy(&request.body);
            let request = json!({"method": request.method, "body": body, "data": request.data});
            self.fields.insert("request".into(), request);
        }
        if let Some(rendering) = &capture.response.rendering {
            self.fields.insert("rendered".into(), true.into());
            self.screenshot.clone_from(&rendering.screenshot);
            for (name, notes) in [
                ("not_loaded", &rendering.not_loaded),
                ("script_errors", &rendering.script_errors),
                ("render_warnings", &rendering.warnings),
            ] {
                if !notes.is_empty() {
                    self.fields.insert(name.into(), notes.clone().into());
                }
            }
        }
    }
}

/// Returns the share of the visible text that is in the main content, or `None` if there is no text.
/// White space does not count, since the two lay it out differently.
fn kept_share(output: &Output) -> Option<f64> {
    let size = |text: &str| text.bytes().filter(|byte| *byte > b' ').count();
    let kept = size(output.content_or_words());
    let visible = size(output.words()).max(kept);
    (visible > 0).then(|| (1000.0 * kept as f64 / visible as f64).round() / 1000.0)
}

/// A capture that its handler has parsed.
pub struct ExportedCapture {
    pub row: Row,
    /// What is left of the handler's result once the row has taken its part.
    pub result: ParseResult,
    /// The capture, with its body loaded.
    pub capture: Capture,
}

impl ExportedCapture {
    /// Loads a capture's body, parses it, and makes its row.
    pub fn new(
        mut capture: Capture,
        archive: &Archive,
        parser: &mut Parser,
        wants: Wants,
        template: Option<Arc<Template>>,
    ) -> Self {
        // A 304 takes its annotations from the capture that it confirms, but the page may since have
        // been deleted.
        let is_gone = capture.annotations.soft_404;
        let load_error = capture.load_payload(archive).err();
        capture.annotations.soft_404 |= is_gone;
        let mut result =
            parser.parse_with_template(&capture.link, &capture.response, wants, template);

        let needs_browser = wants.links(LinkKind::Page)
            && parser.needs_browser(&capture.link, &capture.response, &result);
        let annotations = &capture.annotations;
        let render_error = annotations.unrendered.as_ref();
        // The limits that cut it may have been another crawler's.
        if annotations.source.is_some() && capture.response.truncation.is_some() {
            result.incomplete = Some("the body was imported without its end".into());
        }
        let error = load_error
            .map(|error| format!("its body is lost: {error:#}"))
            .or(result.incomplete.take())
            .or(result.handled.error.take())
            .or(annotations.error.clone())
            .or(render_error.map(|reason| format!("not rendered: {reason}")));
        let handler = result.handled.handler.as_ref().map(|plugin| HandlerInfo {
            name: plugin.name().into(),
            hash: plugin.hash.clone(),
        });
        let history = capture.history();
        let mut row = Row {
            status: Some(capture.response.status),
            mime: Some(result.page.mime.clone()).filter(|mime| !mime.is_empty()),
            changed_at: timestamp(history.changed_at.into()),
            digest: Some(capture.digest.clone()),
            duplicate_of: capture.duplicate_of.clone(),
            near_duplicate_of: annotations.near_duplicate_of.clone(),
            error,
            handler,
            leads_to: links::redirect(&capture.link, &capture.response, 0).map(|link| link.url),
            first_at: history.first_at,
            ..Row::new(capture.link.clone(), capture.date.clone())
        };
        row.take_output(&mut result.handled.output);
        row.add_crawler_fields(&capture);
        if needs_browser {
            row.fields.insert(NEEDS_BROWSER.into(), true.into());
        }
        if wants.records {
            row.checks.push(Check {
                warning: "records may be missing, since a page was not read in full; \
                    without --records, its row has the error"
                    .into(),
                has_passed: row.error.is_none(),
                is_expected_everywhere: true,
            });
        }
        Self {
            row,
            result,
            capture,
        }
    }

    /// Parses a page with nothing known of its site. Its row says if it is plainly a wall, or only
    /// sends its reader on.
    pub fn without_site(capture: Capture, archive: &Archive, parser: &mut Parser) -> Self {
        let mut parsed = Self::new(capture, archive, parser, Wants::CONTENT, None);
        let (link, row) = (&parsed.capture.link, &mut parsed.row);
        let output = &parsed.result.handled.output;
        let target = links::refresh_target(link, &parsed.result).filter(|_| row.is_success());
        let own_size = output.content_or_words().len();
        let evidence = Evidence {
            redirects: target.is_some(),
            is_export: true,
            has_new_title: true,
            template_size: output.words().len().saturating_sub(own_size),
            own_size,
            ..evidence::of_page(link, output)
        };
        match parsed.result.classify(&mut parser.invoker, &evidence) {
            Some(PageClass::Wall(wall)) => row.set_wall(wall),
            Some(PageClass::View) if target.is_some() => {
                row.view_kind = Some("redirect");
                row.leads_to = target;
            }
            _ => {}
        }
        parsed
    }
}
