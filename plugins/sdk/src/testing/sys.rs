//! The fake host: the WIT's imports, with the signatures that the generated bindings have, and the
//! record of what a plugin gave it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};

pub use super::evidence::FakeEvidence as Evidence;
pub use crate::Comparison;
use crate::{Kind, Link, Request};

thread_local! {
    pub static LOGS: RefCell<Vec<String>> = RefCell::default();
    static STATE: RefCell<HashMap<String, Vec<u8>>> = RefCell::default();
}

#[derive(Debug)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

pub fn log(level: Level, message: &str) {
    let level = format!("{level:?}").to_lowercase();
    LOGS.with_borrow_mut(|logs| logs.push(format!("{level}: {message}")));
}

pub fn load(key: &str) -> Option<Vec<u8>> {
    STATE.with_borrow(|state| state.get(key).filter(|value| !value.is_empty()).cloned())
}

pub fn save(key: &str, value: &[u8]) -> Result<(), String> {
    STATE.with_borrow_mut(|state| state.insert(key.into(), value.into()));
    Ok(())
}

/// The WIT's `page`.
pub struct Page {
    pub url: String,
    pub status: u16,
    pub mime: String,
    pub found_as: Kind,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub data: Option<String>,
    /// The label that the plugin last passed to `text`.
    pub declared_encoding: RefCell<Option<String>>,
}

impl Page {
    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn status(&self) -> u16 {
        self.status
    }

    pub fn mime(&self) -> String {
        self.mime.clone()
    }

    pub fn found_as(&self) -> String {
        self.found_as.name().into()
    }

    pub fn agent(&self) -> String {
        "crawlhost".into()
    }

    pub fn header(&self, name: &str) -> Vec<String> {
        self.headers
            .iter()
            .filter(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.clone())
            .collect()
    }

    pub fn data(&self) -> Option<String> {
        self.data.clone()
    }

    pub fn size(&self) -> u64 {
        self.body.len() as u64
    }

    pub fn read(&self, offset: u64, length: u64) -> Vec<u8> {
        let start = offset.min(self.size()) as usize;
        let end = offset.saturating_add(length).min(self.size()) as usize;
        self.body[start..end].into()
    }

    pub fn text(&self, declared: Option<&str>) -> String {
        self.declared_encoding.replace(declared.map(String::from));
        match &self.body[..] {
            [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
        }
    }
}

fn decode_utf16(bytes: &[u8], to_unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, _) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(to_unit).collect();
    String::from_utf16_lossy(&units)
}

/// The WIT's `link`, in the borrowed form that `add-links` takes.
pub struct LinkParam<'a> {
    pub href: &'a str,
    pub text: &'a str,
    pub attributes: &'a [(&'a str, &'a str)],
}

/// What a plugin put in its [`Output`](crate::Output). To test an analyser, fill in a
/// `Found::default()` as its document.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// From [`Output::set_base`](crate::Output::set_base).
    pub base: Option<String>,
    /// From [`Output::add_link`](crate::Output::add_link), unresolved.
    pub links: Vec<(Kind, Link)>,
    /// From [`Output::add_request`](crate::Output::add_request), unresolved. Only the real host
    /// checks their methods, headers and sizes.
    pub requests: Vec<Request>,
    /// From [`Output::set_title`](crate::Output::set_title).
    pub title: String,
    /// From [`Output::set_words`](crate::Output::set_words).
    pub words: String,
    /// From [`Output::set_content`](crate::Output::set_content).
    pub content: Option<String>,
    /// From [`Output::set_content`](crate::Output::set_content).
    pub markdown: Option<String>,
    /// From [`Output::set_anchors`](crate::Output::set_anchors).
    pub anchors: Vec<Option<String>>,
    /// From [`Output::set_field`](crate::Output::set_field), as JSON.
    pub fields: BTreeMap<String, String>,
    /// From [`Output::add_directive`](crate::Output::add_directive).
    pub directives: Vec<String>,
    /// From [`Output::set_quality`](crate::Output::set_quality).
    pub quality: Option<f32>,
    /// The last label given to [`Page::text_declared`](crate::Page::text_declared).
    pub declared_encoding: Option<String>,
    /// From [`Output::recurrence`](crate::Output::recurrence).
    pub blocks: Vec<u64>,
    /// From [`Output::add_record`](crate::Output::add_record): each type, and its JSON. As in a
    /// crawl, they are thrown away unless the page is [`exporting`](super::FakePage::exporting).
    pub records: Vec<(String, String)>,
    /// The warnings of each [`Output::check`](crate::Output::check) that failed.
    pub warnings: Vec<String>,
}

