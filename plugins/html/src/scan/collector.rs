//! Collects the results of a scan from the live elements that the scanner reports.

use std::borrow::Cow;

use crawlhost_js_urls::Navigation;
use crawlhost_sdk::{Kind, Output};
use foldhash::{HashSet, HashSetExt};

use super::assets::{self, AssetFinder, LinkElement};
use super::links::{Links, MAX_LINKS, limit_attribute, simple_href};
use super::options::ScanOptions;
use super::scripts::{self, ScriptType};
use super::{label, redirect_stub};
use crate::charset;
use crate::element::Role;
use crate::microsyntax::{self, has_token};
use crate::references::decode_attribute;
use crate::tag::{AttributeValue, Tag};
use crate::words::{Syntax, Words, truncate};

const MAX_TITLE_BYTES: usize = 2_048;
const MAX_DIRECTIVES: usize = 64;
const FEED_TYPES: [&str; 3] = [
    "application/rss+xml",
    "application/atom+xml",
    "application/rdf+xml",
];

/// What a scan has found so far.
pub struct Collector<'a> {
    source: &'a str,
    options: ScanOptions<'a>,
    /// The page's visible text.
    pub words: Words,
    /// The encoding of the first `<meta>` that names a known one.
    pub charset: Option<&'static str>,
    title: Option<Words>,
    /// The `href` of the first `<base>` that has one.
    base: AttributeValue<'a>,
    /// The robots directives that apply to this crawler.
    directives: Vec<String>,
    links: Links<'a>,
    anchor: Option<OpenAnchor>,
    asset_finder: AssetFinder<'a>,
    /// Whether a valid `<meta>` refresh was seen. Only the first counts.
    has_refresh: bool,
    /// The URLs that scripts navigate to without a click. Only the whole page tells whether that is
    /// a redirect.
    script_targets: Vec<String>,
}

/// An `<a>` whose text is still being read.
#[derive(Clone, Copy)]
struct OpenAnchor {
    link_index: usize,
    /// The position in the page's words where its text starts.
    text_start: usize,
}

impl<'a> Collector<'a> {
    pub fn new(source: &'a str, options: ScanOptions<'a>) -> Self {
        Self {
            source,
            options,
            words: Words::with_capacity(source.len()),
            charset: None,
            title: None,
            base: None,
            directives: Vec::new(),
            links: Links::new(),
            anchor: None,
            asset_finder: AssetFinder::new(source),
            has_refresh: false,
            script_targets: Vec::new(),
        }
    }

    /// Adds what had to wait for the end of the page.
    pub fn finish(&mut self) {
        self.close_anchor();
        let is_redirect = self.script_targets.len() == 1
            && redirect_stub::is_stub(self.source, self.words.text());
        let kind = if is_redirect {
            Kind::Redirect
        } else {
            Kind::Page
        };
        for url in std::mem::take(&mut self.script_targets) {
            self.add_link(kind, Some(url.into()), None);
        }
    }

    /// Writes the results to `out`.
    pub fn write_to(&self, out: &mut Output) {
        if let Some(base) = &self.base {
            out.set_base(base);
        }
        if let Some(title) = &self.title {
            out.set_title(truncate(title.text(), MAX_TITLE_BYTES));
        }
        for directive in &self.directives {
            out.add_directive(directive);
        }
        out.set_words(self.words.text());
        self.links.write_to(&self.words, out);
    }

    /// Handles the start tag of an HTML element.
    pub fn add_element(&mut self, tag: Tag, role: Role) {
        match role {
            Role::Anchor => self.open_anchor(tag),
            Role::Area => {
                let [href, rel, alt] = tag.attributes(self.source, ["href", "rel", "alt"]);
                if let Some(index) = self.add_link(Kind::Page, href, rel)
                    && let Some(alt) = alt
                {
                    self.links.set_fallback_text_if_empty(index, alt);
                }
            }
            Role::Image => {
                if let Some(anchor) = self.anchor
                    && let [Some(alt)] = tag.attributes(self.source, ["alt"])
                {
                    self.links
                        .set_fallback_text_if_empty(anchor.link_index, alt);
                }
            }
            Role::Frame | Role::Iframe => {
                let [src] = tag.attributes(self.source, ["src"]);
                self.add_link(Kind::Page, src, None);
            }
            Role::Base if self.base.is_none() => {
                let [href] = tag.attributes(self.source, ["href"]);
                self.base = href;
            }
            Role::Link => self.add_link_element(tag),
            Role::Meta => self.add_meta(tag),
            _ => {}
        }
        if self.options.wants_assets {
            self.asset_finder.add_element(&mut self.links, tag, role);
        }
    }

