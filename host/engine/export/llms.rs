//! The formats of llmstxt.org: `llms.txt`, which lists the documents, and `llms-full.txt`, which has
//! their text.
//!
//! Documents come in the order of their URLs, so two crawls of one site give the same file.

use std::io::Write;

use anyhow::{Context, Result};
use crawlhost_model::link::UrlParts;
use crawlhost_util::format::clip;
use foldhash::HashMap;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::context::ExportContext;
use super::row::Row;
use super::sink::Sink;
use super::sorter::Sorter;
use super::{escape, markdown, pipeline};

const MAX_SUMMARY_BYTES: usize = 240;
/// A shorter line is more likely a heading or a byline than a page's first sentence.
const MIN_LEAD_BYTES: usize = 60;
/// The section of the pages that share a folder with no others.
const MAIN_SECTION: &str = "Pages";
/// What stands between a page's own title and the name of its site.
const TITLE_SEPARATORS: [&str; 5] = [" | ", " - ", " – ", " — ", " · "];
/// How many different endings of titles are counted.
const MAX_TITLE_ENDINGS: usize = 4096;
/// What would end a link's destination, or be read as markup after it.
const UNSAFE_IN_LINK: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'(')
    .add(b')')
    .add(b'<')
    .add(b'>')
    .add(b'\\');

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    /// It comes first, so that entries sort by it as JSON.
    url: String,
    depth: u16,
    title: String,
    description: Option<String>,
    /// The start of its first paragraph.
    lead: Option<String>,
    /// Its Markdown, or an empty string in an index.
    body: String,
}

impl Entry {
    fn of(row: &Row, with_body: bool) -> Option<Self> {
        let body = markdown::document_body(row)?;
        let title = row.title.as_deref().map(on_one_line);
        let title = title.filter(|title| !title.is_empty());
        let description = row.fields.get("description").and_then(|it| it.as_str());
        let mut lines = row.text.as_deref().unwrap_or_default().lines();
        let lead = lines.find(|line| line.len() >= MIN_LEAD_BYTES && !line.contains('\t'));
        Some(Self {
            url: row.url.clone(),
            depth: row.depth,
            title: title.unwrap_or_else(|| row.url.clone()),
            description: description.map(summary).filter(|it| !it.is_empty()),
            lead: lead.map(summary),
            body: if with_body { body.into() } else { "".into() },
        })
    }

    /// The entry with the lowest of these stands for the whole site.
    fn rank(&self) -> (u16, usize, &str) {
        (self.depth, self.url.len(), &self.url)
    }

    fn destination(&self) -> String {
        utf8_percent_encode(&self.url, UNSAFE_IN_LINK).to_string()
    }

    /// Formats it for a list. A description that is the whole site's says nothing of the page.
    fn list_item(&self, home: &Entry, site_name: Option<&str>) -> String {
        let title = match split_title(&self.title) {
            Some((own, ending)) if Some(ending) == site_name => own,
            _ => &self.title,
        };
        // The usual readers of the format end a title at any bracket, escaped or not.
        let title = escape::line(title)
            .replace("\\[", "&#91;")
            .replace("\\]", "&#93;");
        let link = format!("- [{title}]({})", self.destination());
        let own = self.description.as_ref();
        let own = own.filter(|_| self.description != home.description);
        match own.or(self.lead.as_ref()) {
            Some(description) => format!("{link}: {}", escape::line(description)),
            None => link,
        }
    }

    /// Writes it with a heading and its URL.
    fn write_in_full(&self, out: &mut Sink) -> Result<()> {
        let body = self.body.trim_end();
        let (heading, rest) = if body.starts_with("# ") {
            let (heading, rest) = body.split_once('\n').unwrap_or((body, ""));
            (heading.into(), rest.trim_start_matches('\n'))
        } else {
            (format!("# {}", escape::line(&self.title)), body)
        };
        let url = self.destination();
        write!(out, "\n---\n\n{heading}\n\nSource: <{url}>\n")?;
        if !rest.is_empty() {
            writeln!(out, "\n{rest}")?;
        }
        Ok(())
    }
}