impl Found {
    /// The JSON of the records of one type, in order.
    pub fn records(&self, kind: &str) -> Vec<&str> {
        let records = self.records.iter().filter(|(name, _)| name == kind);
        records.map(|(_, json)| json.as_str()).collect()
    }

    /// The links of one kind, in order.
    pub fn links(&self, kind: Kind) -> Vec<&Link> {
        self.links
            .iter()
            .filter(|(link_kind, _)| *link_kind == kind)
            .map(|(_, link)| link)
            .collect()
    }

    /// The addresses of the links of one kind, in order.
    pub fn hrefs(&self, kind: Kind) -> Vec<&str> {
        self.links(kind)
            .into_iter()
            .map(|link| link.href.as_str())
            .collect()
    }

    /// Adds a link, to a document that is meant for an analyser.
    pub fn add_link(&mut self, kind: Kind, href: &str, text: &str) {
        let link = Link {
            href: href.into(),
            text: text.into(),
            attributes: Vec::new(),
        };
        self.links.push((kind, link));
    }
}

/// The WIT's `output`.
pub struct Output {
    pub wants_content: bool,
    pub unwanted_kinds: Vec<Kind>,
    /// The blocks of each page in the site's sample.
    pub site: Vec<Vec<u64>>,
    pub found: RefCell<Found>,
}

impl Output {
    pub fn wants_content(&self) -> bool {
        self.wants_content
    }

    pub fn wants_links(&self, kind: &str) -> bool {
        !self.unwanted_kinds.contains(&Kind::from_name(kind))
    }

    pub fn set_base(&self, href: &str) {
        self.found.borrow_mut().base = Some(href.into());
    }

    pub fn add_links(&self, kind: &str, links: &[LinkParam]) {
        if !self.wants_links(kind) {
            return;
        }
        let mut found = self.found.borrow_mut();
        for link in links {
            let attributes = link
                .attributes
                .iter()
                .map(|&(name, value)| (name.into(), value.into()))
                .collect();
            let link = Link {
                href: link.href.into(),
                text: link.text.into(),
                attributes,
            };
            found.links.push((Kind::from_name(kind), link));
        }
    }

    pub fn add_request(
        &self,
        method: &str,
        href: &str,
        headers: &[(&str, &str)],
        body: &[u8],
        data: &str,
    ) {
        let mut request = Request::new(method, href).data(data);
        request.body = body.into();
        for (name, value) in headers {
            request = request.header(name, value);
        }
        self.found.borrow_mut().requests.push(request);
    }

    pub fn set_title(&self, title: &str) {
        self.found.borrow_mut().title = title.into();
    }

    pub fn set_words(&self, text: &str) {
        self.found.borrow_mut().words = text.into();
    }

    pub fn set_content(&self, text: &str, markdown: Option<&str>) {
        let mut found = self.found.borrow_mut();
        found.content = Some(text.into());
        found.markdown = markdown.map(String::from);
    }

    pub fn set_anchors(&self, anchors: &[Option<&str>]) {
        let anchors = anchors.iter().map(|anchor| anchor.map(String::from));
        self.found.borrow_mut().anchors = anchors.collect();
    }

    pub fn set_field(&self, name: &str, json: &str) {
        self.found
            .borrow_mut()
            .fields
            .entry(name.into())
            .or_insert_with(|| json.into());
    }

    pub fn add_directive(&self, directive: &str) {
        self.found.borrow_mut().directives.push(directive.into());
    }

    pub fn set_quality(&self, quality: f32) {
        let lowest = &mut self.found.borrow_mut().quality;
        *lowest = Some(lowest.map_or(quality, |lowest| lowest.min(quality)));
    }

    pub fn wants_records(&self) -> bool {
        self.wants_content
    }

    pub fn add_record(&self, kind: &str, json: &str) {
        if self.wants_records() {
            self.found
                .borrow_mut()
                .records
                .push((kind.into(), json.into()));
        }
    }

    pub fn check(&self, warning: &str, has_passed: bool, _everywhere: bool) {
        if !has_passed {
            self.found.borrow_mut().warnings.push(warning.into());
        }
    }

    pub fn recurrence(&self, blocks: &[u64]) -> Vec<f32> {
        self.found.borrow_mut().blocks.extend(blocks);
        if self.site.is_empty() {
            return Vec::new();
        }
        let share = |block| {
            let pages = self.site.iter().filter(|page| page.contains(block));
            pages.count() as f32 / self.site.len() as f32
        };
        blocks.iter().map(share).collect()
    }
}

