//! One URL in an export. The field names are a promise to users.

use std::sync::Arc;

use crawlhost_archive::{Archive, Capture};
use crawlhost_model::link::Link;
use crawlhost_plugin::Wants;
use crawlhost_util::clock::{Time, parse_w3c, timestamp};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::process::reprint::Text;
use crate::process::{ParseResult, Parser};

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
    /// Set by `--since`.
    pub change: Option<&'static str>,
    pub digest: Option<String>,
    pub duplicate_of: Option<String>,
    pub near_duplicate_of: Option<String>,
    pub referrer: Option<Arc<str>>,
    pub error: Option<String>,
    pub directives: Vec<String>,
    pub handler: Option<Handler>,
    pub fields: Map<String, Value>,
    #[serde(skip)]
    pub first_at: Time,
    #[serde(skip)]
    pub markdown: Option<String>,
    #[serde(skip)]
    pub quality: Option<f32>,
    /// Our own finding, whatever a plugin puts in `fields` under that name.
    #[serde(skip)]
    pub soft_404: bool,
    /// All visible text, if `text` is only the main content.
    #[serde(skip)]
    pub words: Option<Arc<String>>,
    /// If it was a duplicate and no longer is: when its original changed.
    #[serde(skip)]
    pub original_changed_at: Option<Time>,
}

#[derive(Serialize)]
pub struct Handler {
    pub name: String,
    hash: String,
}

impl Row {
    pub fn new(link: Link, fetched_at: String) -> Self {
        let (first_at, changed_at) = (
            parse_w3c(&fetched_at).unwrap_or_default(),
            fetched_at.clone(),
        );
        let Link {
            url,
            provenance,
            referrer,
            ..
        } = link;
        Self {
            url,
            depth: provenance.depth,
            referrer,
            fetched_at,
            changed_at,
            first_at,
            ..Self::default()
        }
    }

    /// Also returns what is left of the reading, and the capture with its body.
    pub fn of_capture(
        mut capture: Capture,
        archive: &Archive,
        reader: &mut Parser,
        wants: Wants,
    ) -> (Self, ParseResult, Capture) {
        let lost = capture
            .load_payload(archive)
            .err()
            .map(|error| format!("its body is lost: {error:#}"));
        let mut reading = reader.read(&capture.link, &capture.response, wants);
        let (handled, annotations, history) = (
            &mut reading.handled,
            &capture.annotations,
            capture.history(),
        );
        let output = &mut handled.output;
        if annotations.soft_404 {
            output.fields.insert("soft_404".into(), true.into());
        }
        if let Some(rendering) = &capture.response.rendering {
            output.fields.insert("rendered".into(), true.into());
            let not_loaded = Some(rendering.not_loaded.clone()).filter(|notes| !notes.is_empty());
            output
                .fields
                .extend(not_loaded.map(|notes| ("not_loaded".into(), notes.into())));
        }
        let unrendered = annotations
            .unrendered
            .as_ref()
            .map(|why| format!("not rendered: {why}"));
        let handler = handled.handler.as_ref();
        let words = output.words.take_if(|_| output.content.is_some());
        let row = Self {
            words,
            status: Some(capture.response.status),
            mime: Some(reading.page.mime.clone()).filter(|mime| !mime.is_empty()),
            title: output.title.take(),
            text: output
                .content
                .take()
                .or(output.words.take().map(std::sync::Arc::unwrap_or_clone)),
            changed_at: timestamp(history.changed_at.into()),
            digest: Some(capture.digest.clone()),
            duplicate_of: capture.duplicate_of.clone(),
            near_duplicate_of: annotations.near_duplicate_of.clone(),
            error: lost
                .or(reading.incomplete.take())
                .or(handled.error.take())
                .or(annotations.error.clone())
                .or(unrendered),
            directives: output.directives.clone(),
            handler: handler.map(|plugin| Handler {
                name: plugin.name().into(),
                hash: plugin.hash.clone(),
            }),
            fields: std::mem::take(&mut output.fields),
            first_at: history.first_at,
            markdown: output.markdown.take(),
            quality: output.quality,
            soft_404: annotations.soft_404,
            ..Self::new(capture.link.clone(), capture.date.clone())
        };
        (row, reading, capture)
    }

    pub fn as_text(&self) -> Text<'_> {
        let content = self.text.as_deref().unwrap_or_default();
        let words = self.words.as_deref().map_or(content, String::as_str);
        Text {
            title: self.title.as_deref().unwrap_or_default(),
            content,
            words,
        }
    }

    pub fn is_success(&self) -> bool {
        matches!(self.status, Some(200..300))
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.status, Some(404 | 410))
    }
}
