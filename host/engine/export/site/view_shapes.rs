//! The shapes of URLs that the crawl has learnt to be views, from the journal.

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Key, UrlParts, shape};
use crawlhost_state::TempMap;
use crawlhost_util::sync::lock;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// For each shape that the journal names, and each of its samples, whether it is still held.
pub struct ViewShapes(Mutex<TempMap<bool>>);

fn shape_key(host: &str, shape: &str) -> Key {
    Key::new(
        0,
        xxh3_64_with_seed(shape.as_bytes(), xxh3_64(host.as_bytes())),
    )
}

impl ViewShapes {
    pub fn read(journal: &Path) -> Result<Self> {
        let shapes = Self(Mutex::default());
        let mut reader = JournalReader::open_at(journal, 0)?;
        while let Some(frame) = reader.next_of_kind("shape")? {
            let Frame::Entries(entries) = frame else {
                continue;
            };
            for entry in entries {
                shapes.note(entry.event)?;
            }
        }
        Ok(shapes)
    }

    /// Applies an event of the journal, if it is about a shape.
    pub fn note(&self, event: JournalEvent) -> Result<()> {
        if let JournalEvent::Shape {
            host,
            shape,
            is_view,
            samples,
        } = event
        {
            let mut is_held = lock(&self.0);
            is_held.put(shape_key(&host, &shape), is_view)?;
            for url in samples {
                is_held.put(Key::of_url(&url), is_view)?;
            }
        }
        Ok(())
    }

    /// Whether a URL has a shape that is held. The archive lacks the text of links, so a shape that
    /// has such a text covers only its samples.
    pub fn covers(&self, url: &str) -> Result<bool> {
        let mut is_held = lock(&self.0);
        if is_held.is_empty() {
            return Ok(false);
        }
        if let Some(is_view) = is_held.get(Key::of_url(url))? {
            return Ok(is_view);
        }
        let url = UrlParts::of(url);
        match shape::of_url(&url) {
            Some(shape) => Ok(is_held.get(shape_key(url.host, &shape))? == Some(true)),
            None => Ok(false),
        }
    }
}
