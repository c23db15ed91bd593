//! One URL in an export. The field names are a promise to users.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::archive::Capture;
use crate::link::Link;
use crate::plugin::Wants;
use crate::process::{Reader, Reading};

#[derive(Default, Serialize)]
pub struct Row {
    pub url: String,
    pub status: Option<u16>,
    pub mime: Option<String>,
    pub depth: u16,
    pub title: Option<String>,
    pub text: Option<String>,
    pub fetched_at: String,
    pub digest: Option<String>,
    pub duplicate_of: Option<String>,
    pub near_duplicate_of: Option<String>,
    pub referrer: Option<Arc<str>>,
    pub error: Option<String>,
    pub directives: Vec<String>,
    pub handler: Option<Handler>,
    pub fields: Map<String, Value>,
}

#[derive(Serialize)]
pub struct Handler {
    name: String,
    hash: String,
}

impl Row {
    pub fn new(link: Link, fetched_at: String) -> Self {
        Self { url: link.url, depth: link.trail.depth, referrer: link.referrer, fetched_at, ..Self::default() }
    }

    pub fn of_capture(mut capture: Capture, archive: &Path, reader: &mut Reader) -> Self {
        let lost = capture.load_payload(archive).err().map(|error| format!("its body is lost: {error:#}"));
        let wants = Wants { content: true, ..Wants::default() };
        let Reading { page, handled, incomplete, .. } = reader.read(&capture.link, &capture.response, wants);
        let (mut output, annotations) = (handled.output, capture.annotations);
        if annotations.soft_404 {
            output.fields.insert("soft_404".into(), true.into());
        }
        Self {
            status: Some(capture.response.status),
            mime: Some(page.mime.clone()).filter(|mime| !mime.is_empty()),
            title: output.title,
            text: output.content.or(output.words),
            digest: Some(capture.digest),
            duplicate_of: capture.duplicate_of,
            near_duplicate_of: annotations.near_duplicate_of,
            error: lost.or(incomplete).or(handled.error).or(annotations.error),
            directives: output.directives,
            handler: handled.handler.map(|plugin| Handler { name: plugin.name().into(), hash: plugin.hash.clone() }),
            fields: output.fields,
            ..Self::new(capture.link, capture.date)
        }
    }

    pub fn to_line(&self) -> Result<Vec<u8>> {
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        Ok(line)
    }
}
