//! Shows single pages as an export would write them, with what it would leave out.

mod index;
mod left_out;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use crawlhost_model::link::UrlParts;
use crawlhost_plugin::Template;
use crawlhost_util::format::clip;
use foldhash::HashSet;
use serde::Serialize;

use self::index::{Matches, PageIndex};
use self::left_out::lines_left_out;
use super::context::ExportContext;
use super::markdown::document_body;
use super::pipeline::Rows;
use super::row::Row;
use crate::process::Parser;

const MAX_TEXT_BYTES: usize = 1 << 20;
/// A host has a site for each of its ports.
const MAX_SITES_OF_A_HOST: usize = 4;
const MAX_TEMPLATE_LINES: usize = 200;

/// A crawl's pages, as of the time when this was made.
pub struct Preview<'a> {
    rows: Rows<'a>,
    index: PageIndex,
    parser: Parser,
}

#[derive(Serialize)]
pub struct PagePreview {
    pub url: String,
    pub title: Option<String>,
    pub markdown: String,
    /// The visible lines that the Markdown lacks.
    pub left_out: String,
    pub kept_share: Option<f64>,
    /// What else a reader must know, such as that an export of Markdown has no file for the page.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct SitePreview {
    pub origin: String,
    pub pages: u64,
    /// How many of them the template is learnt from.
    pub samples: usize,
    /// The lines that are left out of several samples, each with their number, the commonest first.
    pub template: Vec<(String, usize)>,
}

impl<'a> Preview<'a> {
    pub(super) fn new(context: &'a ExportContext) -> Result<Self> {
        let rows = Rows::new(context)?;
        Ok(Self {
            index: PageIndex::build(context, &rows)?,
            rows,
            parser: context.new_parser(),
        })
    }

    /// Finds the pages that have all of these words in their titles and URLs.
    pub fn search(&mut self, words: &str) -> Result<Matches> {
        self.index.search(words)
    }

    /// Returns `None` if the URL has no capture.
    pub fn page(&mut self, url: &str) -> Result<Option<PagePreview>> {
        let Some(location) = self.index.locate(url)? else {
            return Ok(None);
        };
        let Some(row) = self.rows.read_at(location, &mut self.parser)? else {
            return Ok(None);
        };
        let markdown = row.markdown_or_paragraphs().unwrap_or_default();
        let left_out = lines_left_out(&row).join("\n");
        let mut notes = Vec::from_iter(why_no_document(&row));
        if markdown.len().max(left_out.len()) > MAX_TEXT_BYTES {
            notes.push("Only the first megabyte is shown here.".into());
        }
        if row.needs_browser() {
            notes.push("It is empty without a browser, and was not rendered.".into());
        }
        notes.extend(row.error.iter().map(|error| format!("Its error: {error}.")));
        Ok(Some(PagePreview {
            markdown: clip(&markdown, MAX_TEXT_BYTES).into(),
            left_out: clip(&left_out, MAX_TEXT_BYTES).into(),
            kept_share: row.kept_share,
            notes,
            title: row.title,
            url: row.url,
        }))
    }

    /// Returns what has been learnt of each site on a host.
    pub fn sites(&mut self, host: &str) -> Result<Vec<SitePreview>> {
        let mut page_counts = BTreeMap::<String, u64>::new();
        self.index.for_each(|page| {
            let url = UrlParts::of(&page.url);
            let has_room = page_counts.len() < MAX_SITES_OF_A_HOST;
            if url.host == host && (has_room || page_counts.contains_key(url.origin)) {
                *page_counts.entry(url.origin.into()).or_default() += 1;
            }
        })?;
        let sites = page_counts.into_iter();
        sites
            .map(|(origin, pages)| self.site(origin, pages))
            .collect()
    }

    /// A template has only the hashes of blocks, so its text is read from what it removes.
    fn site(&mut self, origin: String, pages: u64) -> Result<SitePreview> {
        let samples = self.rows.template_samples(&format!("{origin}/"))?;
        // For each line, its place among all lines, and the number of samples that lack it.
        let mut lines = BTreeMap::<String, (usize, usize)>::new();
        for location in &samples {
            let Some(row) = self.rows.read_at(*location, &mut self.parser)? else {
                continue;
            };
            let mut seen = HashSet::default();
            for line in lines_left_out(&row) {
                if seen.insert(line) {
                    let place = lines.len();
                    lines.entry(line.into()).or_insert((place, 0)).1 += 1;
                }
            }
        }
        let mut lines = Vec::from_iter(lines);
        lines.retain(|(_, (_, count))| *count >= Template::MIN_PAGES);
        lines.sort_by_key(|(_, (place, count))| (Reverse(*count), *place));
        let template = lines.into_iter().take(MAX_TEMPLATE_LINES);
        Ok(SitePreview {
            origin,
            pages,
            samples: samples.len(),
            template: template.map(|(line, (_, count))| (line, count)).collect(),
        })
    }
}

fn why_no_document(row: &Row) -> Option<String> {
    if document_body(row).is_some() {
        return None;
    }
    let reason = if let Some(target) = row.redirect_target() {
        format!("it redirects to {target}")
    } else if !row.is_success() {
        format!("its status is {}", row.status.unwrap_or_default())
    } else if let Some(wall) = row.wall {
        format!("it is {}", wall.describe())
    } else if let Some(original) = &row.duplicate_of {
        format!("it is a copy of {original}")
    } else if let Some(original) = &row.view_of {
        format!("it is a view of {original}")
    } else {
        "it has no text to read".into()
    };
    Some(format!(
        "An export of Markdown leaves this page out, since {reason}"
    ))
}
