//! Passes what a handler or an analyser finds to the host.

use std::ops::Range;

use crate::{Expected, Field, Kind, Record, Request, sys};

// Links cross to the host in groups, since a call costs far more than a link. The host limits the
// size of a call, so a group is bounded in both number and bytes.
const MAX_BUFFERED_LINKS: usize = 2_000;
const MAX_BUFFERED_BYTES: usize = 512 << 10;

/// Where handlers and analysers put what they find.
pub struct Output<'a> {
    host: &'a sys::Output,
    buffer: LinkBuffer,
}

/// Links that have not been sent to the host yet.
#[derive(Default)]
struct LinkBuffer {
    /// Every string of every link, end to end, to save allocations.
    strings: String,
    links: Vec<BufferedLink>,
    attributes: Vec<BufferedAttribute>,
}

/// A link, as ranges of a [`LinkBuffer`]'s `strings` and `attributes`.
struct BufferedLink {
    kind: Kind,
    href: Range<usize>,
    text: Range<usize>,
    attributes: Range<usize>,
}

/// An attribute, as ranges of a [`LinkBuffer`]'s `strings`.
struct BufferedAttribute {
    name: Range<usize>,
    value: Range<usize>,
}

impl LinkBuffer {
    fn is_full(&self) -> bool {
        self.links.len() >= MAX_BUFFERED_LINKS || self.strings.len() >= MAX_BUFFERED_BYTES
    }

    /// Copies a string into the buffer, and returns its range.
    fn store(&mut self, text: &str) -> Range<usize> {
        let start = self.strings.len();
        self.strings.push_str(text);
        start..self.strings.len()
    }

    /// Sends the links to the host, in one call for each kind, and empties the buffer.
    fn flush(&mut self, host: &sys::Output) {
        let string = |range: &Range<usize>| &self.strings[range.clone()];
        let attributes: Vec<_> = self
            .attributes
            .iter()
            .map(|attribute| (string(&attribute.name), string(&attribute.value)))
            .collect();
        let mut links = Vec::with_capacity(self.links.len());
        for kind in Kind::KNOWN {
            links.clear();
            for link in self.links.iter().filter(|link| link.kind == kind) {
                links.push(sys::LinkParam {
                    href: string(&link.href),
                    text: string(&link.text),
                    attributes: &attributes[link.attributes.clone()],
                });
            }
            if !links.is_empty() {
                host.add_links(kind.name(), &links);
            }
        }
        self.strings.clear();
        self.links.clear();
        self.attributes.clear();
    }
}

impl<'a> Output<'a> {
    /// Calls `fill` with a new output, then sends the buffered links, even if `fill` failed.
    pub(crate) fn with<T>(host: &'a sys::Output, fill: impl FnOnce(&mut Self) -> T) -> T {
        let mut output = Self {
            host,
            buffer: LinkBuffer::default(),
        };
        let result = fill(&mut output);
        output.buffer.flush(host);
        result
    }

    /// False while crawling, when links, title and words are enough; true when exporting.
    pub fn wants_content(&self) -> bool {
        self.host.wants_content()
    }

    /// False if links of this kind would be thrown away, so that finding them can be skipped.
    pub fn wants_links(&self, kind: Kind) -> bool {
        self.host.wants_links(kind.name())
    }

    /// Sets what all of the page's links are resolved against, whenever they were added.
    pub fn set_base(&mut self, href: &str) {
        self.host.set_base(href);
    }

