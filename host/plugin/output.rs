//! What handlers and analysers find in a page, and the limits on its size.

use std::sync::Arc;

use crawlhost_model::link::{LinkKind, MAX_URL_BYTES, PluginRequest};
use crawlhost_util::format::clip;
use serde_json::{Map, Value};

pub use crate::bindings::crawlhost::plugin::types::Link as RawLink;
use crate::record::Records;
use crate::requests::Requests;

const MAX_LINKS: usize = 100_000;
const MAX_TOTAL_LINK_BYTES: usize = 32 << 20;
const MAX_ATTRIBUTES: usize = 16;
/// The limit for a link's text, an attribute's name or value, and a directive.
const MAX_LABEL_BYTES: usize = 256;
const MAX_TITLE_BYTES: usize = 2048;
/// The limit for the fields that are strings. One may be all of a page's HTML.
const MAX_TOTAL_STRING_BYTES: usize = 32 << 20;
/// The limit for the other fields, and for all names. It is lower because lists and objects take
/// many times the size of their JSON once they are parsed.
const MAX_TOTAL_FIELD_BYTES: usize = 1 << 20;

/// The memory that a field is taken to cost besides its text.
const FIELD_OVERHEAD_BYTES: usize = 64;
const MAX_DIRECTIVES: usize = 64;
const MAX_CHECKS: usize = 1024;
const MAX_WARNING_BYTES: usize = 512;
const MAX_ANCHORS: usize = 32_768;
const MAX_ANCHOR_BYTES: usize = 512;
/// Of a page with more blocks, the template is learnt from this many at each end.
const BLOCKS_AT_EACH_END: usize = 8192;

/// The parts of an [`Output`] that the caller will use. Plugins may skip the others.
#[derive(Clone, Copy, Default)]
pub struct Wants {
    pub content: bool,
    pub records: bool,
    pub pages: bool,
    pub assets: bool,
    pub sitemaps: bool,
    pub feeds: bool,
}

impl Wants {
    pub const ALL: Wants = Wants {
        content: true,
        records: true,
        pages: true,
        assets: true,
        sitemaps: true,
        feeds: true,
    };

    /// What an export's row needs.
    pub const CONTENT: Wants = Wants {
        content: true,
        records: false,
        pages: false,
        assets: false,
        sitemaps: false,
        feeds: false,
    };

    /// Whether links of this kind are wanted.
    pub fn links(&self, kind: LinkKind) -> bool {
        match kind {
            LinkKind::Asset => self.assets,
            LinkKind::Sitemap => self.sitemaps,
            LinkKind::Feed => self.feeds,
            // In an export, analysers must see the same links as they did during the crawl.
            _ => self.pages || self.content,
        }
    }
}

/// A plugin's word on whether a page has something that the user asked for.
#[derive(Clone)]
pub struct Check {
    /// What to tell the user if it fails. This is also its name.
    pub warning: String,
    pub has_passed: bool,
    /// Whether it should pass on every page, and not just on some.
    pub is_expected_everywhere: bool,
}

/// What a page's handler and analysers have found in it.
#[derive(Clone, Default)]
pub struct Output {
    pub wants: Wants,
    /// The base URL for relative links, if the page sets one.
    pub base: Option<String>,
    pub links: Vec<(LinkKind, RawLink)>,
    pub requests: Requests,
    pub title: Option<String>,
    pub words: Option<Arc<String>>,
    pub content: Option<String>,
    pub markdown: Option<String>,
    /// For each heading of the Markdown, the URL fragment that leads to it. There may be fewer or more
    /// of these than of headings.
    pub anchors: Vec<Option<String>>,
    pub fields: Map<String, Value>,
    pub directives: Vec<String>,
    pub records: Records,
    pub checks: Vec<Check>,
    /// The lowest quality that any plugin has given, from 0 to 1.
    pub quality: Option<f32>,
    /// The keys by which the handler names the page's blocks.
    pub blocks: Vec<u64>,
    /// Describes the first value that was discarded for being invalid or over a limit.
    pub violation: Option<String>,
    link_bytes: usize,
    field_bytes: usize,
    string_bytes: usize,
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

