//! What crosses into and out of a plugin, and the caps on what comes out.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{Link, LinkKind, MAX_URL_BYTES};
use crawlhost_model::web::charset;
use crawlhost_util::format::clip;
use encoding_rs::Encoding;
use http::HeaderMap;
use serde_json::{Map, Value};

pub use crate::bindings::crawlhost::plugin::types::Link as RawLink;

const MAX_LINKS: usize = 100_000;
const MAX_LINK_BYTES: usize = 32 << 20;
const MAX_ATTRIBUTES: usize = 16;
const MAX_LABEL_BYTES: usize = 256;
const MAX_TITLE_BYTES: usize = 2048;
const MAX_FIELD_BYTES: usize = 1 << 20;
const MAX_DIRECTIVES: usize = 64;

#[derive(Default)]
pub struct Page {
    pub url: String,
    pub status: u16,
    pub mime: String,
    pub found_as: LinkKind,
    pub agent: String,
    pub headers: HeaderMap,
    /// Without its content coding.
    pub body: Bytes,
    /// The label in `Content-Type`.
    pub charset: Option<String>,
    pub last_decoding: Mutex<Option<&'static Encoding>>,
}

impl Page {
    pub(super) fn text(&self, declared: Option<&str>) -> Cow<'_, str> {
        let (text, encoding) = charset::decode(&self.body, self.charset.as_deref(), declared);
        *crawlhost_util::sync::lock(&self.last_decoding) = Some(encoding);
        text
    }

    /// What the queries of its links are encoded in: the encoding that its handler settled on.
    pub fn query_encoding(&self) -> &'static Encoding {
        self.encoding().output_encoding()
    }

    /// The one that its text was last read in.
    pub fn encoding(&self) -> &'static Encoding {
        crawlhost_util::sync::lock(&self.last_decoding).unwrap_or(encoding_rs::UTF_8)
    }
}

/// What the caller has a use for.
#[derive(Clone, Copy, Default)]
pub struct Wants {
    pub content: bool,
    pub pages: bool,
    pub assets: bool,
    pub sitemaps: bool,
    pub feeds: bool,
}

impl Wants {
    pub const ALL: Wants = Wants {
        content: true,
        pages: true,
        assets: true,
        sitemaps: true,
        feeds: true,
    };

    pub fn links(&self, kind: LinkKind) -> bool {
        match kind {
            LinkKind::Asset => self.assets,
            LinkKind::Sitemap => self.sitemaps,
            LinkKind::Feed => self.feeds,
            // Analysers must see at export the links that they judged by in the crawl.
            _ => self.pages || self.content,
        }
    }
}

#[derive(Clone, Default)]
pub struct Output {
    pub wants: Wants,
    pub base: Option<String>,
    pub links: Vec<(LinkKind, RawLink)>,
    pub title: Option<String>,
    pub words: Option<Arc<String>>,
    pub content: Option<String>,
    pub markdown: Option<String>,
    pub fields: Map<String, Value>,
    pub directives: Vec<String>,
    pub quality: Option<f32>,
    /// The first thing that was thrown away for being invalid or over a cap.
    pub complaint: Option<String>,
    link_bytes: usize,
    field_bytes: usize,
}

impl Output {
    pub fn new(wants: Wants) -> Self {
        Self {
            wants,
            ..Self::default()
        }
    }

    pub fn words(&self) -> &str {
        self.words.as_deref().map_or("", String::as_str)
    }