/// Splits a title at its last separator.
fn split_title(title: &str) -> Option<(&str, &str)> {
    let splits = TITLE_SEPARATORS.map(|separator| title.rsplit_once(separator));
    splits
        .into_iter()
        .flatten()
        .max_by_key(|(own, _)| own.len())
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Shortens a text to one line, at the end of a word.
fn summary(text: &str) -> String {
    let line = on_one_line(clip(text, 4 * MAX_SUMMARY_BYTES));
    if line.len() <= MAX_SUMMARY_BYTES {
        return line;
    }
    let start = clip(&line, MAX_SUMMARY_BYTES);
    let end = start.rfind(' ').filter(|end| *end > MAX_SUMMARY_BYTES / 2);
    format!("{}…", &start[..end.unwrap_or(start.len())])
}

/// The documents of an export, in bounded memory.
#[derive(Default)]
struct Documents {
    entries: Sorter,
    home: Option<Entry>,
    /// What all URLs start with.
    common_prefix: Option<String>,
    /// How many titles have each ending.
    title_endings: HashMap<String, u64>,
    count: u64,
}

impl Documents {
    fn read(context: &ExportContext, with_bodies: bool) -> Result<Self> {
        let mut documents = Self::default();
        let format = |row| Ok(Entry::of(&row, with_bodies));
        documents.count = pipeline::write_wanted_rows(context, format, |it| documents.add(it))?;
        Ok(documents)
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        self.entries.push(serde_json::to_string(&entry)?)?;
        let prefix = self.common_prefix.get_or_insert_with(|| entry.url.clone());
        while !entry.url.starts_with(prefix.as_str()) {
            prefix.pop();
        }
        if let Some((_, ending)) = split_title(&entry.title)
            && (self.title_endings.len() < MAX_TITLE_ENDINGS
                || self.title_endings.contains_key(ending))
        {
            *self.title_endings.entry(ending.into()).or_default() += 1;
        }
        let home = self.home.as_ref();
        if home.is_none_or(|home| entry.rank() < home.rank()) {
            self.home = Some(entry);
        }
        Ok(())
    }

    /// Returns what most titles end with.
    fn site_name(&self) -> Option<String> {
        let mut endings = self.title_endings.iter();
        let (name, _) = endings.find(|(_, pages)| **pages > 1 && 2 * **pages > self.count)?;
        Some(name.clone())
    }

    /// Writes the site's name and summary, and returns its home page.
    fn write_head(&mut self, out: &mut Sink) -> Result<Entry> {
        let home = self.home.take().context(
            "no document is left to list; check --include, --exclude, --language and --skip, and that the crawl has pages",
        )?;
        let name = self.site_name().unwrap_or_else(|| home.title.clone());
        writeln!(out, "# {}", escape::line(&name))?;
        if let Some(summary) = home.description.as_ref().or(home.lead.as_ref()) {
            writeln!(out, "\n> {}", escape::line(summary))?;
        }
        Ok(home)
    }
}

/// Returns the first folder in which a URL differs from the others, or its host if they have several.
fn folder_of<'a>(url: &'a str, common_prefix: &str) -> Option<&'a str> {
    let parts = UrlParts::of(url);
    if common_prefix.len() <= parts.origin.len() {
        return parts.origin.rsplit('/').next();
    }
    let path = url.split('?').next()?;
    let start = clip(path, common_prefix.len()).rfind('/')? + 1;
    let (folder, _) = path[start..].split_once('/')?;
    Some(folder).filter(|folder| !folder.is_empty())
}

fn section_title(folder: &str) -> String {
    let name = percent_decode_str(folder).decode_utf8_lossy();
    match name.trim() {
        "" if folder.is_empty() => MAIN_SECTION.into(),
        // Readers of the format may skip the section called Optional.
        "" | "Optional" | MAIN_SECTION => escape::line(&format!("{folder}/")),
        name => escape::line(name),
    }
}

/// Writes `llms.txt`, and returns the number of documents in it.
pub fn index(context: &ExportContext, out: &mut Sink) -> Result<u64> {
    let mut documents = Documents::read(context, false)?;
    let home = documents.write_head(out)?;
    let site_name = documents.site_name();
    let common_prefix = documents.common_prefix.unwrap_or_default();

    // Lines of a section, a place and an item. Whether a page is alone in its folder shows only at the
    // next, so each waits for that.
    let mut items = Sorter::default();
    let mut place = 0_u64;
    let mut add = |entry: &Entry, is_alone: bool| {
        place += 1;
        let folder = folder_of(&entry.url, &common_prefix).filter(|_| !is_alone);
        let (folder, place) = match entry.url == home.url {
            true => ("", 0),
            false => (folder.unwrap_or_default(), place),
        };
        let item = entry.list_item(&home, site_name.as_deref());
        items.push(format!("{folder}\t{place:020}\t{item}"))
    };
    let mut waiting: Option<(Entry, bool)> = None;
    documents.entries.finish(|line| {
        let entry: Entry = serde_json::from_str(line)?;
        let mut is_first = true;
        if let Some((last, was_first)) = &waiting {
            is_first =
                folder_of(&last.url, &common_prefix) != folder_of(&entry.url, &common_prefix);
            add(last, *was_first && is_first)?;
        }
        waiting = Some((entry, is_first));
        Ok(())
    })?;
    if let Some((last, was_first)) = &waiting {
        add(last, *was_first)?;
    }

    let mut section = None;
    items.finish(|line| {
        let mut parts = line.splitn(3, '\t');
        let folder = parts.next().unwrap_or_default();
        if section.as_deref() != Some(folder) {
            writeln!(out, "\n## {}\n", section_title(folder))?;
            section = Some(folder.to_owned());
        }
        Ok(writeln!(out, "{}", parts.last().unwrap_or_default())?)
    })?;
    Ok(documents.count)
}

/// Writes `llms-full.txt`, and returns the number of documents in it.
pub fn full(context: &ExportContext, out: &mut Sink) -> Result<u64> {
    let mut documents = Documents::read(context, true)?;
    let home = documents.write_head(out)?;
    home.write_in_full(out)?;
    documents.entries.finish(|line| {
        let entry: Entry = serde_json::from_str(line)?;
        if entry.url != home.url {
            entry.write_in_full(out)?;
        }
        Ok(())
    })?;
    Ok(documents.count)
}