    /// Returns the main content, or all visible text if there is none.
    pub fn content_or_words(&self) -> &str {
        self.content.as_deref().unwrap_or(self.words())
    }

    /// Runs `change`, and undoes whatever it did if it fails.
    pub(crate) fn transaction<E>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        // Links, requests and records are only ever appended, and the words are shared, so the
        // snapshot copies none of them.
        let link_count = self.links.len();
        let record_count = self.records.as_slice().len();
        let records = std::mem::take(&mut self.records);
        let links = std::mem::take(&mut self.links);
        let requests = std::mem::take(&mut self.requests);
        let request_count = requests.as_slice().len();
        let mut snapshot = self.clone();
        self.requests = requests;
        self.links = links;
        self.records = records;

        let result = change(self);
        if result.is_err() {
            snapshot.links = std::mem::take(&mut self.links);
            snapshot.links.truncate(link_count);
            snapshot.records = std::mem::take(&mut self.records);
            snapshot.records.truncate(record_count);
            snapshot.requests = std::mem::take(&mut self.requests);
            snapshot.requests.truncate(request_count);
            *self = snapshot;
        }
        result
    }

    fn record_violation(&mut self, describe: impl FnOnce() -> String) {
        self.violation.get_or_insert_with(describe);
    }

    pub(crate) fn add_links(&mut self, kind: &str, links: Vec<RawLink>) {
        let Some(kind) = LinkKind::from_plugin(kind) else {
            self.record_violation(|| {
                format!("gave links of the unknown kind '{}'", clip(kind, 40))
            });
            return;
        };
        if !self.wants.links(kind) {
            return;
        }
        for mut link in links {
            if self.links.len() >= MAX_LINKS || self.link_bytes >= MAX_TOTAL_LINK_BYTES {
                self.record_violation(|| {
                    "gave more than 100,000 links or 32 MiB of them; the rest were left out".into()
                });
                return;
            }
            self.link_bytes += truncate_link(&mut link);
            self.links.push((kind, link));
        }
    }

    pub(crate) fn add_request(&mut self, href: &str, request: PluginRequest) {
        if self.wants.pages
            && let Err(violation) = self.requests.add(href, request)
        {
            self.record_violation(|| violation);
        }
    }

    pub(crate) fn set_title(&mut self, mut title: String) {
        truncate(&mut title, MAX_TITLE_BYTES);
        self.title = Some(title);
    }

    pub(crate) fn set_anchors(&mut self, anchors: Vec<Option<String>>) {
        // An anchor that was cut short would lead nowhere, or to the wrong place.
        let fits = |anchor: &String| (1..=MAX_ANCHOR_BYTES).contains(&anchor.len());
        let anchors = anchors.into_iter().take(MAX_ANCHORS);
        self.anchors = anchors.map(|anchor| anchor.filter(fits)).collect();
        self.anchors.shrink_to_fit();
    }

    /// Adds a field, unless one of that name is set already.
    pub(crate) fn set_field(&mut self, name: String, json: &str) {
        if self.fields.contains_key(&name) {
            return;
        }
        let short_name = clip(&name, 40);
        let mut field_bytes = self.field_bytes + name.len() + FIELD_OVERHEAD_BYTES;
        let mut string_bytes = self.string_bytes;
        if json.trim_ascii_start().starts_with('"') {
            string_bytes += json.len();
        } else {
            field_bytes += json.len();
        }
        if field_bytes > MAX_TOTAL_FIELD_BYTES || string_bytes > MAX_TOTAL_STRING_BYTES {
            self.record_violation(|| {
                format!("set over 1 MiB of fields, or 32 MiB of strings in them; '{short_name}' was left out")
            });
            return;
        }
        (self.field_bytes, self.string_bytes) = (field_bytes, string_bytes);

        match serde_json::from_str(json) {
            Ok(value) => {
                self.fields.insert(name, value);
            }
            Err(error) => self.record_violation(|| {
                format!("set the field '{short_name}' to invalid JSON: {error}")
            }),
        }
    }

    pub(crate) fn add_record(&mut self, kind: String, json: &str) {
        if self.wants.records
            && let Err(violation) = self.records.add(kind, json)
        {
            self.record_violation(|| violation);
        }
    }

    /// Adds a check. One that the page has already passes only if it does each time.
    pub(crate) fn add_check(&mut self, mut check: Check) {
        truncate(&mut check.warning, MAX_WARNING_BYTES);
        if let Some(same) = self
            .checks
            .iter_mut()
            .find(|it| it.warning == check.warning)
        {
            same.has_passed &= check.has_passed;
        } else if self.checks.len() < MAX_CHECKS {
            self.checks.push(check);
        }
    }

    /// Adds a robots directive, such as `noindex`, unless it is there already.
    pub fn add_directive(&mut self, directive: &str) {
        let directive = clip(directive.trim(), MAX_LABEL_BYTES).to_lowercase();
        if !directive.is_empty()
            && self.directives.len() < MAX_DIRECTIVES
            && !self.directives.contains(&directive)
        {
            self.directives.push(directive);
        }
    }

    pub(crate) fn add_blocks(&mut self, blocks: &[u64]) {
        self.blocks.extend(blocks);
        if self.blocks.len() > 2 * BLOCKS_AT_EACH_END {
            let middle = BLOCKS_AT_EACH_END..self.blocks.len() - BLOCKS_AT_EACH_END;
            self.blocks.drain(middle);
            self.blocks.shrink_to_fit();
        }
    }

    pub(crate) fn set_quality(&mut self, quality: f32) {
        if quality.is_nan() {
            self.record_violation(|| "set the quality to NaN".into());
            return;
        }
        let lowest = self.quality.unwrap_or(1.0);
        self.quality = Some(lowest.min(quality.max(0.0)));
    }
}