    /// Undoes whatever `change` did, if it fails.
    pub(super) fn attempt<E>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        // Links are only ever appended, and the words are shared, so a crawl copies neither.
        let links = std::mem::take(&mut self.links);
        let (before, count) = (self.clone(), links.len());
        self.links = links;
        change(self).inspect_err(|_| {
            self.links.truncate(count);
            *self = Self {
                links: std::mem::take(&mut self.links),
                ..before
            };
        })
    }

    fn complain(&mut self, complaint: impl FnOnce() -> String) {
        self.complaint.get_or_insert_with(complaint);
    }

    pub(super) fn add_links(&mut self, kind: &str, links: Vec<RawLink>) {
        let Some(kind) = LinkKind::from_plugin(kind) else {
            return self
                .complain(|| format!("gave links of the unknown kind '{}'", clip(kind, 40)));
        };
        if !self.wants.links(kind) {
            return;
        }
        for mut link in links {
            if self.links.len() >= MAX_LINKS || self.link_bytes >= MAX_LINK_BYTES {
                return self.complain(|| {
                    "gave more than 100,000 links or 32 MiB of them; the rest were left out".into()
                });
            }
            if link.href.len() > MAX_URL_BYTES {
                // Padding and fragments do not count. Whatever is still too long stays so, and is refused later.
                link.href = link
                    .href
                    .trim_ascii()
                    .split('#')
                    .next()
                    .unwrap_or_default()
                    .into();
            }
            link.attributes.truncate(MAX_ATTRIBUTES);
            link.attributes.shrink_to_fit();
            // An attribute costs memory even if it is empty.
            self.link_bytes += size_of_val(link.attributes.as_slice());
            let labels = link
                .attributes
                .iter_mut()
                .flat_map(|(name, value)| [name, value])
                .chain([&mut link.text]);
            self.link_bytes += labels
                .map(|label| shorten(label, MAX_LABEL_BYTES))
                .sum::<usize>();
            self.link_bytes += shorten(&mut link.href, 4 * MAX_URL_BYTES);
            self.links.push((kind, link));
        }
    }

    pub(super) fn set_title(&mut self, mut title: String) {
        shorten(&mut title, MAX_TITLE_BYTES);
        self.title = Some(title);
    }

    pub(super) fn set_field(&mut self, name: String, json: &str) {
        if self.fields.contains_key(&name) {
            return;
        }
        // An entry costs memory even if its text is short.
        let size = name.len() + json.len() + 64;
        if self.field_bytes + size > MAX_FIELD_BYTES {
            return self.complain(|| {
                format!(
                    "set over 1 MiB of fields; '{}' was left out",
                    clip(&name, 40)
                )
            });
        }
        match serde_json::from_str(json) {
            Ok(value) => drop(self.fields.insert(name, value)),
            Err(error) => self.complain(|| {
                format!(
                    "set the field '{}' to invalid JSON: {error}",
                    clip(&name, 40)
                )
            }),
        }
        self.field_bytes += size;
    }

    pub fn add_directive(&mut self, directive: &str) {
        let directive = clip(directive.trim(), MAX_LABEL_BYTES).to_lowercase();
        if !directive.is_empty()
            && self.directives.len() < MAX_DIRECTIVES
            && !self.directives.contains(&directive)
        {
            self.directives.push(directive);
        }
    }

    pub(super) fn set_quality(&mut self, quality: f32) {
        if quality.is_nan() {
            return self.complain(|| "set the quality to NaN".into());
        }
        self.quality = Some(self.quality.unwrap_or(1.0).min(quality.max(0.0)));
    }
}

/// Returns the new length.
fn shorten(text: &mut String, limit: usize) -> usize {
    if text.len() > limit {
        *text = clip(text, limit).into();
    }
    text.len()
}

/// Some of the URLs to judge.
#[derive(Clone, Default)]
pub struct LinkBatch {
    pub(super) all: Arc<Vec<Link>>,
    /// Positions in `all`.
    pub(super) rows: Vec<usize>,
    pub(super) ranks: Option<Arc<Ranks>>,
    /// The extensions that the handlers in use name, in lower case.
    pub(super) claimed: Arc<[String]>,
}

impl LinkBatch {
    pub fn new(all: Arc<Vec<Link>>, ranks: Option<Arc<Ranks>>, claimed: Arc<[String]>) -> Self {
        Self {
            rows: (0..all.len()).collect(),
            all,
            ranks,
            claimed,
        }
    }

    pub(super) fn with_rows(&self, rows: Vec<usize>) -> Self {
        Self {
            all: self.all.clone(),
            rows,
            ranks: self.ranks.clone(),
            claimed: self.claimed.clone(),
        }
    }

    pub(super) fn column<T>(&self, cell: impl Fn(&Link) -> T) -> Vec<T> {
        self.rows.iter().map(|row| cell(&self.all[*row])).collect()
    }
}
