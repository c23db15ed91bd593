//! The fake host: the WIT's imports, with the signatures that the generated bindings have.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::Found;
use crate::{Kind, Link};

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
    LOGS.with_borrow_mut(|logs| {
        logs.push(format!(
            "{}: {message}",
            format!("{level:?}").to_lowercase()
        ))
    });
}

pub fn load(key: &str) -> Option<Vec<u8>> {
    STATE.with_borrow(|state| state.get(key).filter(|value| !value.is_empty()).cloned())
}

pub fn save(key: &str, value: &[u8]) -> Result<(), String> {
    STATE.with_borrow_mut(|state| state.insert(key.into(), value.into()));
    Ok(())
}

pub struct Page {
    pub url: String,
    pub status: u16,
    pub mime: String,
    pub found_as: Kind,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub declared: RefCell<Option<String>>,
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

    pub fn size(&self) -> u64 {
        self.body.len() as u64
    }

    pub fn read(&self, offset: u64, length: u64) -> Vec<u8> {
        self.body[offset.min(self.size()) as usize
            ..offset.saturating_add(length).min(self.size()) as usize]
            .into()
    }

    pub fn text(&self, declared: Option<&str>) -> String {
        self.declared.replace(declared.map(String::from));
        let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(
                &bytes
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(unit)
                    .collect::<Vec<_>>(),
            )
        };
        match &self.body[..] {
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
        }
    }
}

pub struct LinkParam<'a> {
    pub href: &'a str,
    pub text: &'a str,
    pub attributes: &'a [(&'a str, &'a str)],
}

pub struct Output {
    pub wants_content: bool,
    pub unwanted: Vec<Kind>,
    pub found: RefCell<Found>,
}

impl Output {
    pub fn wants_content(&self) -> bool {
        self.wants_content
    }

    pub fn wants_links(&self, kind: &str) -> bool {
        !self.unwanted.contains(&Kind::from_name(kind))
    }

    pub fn set_base(&self, href: &str) {
        self.found.borrow_mut().base = Some(href.into());
    }

    pub fn add_links(&self, kind: &str, links: &[LinkParam]) {
        for link in links.iter().filter(|_| self.wants_links(kind)) {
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
            self.found
                .borrow_mut()
                .links
                .push((Kind::from_name(kind), link));
        }
    }

    pub fn set_title(&self, title: &str) {
        self.found.borrow_mut().title = title.into();
    }

    pub fn set_words(&self, text: &str) {
        self.found.borrow_mut().words = text.into();
    }

    pub fn set_content(&self, text: &str, markdown: Option<&str>) {
        self.found.borrow_mut().content = Some(text.into());
        self.found.borrow_mut().markdown = markdown.map(String::from);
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
}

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
        let within = |position: u64| {
            self.found
                .words
                .floor_char_boundary(position.min(self.words_size()) as usize)
        };
        self.found.words[within(offset)..within(offset.saturating_add(length))].into()
    }

    pub fn link_count(&self, kind: &str) -> u32 {
        self.found.links(Kind::from_name(kind)).len() as u32
    }

    pub fn links_per_domain(&self) -> Vec<u32> {
        let is_followed = |link: &&Link| {
            !link
                .attribute("rel")
                .is_some_and(|rel| rel.contains("nofollow"))
        };
        let links = self.found.links(Kind::Page).into_iter().filter(is_followed);
        let mut counts = HashMap::new();
        links.for_each(|link| *counts.entry(domain(&link.href)).or_insert(0) += 1);
        counts.remove(&None);
        counts.remove(&domain(&self.url));
        counts.into_values().collect()
    }
}

fn domain(href: &str) -> Option<String> {
    let href = href.to_ascii_lowercase();
    let rest = ["https://", "http://", "//"]
        .iter()
        .find_map(|start| href.strip_prefix(start))?;
    let host = rest.split(['/', '?', '#', ':']).next()?;
    Some(
        host[host
            .rmatch_indices('.')
            .nth(1)
            .map_or(0, |(dot, _)| dot + 1)..]
            .into(),
    )
}

#[derive(Clone, Debug)]
pub struct Visit {
    pub age_seconds: f64,
    pub changed: bool,
}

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

pub struct Batch {
    rows: Vec<Row>,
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
