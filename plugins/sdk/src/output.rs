use std::ops::Range;

use crate::{Field, Kind, sys};

/// Links cross to the host in groups, since a call costs far more than a link. The host limits the
/// size of a call, so a group is bounded in both number and bytes.
const GROUP_LINKS: usize = 2_000;
const GROUP_BYTES: usize = 512 << 10;

/// Where handlers and analysers put what they find.
pub struct Output<'a> {
    host: &'a sys::Output,
    group: Group,
}

/// Links that have not been sent yet. Their strings lie in one buffer, to save allocations.
#[derive(Default)]
struct Group {
    strings: String,
    links: Vec<PendingLink>,
    attributes: Vec<(Range<usize>, Range<usize>)>,
}

struct PendingLink {
    kind: Kind,
    href: Range<usize>,
    text: Range<usize>,
    attributes: Range<usize>,
}

impl Group {
    fn store(&mut self, text: &str) -> Range<usize> {
        let start = self.strings.len();
        self.strings.push_str(text);
        start..self.strings.len()
    }

    fn send(&mut self, host: &sys::Output) {
        let string = |range: &Range<usize>| &self.strings[range.clone()];
        let attributes: Vec<_> = self
            .attributes
            .iter()
            .map(|(name, value)| (string(name), string(value)))
            .collect();
        let mut links = Vec::with_capacity(self.links.len());
        for kind in Kind::KNOWN {
            links.clear();
            links.extend(
                self.links
                    .iter()
                    .filter(|link| link.kind == kind)
                    .map(|link| sys::LinkParam {
                        href: string(&link.href),
                        text: string(&link.text),
                        attributes: &attributes[link.attributes.clone()],
                    }),
            );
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
    /// Lends an output to `fill`, then sends the links still pending, even if `fill` failed.
    pub(crate) fn lend<T>(host: &'a sys::Output, fill: impl FnOnce(&mut Self) -> T) -> T {
        let mut output = Self {
            host,
            group: Group::default(),
        };
        let result = fill(&mut output);
        output.group.send(host);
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

    /// Adds a link as it was written; the host resolves it. More can be said about it at once:
    ///
    /// ```
    /// # fn example(out: &mut crawlhost_sdk::Output) {
    /// out.add_link(crawlhost_sdk::Kind::Page, "../shop").text("Our shop").attribute("rel", "nofollow");
    /// # }
    /// ```
    pub fn add_link(&mut self, kind: Kind, href: &str) -> NewLink<'_> {
        let group = &mut self.group;
        if group.links.len() >= GROUP_LINKS || group.strings.len() >= GROUP_BYTES {
            group.send(self.host);
        }
        let (href, attributes) = (group.store(href), group.attributes.len());
        group.links.push(PendingLink {
            kind,
            href,
            text: 0..0,
            attributes: attributes..attributes,
        });
        NewLink {
            index: group.links.len() - 1,
            group,
        }
    }

    /// Sets the title.
    pub fn set_title(&mut self, title: &str) {
        self.host.set_title(title);
    }

    /// Sets all visible text: a line for each block, such as a paragraph, and one space between words.
    pub fn set_words(&mut self, text: &str) {
        self.host.set_words(text);
    }

    /// Sets the main content, without menus and footers. Export falls back on the words.
    pub fn set_content(&mut self, text: &str, markdown: Option<&str>) {
        self.host.set_content(text, markdown);
    }

    /// Sets a value that is exported under `fields`. The first plugin to set a name keeps it.
    pub fn set_field(&mut self, name: &str, value: impl Field) {
        let mut json = String::new();
        value.write_json(&mut json);
        self.set_field_json(name, &json);
    }

    /// Like [`set_field`](Self::set_field), for a value that is already JSON, such as `serde_json` makes.
    pub fn set_field_json(&mut self, name: &str, json: &str) {
        self.host.set_field(name, json);
    }

    /// Adds one robots directive found in the page, such as `noindex`.
    pub fn add_directive(&mut self, directive: &str) {
        self.host.add_directive(directive);
    }

    /// Rates the page from 0 (spam) to 1. Its links inherit the lowest rating that any plugin gives.
    pub fn set_quality(&mut self, quality: f32) {
        self.host.set_quality(quality);
    }
}

/// The link just added by [`Output::add_link`].
pub struct NewLink<'a> {
    group: &'a mut Group,
    index: usize,
}

impl NewLink<'_> {
    /// Sets the anchor text.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.group.links[self.index].text = self.group.store(text);
        self
    }

    /// Adds an attribute for filters and prioritizers. The host itself reads `rel` and an asset's `as`.
    pub fn attribute(&mut self, name: &str, value: &str) -> &mut Self {
        let pair = (self.group.store(name), self.group.store(value));
        self.group.attributes.push(pair);
        self.group.links[self.index].attributes.end += 1;
        self
    }
}