    /// Adds a link as it was written; the host resolves it. Its text and attributes can follow:
    ///
    /// ```
    /// # fn example(out: &mut crawlhost_sdk::Output) {
    /// out.add_link(crawlhost_sdk::Kind::Page, "../shop").text("Our shop").attribute("rel", "nofollow");
    /// # }
    /// ```
    pub fn add_link(&mut self, kind: Kind, href: &str) -> NewLink<'_> {
        let buffer = &mut self.buffer;
        if buffer.is_full() {
            buffer.flush(self.host);
        }
        let href = buffer.store(href);
        let first_attribute = buffer.attributes.len();
        let index = buffer.links.len();
        buffer.links.push(BufferedLink {
            kind,
            href,
            text: 0..0,
            attributes: first_attribute..first_attribute,
        });
        NewLink { buffer, index }
    }

    /// Asks for a request, which passes every check that a link does. A page may have 10,000, or
    /// 8 MiB of them.
    ///
    /// ```
    /// # fn example(out: &mut crawlhost_sdk::Output) {
    /// out.add_request(crawlhost_sdk::Request::post("/api").json(r#"{"page":2}"#).data("tools"));
    /// # }
    /// ```
    pub fn add_request(&mut self, request: Request) {
        let Request {
            method,
            href,
            headers,
            body,
            data,
        } = &request;
        let headers: Vec<_> = headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .collect();
        self.host.add_request(method, href, &headers, body, data);
    }

    /// Sets the title.
    pub fn set_title(&mut self, title: &str) {
        self.host.set_title(title);
    }

    /// Sets all visible text: a line for each block, such as a paragraph, and one space between
    /// words.
    pub fn set_words(&mut self, text: &str) {
        self.host.set_words(text);
    }

    /// Sets the main content, without menus and footers. Export falls back on the words.
    pub fn set_content(&mut self, text: &str, markdown: Option<&str>) {
        self.host.set_content(text, markdown);
    }

    /// For each heading of the Markdown given to [`set_content`](Self::set_content), in order, sets
    /// the URL fragment that leads to it in the page, without the `#`. Every heading that CommonMark
    /// finds counts, in a list or a quotation too.
    ///
    /// ```
    /// # fn example(out: &mut crawlhost_sdk::Output) {
    /// out.set_content("Tides\nNeaps", Some("# Tides\n\n## Neaps\n"));
    /// out.set_anchors(&[None, Some("neaps")]);
    /// # }
    /// ```
    pub fn set_anchors(&mut self, anchors: &[Option<impl AsRef<str>>]) {
        let anchors: Vec<_> = anchors
            .iter()
            .map(|anchor| anchor.as_ref().map(AsRef::as_ref))
            .collect();
        self.host.set_anchors(&anchors);
    }

    /// Sets a value that is exported under `fields`. The first plugin to set a name keeps it.
    pub fn set_field(&mut self, name: &str, value: impl Field) {
        let mut json = String::new();
        value.write_json(&mut json);
        self.set_field_json(name, &json);
    }

    /// Like [`set_field`](Self::set_field), for a value that is already JSON, such as `serde_json`
    /// makes.
    pub fn set_field_json(&mut self, name: &str, json: &str) {
        self.host.set_field(name, json);
    }

    /// Adds one robots directive found in the page, such as `noindex`.
    pub fn add_directive(&mut self, directive: &str) {
        self.host.add_directive(directive);
    }

    /// Rates the page from 0 (spam) to 1. Its links inherit the lowest rating that any plugin
    /// gives.
    pub fn set_quality(&mut self, quality: f32) {
        self.host.set_quality(quality);
    }

    /// Names the page's blocks by keys of your choosing, and returns for each the share of the
    /// site's pages that have it too. The result is empty if too little is known of the site.
    pub fn recurrence(&mut self, blocks: &[u64]) -> Vec<f32> {
        self.host.recurrence(blocks)
    }

    /// False if records would be thrown away, as in most of a crawl, so that making them can be
    /// skipped.
    pub fn wants_records(&self) -> bool {
        self.host.wants_records()
    }

    /// Adds a record, for `export --records`. A page may have 100,000, or 16 MiB of them.
    ///
    /// ```
    /// # fn example(out: &mut crawlhost_sdk::Output) {
    /// out.add_record(crawlhost_sdk::Record::new("tool").field("name", "Awl").field("price", 4.5));
    /// # }
    /// ```
    pub fn add_record(&mut self, record: Record) {
        self.add_record_json(&record.kind, &record.json());
    }

    /// Like [`add_record`](Self::add_record), for a JSON object such as `serde_json` makes.
    pub fn add_record_json(&mut self, kind: &str, json: &str) {
        self.host.add_record(kind, json);
    }

    /// Says whether the page has something that the user asked for, such as a selector's match. An
    /// export shows the warning once, if the pages are not as `expected`. The warning is also the
    /// check's name, so keep it the same for each page.
    pub fn check(&mut self, expected: Expected, has_passed: bool, warning: &str) {
        self.host
            .check(warning, has_passed, expected == Expected::Everywhere);
    }
}

/// The link just added by [`Output::add_link`].
pub struct NewLink<'a> {
    buffer: &'a mut LinkBuffer,
    index: usize,
}

impl NewLink<'_> {
    /// Sets the anchor text.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.buffer.links[self.index].text = self.buffer.store(text);
        self
    }

    /// Adds an attribute for filters and prioritizers. The host itself reads `rel`, `lastmod` and
    /// an asset's `as`.
    pub fn attribute(&mut self, name: &str, value: &str) -> &mut Self {
        let name = self.buffer.store(name);
        let value = self.buffer.store(value);
        self.buffer
            .attributes
            .push(BufferedAttribute { name, value });
        self.buffer.links[self.index].attributes.end += 1;
        self
    }
}
