//! The row that an export has for each URL.

use std::sync::Arc;

use crawlhost_archive::{Archive, Capture};
use crawlhost_model::link::Link;
use crawlhost_plugin::{Output, Wants};
use crawlhost_util::clock::{Time, parse_w3c, timestamp};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::process::near_duplicate::PageText;
use crate::process::{ParseResult, Parser};

/// One URL in an export. Users rely on the names of the serialised fields.
#[derive(Default, Serialize)]
pub struct Row {
    pub url: String,
    pub status: Option<u16>,
    pub mime: Option<String>,
    pub depth: u16,
    pub title: Option<String>,
    pub text: Option<String>,
    pub fetched_at: String,
    pub changed_at: String,
    /// With `--since`: `new`, `changed` or `gone`.
    pub change: Option<&'static str>,
    pub digest: Option<String>,
    pub duplicate_of: Option<String>,
    pub near_duplicate_of: Option<String>,
    pub referrer: Option<Arc<str>>,
    pub error: Option<String>,
    pub directives: Vec<String>,
    pub handler: Option<HandlerInfo>,
    pub fields: Map<String, Value>,
    /// When the URL was first fetched.
    #[serde(skip)]
    pub first_at: Time,
    #[serde(skip)]
    pub markdown: Option<String>,
    #[serde(skip)]
    pub quality: Option<f32>,
    /// The crawler's own verdict, whatever a plugin puts in `fields` under that name.
    #[serde(skip)]
    pub soft_404: bool,
    /// All visible text, if `text` is only the main content.
    #[serde(skip)]
    pub words: Option<Arc<String>>,
    /// For a page that was a duplicate and no longer is: when its original changed.
    #[serde(skip)]
    pub original_changed_at: Option<Time>,
}

/// Identifies the plugin that parsed a page.
#[derive(Serialize)]
pub struct HandlerInfo {
    pub name: String,
    hash: String,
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

    pub fn has_directive(&self, name: &str) -> bool {
        self.directives.iter().any(|directive| directive == name)
    }

    pub fn is_success(&self) -> bool {
        matches!(self.status, Some(200..300))
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.status, Some(404 | 410))
    }

    /// Moves the text and metadata out of a handler's output, and leaves its links.
    fn take_output(&mut self, output: &mut Output) {
        self.title = output.title.take();
        if output.content.is_some() {
            self.text = output.content.take();
            self.words = output.words.take();
        } else {
            self.text = output.words.take().map(Arc::unwrap_or_clone);
        }
        self.markdown = output.markdown.take();
        self.quality = output.quality;
        self.directives.clone_from(&output.directives);
        self.fields = std::mem::take(&mut output.fields);
    }

    /// Adds the entries of `fields` that come from the crawler, and not from a plugin.
    fn add_crawler_fields(&mut self, capture: &Capture) {
        if capture.annotations.soft_404 {
            self.fields.insert("soft_404".into(), true.into());
        }
        if let Some(rendering) = &capture.response.rendering {
            self.fields.insert("rendered".into(), true.into());
            if !rendering.not_loaded.is_empty() {
                let not_loaded = rendering.not_loaded.clone();
                self.fields.insert("not_loaded".into(), not_loaded.into());
            }
        }
    }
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
    pub fn new(mut capture: Capture, archive: &Archive, parser: &mut Parser, wants: Wants) -> Self {
        let load_error = capture.load_payload(archive).err();
        let mut result = parser.parse(&capture.link, &capture.response, wants);

        let annotations = &capture.annotations;
        let render_error = annotations.unrendered.as_ref();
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
            first_at: history.first_at,
            soft_404: annotations.soft_404,
            ..Row::new(capture.link.clone(), capture.date.clone())
        };
        row.take_output(&mut result.handled.output);
        row.add_crawler_fields(&capture);
        Self {
            row,
            result,
            capture,
        }
    }
}