    /// Handles the start tag of an SVG element.
    pub fn add_svg_element(&mut self, tag: Tag, role: Role) {
        let name = tag.name(self.source.as_bytes());
        let is_named = |wanted: &str| name.eq_ignore_ascii_case(wanted.as_bytes());
        if is_named("text") {
            self.words.push_newline();
        }
        if role != Role::Anchor && !self.options.wants_assets {
            return;
        }

        let [href, xlink_href, rel, style] =
            tag.attributes(self.source, ["href", "xlink:href", "rel", "style"]);
        let href = href.or(xlink_href);
        if role == Role::Anchor {
            self.close_anchor();
            let index = self.add_link(Kind::Page, href, rel);
            self.start_anchor_text(index);
        } else if role == Role::Script {
            assets::add(&mut self.links, href, "script");
        } else if is_named("image") || is_named("use") || is_named("feimage") {
            assets::add(&mut self.links, href, "image");
        }
        if self.options.wants_assets {
            assets::add_style_attribute(&mut self.links, &style.unwrap_or_default());
        }
    }

    /// Handles the start tag of an HTML `<a>`, by far the commonest of the elements that matter.
    #[inline(never)]
    pub fn open_anchor(&mut self, tag: Tag) {
        let [href, rel] = tag.value_ranges(self.source.as_bytes(), ["href", "rel"]);
        self.close_anchor();
        let Some(href) = href else { return };
        let rel = rel.map_or(Cow::Borrowed(""), |rel| decode_attribute(self.source, rel));
        let index = if let Some(href) = simple_href(self.source, href.clone()) {
            self.links.add_trimmed(Kind::Page, href.into(), rel)
        } else {
            let href = decode_attribute(self.source, href);
            self.links.add(Kind::Page, href, rel)
        };
        self.start_anchor_text(index);
    }

    /// Makes the words that follow the text of a link. `link_index` is `None` if the link was not
    /// kept.
    #[inline(always)]
    fn start_anchor_text(&mut self, link_index: Option<usize>) {
        self.anchor = link_index.map(|link_index| OpenAnchor {
            link_index,
            text_start: self.words.position(),
        });
    }

    /// Ends the text of the open anchor, if there is one.
    pub fn close_anchor(&mut self) {
        if let Some(anchor) = self.anchor.take() {
            self.links
                .set_text_if_empty(anchor.link_index, &self.words, anchor.text_start);
        }
    }

    /// Handles the text of a `<title>`. Only the first counts.
    pub fn add_title(&mut self, text: &str) {
        if self.title.is_none() {
            let mut title = Words::with_capacity(text.len());
            title.push_text(text, 0, Syntax::Escapable);
            self.title = Some(title);
        }
    }

    /// Handles the text of a `<style>`.
    pub fn add_style_sheet(&mut self, css: &str) {
        if self.options.wants_assets {
            assets::add_style_sheet(&mut self.links, css);
        }
    }

    /// Handles the text of a `<script>`. `may_navigate` says whether it contains a navigation hint.
    #[inline(never)]
    pub fn add_script(&mut self, tag: Tag, text: &str, may_navigate: bool) {
        let [script_type, src, id] = tag.attributes(self.source, ["type", "src", "id"]);
        // A browser ignores the text of a script that has a `src`.
        if src.is_some() {
            return;
        }
        let script_type = ScriptType::parse(&script_type.unwrap_or_default());
        if may_navigate && script_type.is_code() {
            crawlhost_js_urls::navigations(text, |url, navigation| {
                self.add_navigation_on_load(url, navigation);
            });
        }
        if self.options.wants_assets {
            scripts::imports(script_type, text, |url| {
                assets::add(&mut self.links, Some(url.into()), "script");
            });
            scripts::files(script_type, id.as_deref(), text, |url, destination| {
                assets::add(&mut self.links, Some(url.into()), destination);
            });
        }
    }