/// Copies a range of bytes. An end that falls within a character moves back to its start.
fn part_of(text: &str, offset: u64, length: u64) -> String {
    let clamp = |position: u64| text.floor_char_boundary(position.min(text.len() as u64) as usize);
    text[clamp(offset)..clamp(offset.saturating_add(length))].into()
}

/// The WIT's `document`.
pub struct Document {
    pub url: String,
    pub found: Found,
}

impl Document {
    pub fn title(&self) -> String {
        self.found.title.clone()
    }

    pub fn words(&self) -> String {
        self.found.words.clone()
    }

    pub fn links(&self, kind: &str) -> Vec<Link> {
        self.found
            .links(Kind::from_name(kind))
            .into_iter()
            .cloned()
            .collect()
    }

    pub fn words_size(&self) -> u64 {
        self.found.words.len() as u64
    }

    pub fn read_words(&self, offset: u64, length: u64) -> String {
        part_of(&self.found.words, offset, length)
    }

    pub fn content_size(&self) -> u64 {
        self.content().len() as u64
    }

    pub fn read_content(&self, offset: u64, length: u64) -> String {
        part_of(self.content(), offset, length)
    }

    fn content(&self) -> &str {
        self.found.content.as_ref().unwrap_or(&self.found.words)
    }

    pub fn link_count(&self, kind: &str) -> u32 {
        self.found.links(Kind::from_name(kind)).len() as u32
    }

    pub fn links_per_domain(&self) -> Vec<u32> {
        let own_domain = domain(&self.url);
        let mut counts = HashMap::new();
        for link in self.found.links(Kind::Page) {
            let is_nofollow = link
                .attribute("rel")
                .is_some_and(|rel| rel.contains("nofollow"));
            if !is_nofollow
                && let Some(target) = domain(&link.href)
                && own_domain.as_ref() != Some(&target)
            {
                *counts.entry(target).or_insert(0) += 1;
            }
        }
        counts.into_values().collect()
    }
}

/// The last two labels of a link's host name, or `None` if the link names no host.
fn domain(href: &str) -> Option<String> {
    let href = href.to_ascii_lowercase();
    let rest = ["https://", "http://", "//"]
        .iter()
        .find_map(|start| href.strip_prefix(start))?;
    let host = rest.split(['/', '?', '#', ':']).next()?;
    let start = host
        .rmatch_indices('.')
        .nth(1)
        .map_or(0, |(dot, _)| dot + 1);
    Some(host[start..].into())
}

/// The WIT's `visit`.
#[derive(Clone, Debug)]
pub struct Visit {
    pub age_seconds: f64,
    pub changed: bool,
}

/// One URL of a [`Batch`].
#[derive(Clone, Debug)]
pub struct Row {
    pub url: String,
    pub kind: Kind,
    pub depth: u32,
    pub text: String,
    pub attributes: Vec<(String, String)>,
    pub claimed: bool,
    pub in_links: u32,
    pub rank: f32,
    pub source_quality: f32,
    pub history: Vec<Visit>,
}

/// The WIT's `batch`.
pub struct Batch {
    rows: Vec<Row>,
    /// How many times a column has been copied.
    pub columns_read: Cell<usize>,
}

impl Batch {
    pub fn new(rows: Vec<Row>) -> Self {
        Self {
            rows,
            columns_read: Cell::new(0),
        }
    }

    fn column<T>(&self, cell: impl Fn(&Row) -> T) -> Vec<T> {
        self.columns_read.update(|count| count + 1);
        self.rows.iter().map(cell).collect()
    }

    pub fn size(&self) -> u32 {
        self.rows.len() as u32
    }

    pub fn urls(&self) -> Vec<String> {
        self.column(|row| row.url.clone())
    }

    pub fn kinds(&self) -> Vec<String> {
        self.column(|row| row.kind.name().into())
    }

    pub fn depths(&self) -> Vec<u32> {
        self.column(|row| row.depth)
    }

    pub fn texts(&self) -> Vec<String> {
        self.column(|row| row.text.clone())
    }

    pub fn claimed(&self) -> Vec<bool> {
        self.column(|row| row.claimed)
    }

    pub fn in_links(&self) -> Vec<u32> {
        self.column(|row| row.in_links)
    }

    pub fn ranks(&self) -> Vec<f32> {
        self.column(|row| row.rank)
    }

    pub fn source_qualities(&self) -> Vec<f32> {
        self.column(|row| row.source_quality)
    }

    pub fn histories(&self) -> Vec<Vec<Visit>> {
        self.column(|row| row.history.clone())
    }

    pub fn attribute(&self, name: &str) -> Vec<Option<String>> {
        self.column(|row| {
            row.attributes
                .iter()
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.clone())
        })
    }
}