/// Cuts each part of a link to its limit. Returns the bytes of memory that the link then holds.
fn truncate_link(link: &mut RawLink) -> usize {
    if link.href.len() > MAX_URL_BYTES {
        // Padding and fragments do not count. A URL that is still too long stays so, and is
        // refused later.
        let without_fragment = link.href.trim_ascii().split('#').next();
        link.href = without_fragment.unwrap_or_default().into();
    }
    link.attributes.truncate(MAX_ATTRIBUTES);
    link.attributes.shrink_to_fit();

    // An attribute costs memory even if it is empty.
    let mut bytes = size_of_val(link.attributes.as_slice());
    for (name, value) in &mut link.attributes {
        bytes += truncate(name, MAX_LABEL_BYTES);
        bytes += truncate(value, MAX_LABEL_BYTES);
    }
    bytes += truncate(&mut link.text, MAX_LABEL_BYTES);
    bytes += truncate(&mut link.href, 4 * MAX_URL_BYTES);
    bytes
}

/// Cuts a text to at most `max_bytes`, freeing the rest. Returns its new length.
fn truncate(text: &mut String, max_bytes: usize) -> usize {
    if text.len() > max_bytes {
        *text = clip(text, max_bytes).into();
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_have_more_room_than_other_fields() {
        let string = format!("\"{}\"", "x".repeat(MAX_TOTAL_STRING_BYTES / 2));
        let list = format!("[{}0]", "0,".repeat(MAX_TOTAL_FIELD_BYTES / 2));
        let mut output = Output::default();
        for (name, json) in [("a", &*string), ("b", &string), ("c", &list), ("d", "[0]")] {
            output.set_field(name.into(), json);
        }
        assert_eq!(output.fields.keys().collect::<Vec<_>>(), ["a", "d"]);
        assert!(output.violation.unwrap().ends_with("'b' was left out"));
    }

    #[test]
    fn anchors_are_bounded_and_keep_their_places() {
        let mut anchors = vec![Some("a".to_owned()); MAX_ANCHORS + 1];
        anchors[0] = Some("a".repeat(MAX_ANCHOR_BYTES + 1));
        anchors[1] = Some(String::new());
        let mut output = Output::default();
        output.set_anchors(anchors);
        assert_eq!(output.anchors.len(), MAX_ANCHORS);
        assert_eq!(output.anchors[..3], [None, None, Some("a".into())]);
    }
}