    /// Adds the links in a tag's event handlers and its `javascript:` URL. Their text is read no
    /// further than the position `text_limit`.
    #[cold]
    pub fn add_event_handlers(&mut self, tag: Tag, text_limit: usize) {
        let source = self.source;
        let is_body = tag.name(source.as_bytes()).eq_ignore_ascii_case(b"body");
        let mut urls = Vec::new();
        let mut seen_names = HashSet::new();
        tag.for_each_attribute(source.as_bytes(), |name, value| {
            if !scripts::may_contain_code(name) {
                return;
            }
            // Of two attributes with one name, the first counts.
            let is_first = seen_names.insert(name.to_ascii_lowercase());
            if !is_first {
                return;
            }
            let runs_on_load = is_body && name.eq_ignore_ascii_case(b"onload");
            let value = decode_attribute(source, value);
            scripts::attribute_navigations(name, &value, |url, navigation| {
                if runs_on_load {
                    self.add_navigation_on_load(url, navigation);
                } else {
                    urls.push(url);
                }
            });
        });
        if urls.is_empty() {
            return;
        }

        let [rel] = tag.attributes(source, ["rel"]);
        let rel = limit_attribute(rel.unwrap_or_default());
        let text = label::of(source, tag, text_limit);
        for url in urls {
            if let Some(index) = self.links.add(Kind::Page, url.into(), rel.clone()) {
                self.links
                    .set_fallback_text_if_empty(index, text.clone().into());
            }
        }
    }

    /// Records a URL from code that may run as the page loads. One that opens in another window is
    /// never a redirect.
    fn add_navigation_on_load(&mut self, url: String, navigation: Navigation) {
        if navigation == Navigation::Open {
            self.add_link(Kind::Page, Some(url.into()), None);
        } else if self.script_targets.last() != Some(&url) && self.script_targets.len() < MAX_LINKS
        {
            self.script_targets.push(url);
        }
    }

    /// Handles a `<link>`, which may be a link of several kinds at once.
    fn add_link_element(&mut self, tag: Tag) {
        let [href, rel, mime, hreflang, destination, image_srcset] = tag.attributes(
            self.source,
            ["href", "rel", "type", "hreflang", "as", "imagesrcset"],
        );
        let Some(rel) = rel else { return };
        let has_rel = |token| has_token(&rel, token);
        let is_alternate = has_rel("alternate");
        let is_feed = is_alternate && mime.is_some_and(|mime| is_feed_type(&mime));
        let is_translation = is_alternate && hreflang.is_some() && !is_feed;
        let is_page = has_rel("next") || has_rel("prev") || has_rel("previous") || is_translation;
        for (kind, applies) in [
            (Kind::Page, is_page),
            (Kind::Canonical, has_rel("canonical")),
            (Kind::Feed, is_feed),
            (Kind::Sitemap, has_rel("sitemap")),
        ] {
            if applies {
                self.add_link(kind, href.clone(), Some(rel.clone()));
            }
        }

        if self.options.wants_assets {
            let element = LinkElement {
                rel: &rel,
                href,
                destination,
                image_srcset,
            };
            assets::add_link_element(&mut self.links, element);
        }
    }

    /// Handles a `<meta>`, which may give an encoding, robots directives or a refresh.
    fn add_meta(&mut self, tag: Tag) {
        if self.charset.is_none() {
            self.charset = charset::from_meta(self.source.as_bytes(), tag);
        }
        let [name, http_equiv, content] =
            tag.attributes(self.source, ["name", "http-equiv", "content"]);
        let Some(content) = content else { return };
        if is_keyword(&name, "robots") || is_keyword(&name, self.options.agent) {
            self.add_directives(&content);
        }
        if is_keyword(&http_equiv, "refresh")
            && !self.has_refresh
            && let Some(url) = microsyntax::refresh_url(&content)
        {
            self.has_refresh = true;
            self.add_link(Kind::Redirect, Some(url.to_owned().into()), None);
        }
    }

    fn add_directives(&mut self, content: &str) {
        for directive in microsyntax::robots_directives(&content.to_ascii_lowercase()) {
            if self.directives.len() < MAX_DIRECTIVES
                && !self.directives.iter().any(|known| known == directive)
            {
                self.directives.push(directive.into());
            }
        }
    }

    /// Adds a link unless `href` is absent, and returns its index if it is kept.
    fn add_link(
        &mut self,
        kind: Kind,
        href: AttributeValue<'a>,
        rel: AttributeValue<'a>,
    ) -> Option<usize> {
        self.links.add(kind, href?, rel.unwrap_or_default())
    }
}

/// Whether an attribute's value is `keyword`, ignoring ASCII case and the whitespace around it.
fn is_keyword(value: &AttributeValue, keyword: &str) -> bool {
    value
        .as_ref()
        .is_some_and(|value| value.trim_ascii().eq_ignore_ascii_case(keyword))
}

/// Whether a media type, which may have parameters, is that of a feed.
fn is_feed_type(mime: &str) -> bool {
    let essence = mime.split(';').next().unwrap_or_default().trim_ascii();
    FEED_TYPES
        .iter()
        .any(|feed_type| essence.eq_ignore_ascii_case(feed_type))
}
