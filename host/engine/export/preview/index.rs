//! A list of a crawl's pages in a temporary file, in which to search by title and URL.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result};
use crawlhost_archive::Capture;
use crawlhost_model::link::{CaptureLocation, Key, UrlParts};
use crawlhost_plugin::Wants;
use crawlhost_state::TempMap;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::export::context::ExportContext;
use crate::export::pipeline::Rows;
use crate::process::Parser;

const MAX_MATCHES: usize = 100;
const NO_ROOM: &str = "cannot write a temporary file; set TMPDIR to a folder with room";

#[derive(Serialize, Deserialize)]
pub struct ListedPage {
    pub url: String,
    pub status: u16,
    pub title: String,
}

#[derive(Default, Serialize)]
pub struct Matches {
    /// The first few, in the order of the crawl.
    pub pages: Vec<ListedPage>,
    pub count: u64,
}

pub struct PageIndex {
    /// A line of JSON for each page.
    file: File,
    locations: TempMap<CaptureLocation>,
}

impl PageIndex {
    pub fn build(context: &ExportContext, rows: &Rows) -> Result<Self> {
        let mut file = BufWriter::new(tempfile::tempfile().context(NO_ROOM)?);
        let mut locations = TempMap::new();
        let describe = |capture: Capture, parser: &mut Parser| {
            let location = capture.location;
            let row = context.parse(capture, parser, Wants::default(), None).row;
            let page = ListedPage {
                url: row.url,
                status: row.status.unwrap_or_default(),
                title: row.title.unwrap_or_default(),
            };
            Ok((page, location))
        };
        rows.map_captures(describe, |(page, location)| {
            locations.put(Key::of_url(&page.url), location)?;
            writeln!(file, "{}", serde_json::to_string(&page)?).context(NO_ROOM)
        })?;
        Ok(Self {
            file: file.into_inner().context(NO_ROOM)?,
            locations,
        })
    }

    pub fn locate(&mut self, url: &str) -> Result<Option<CaptureLocation>> {
        self.locations.get(Key::of_url(url))
    }

    pub fn for_each(&mut self, mut visit: impl FnMut(ListedPage)) -> Result<()> {
        self.file.rewind()?;
        for line in BufReader::new(&self.file).lines() {
            visit(serde_json::from_str(&line?)?);
        }
        Ok(())
    }

    pub fn search(&mut self, words: &str) -> Result<Matches> {
        let words = percent_decode_str(words).decode_utf8_lossy().to_lowercase();
        let mut matches = Matches::default();
        self.for_each(|page| {
            let url = percent_decode_str(&page.url).decode_utf8_lossy();
            let text = format!("{url} {}", page.title).to_lowercase();
            let origin = UrlParts::of(&page.url).origin.to_lowercase();
            let own_text = text.strip_prefix(&origin).unwrap_or(&text);
            // All of a site's pages share its name, so only a word that looks like one may match it.
            let is_found = |word: &str| match word.contains(['.', ':']) {
                true => text.contains(word),
                false => own_text.contains(word),
            };
            if words.split_whitespace().all(is_found) {
                matches.count += 1;
                if matches.pages.len() < MAX_MATCHES {
                    matches.pages.push(page);
                }
            }
        })?;
        Ok(matches)
    }
}
