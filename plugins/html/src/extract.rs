//! What each live element adds to the result.

use std::borrow::Cow;

use crawlhost_js_urls::Navigation;
use crawlhost_sdk::{Kind, Output};
use foldhash::{HashSet, HashSetExt};

use crate::element::Role;
use crate::links::{Links, MAX_LINKS, bounded, plain_href};
use crate::microsyntax::{self, has_token};
use crate::references::decode_attribute;
use crate::scan::Options;
use crate::scripts::{self, Language};
use crate::tag::Tag;
use crate::words::{Syntax, Words, shorten};
use crate::{charset, label, lazy, stub};

const MAX_TITLE_BYTES: usize = 2_048;
const MAX_DIRECTIVES: usize = 64;
const FEED_TYPES: [&str; 3] = [
    "application/rss+xml",
    "application/atom+xml",
    "application/rdf+xml",
];

type Value<'a> = Option<Cow<'a, str>>;

pub struct Found<'a> {
    source: &'a str,
    options: Options<'a>,
    pub words: Words,
    /// From the first `<meta>` that names a known encoding.
    pub charset: Option<&'static str>,
    title: Option<Words>,
    base: Value<'a>,
    directives: Vec<String>,
    links: Links<'a>,
    /// The open anchor's place in `links`, and where its text starts in `words`.
    anchor: Option<(usize, usize)>,
    /// What a `<source>` is loaded as: the last of `audio` and `video` to open.
    media: &'static str,
    has_refresh: bool,
    /// Where scripts send the reader without a click. Only the whole page tells whether that is a redirect.
    departures: Vec<String>,
}

impl<'a> Found<'a> {
    pub fn new(source: &'a str, options: Options<'a>) -> Self {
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
            media: "video",
            has_refresh: false,
            departures: Vec::new(),
        }
    }

    pub fn finish(&mut self) {
        self.close_anchor();
        let is_redirect =
            self.departures.len() == 1 && stub::is_stub(self.source, self.words.text());
        let kind = if is_redirect {
            Kind::Redirect
        } else {
            Kind::Page
        };
        for url in std::mem::take(&mut self.departures) {
            self.link(kind, Some(url.into()), None);
        }
    }

    pub fn send(&self, out: &mut Output) {
        if let Some(base) = &self.base {
            out.set_base(base);
        }
        if let Some(title) = &self.title {
            out.set_title(shorten(title.text(), MAX_TITLE_BYTES));
        }
        self.directives
            .iter()
            .for_each(|directive| out.add_directive(directive));
        out.set_words(self.words.text());
        self.links.send(&self.words, out);
    }

    #[inline(always)]
    fn attributes<const N: usize>(&self, tag: Tag, names: [&str; N]) -> [Value<'a>; N] {
        tag.values(self.source.as_bytes(), names)
            .map(|range| Some(decode_attribute(self.source, range?)))
    }

    pub fn title(&mut self, text: &str) {
        if self.title.is_none() {
            self.title
                .insert(Words::with_capacity(text.len()))
                .add(text, 0, Syntax::Escapable);
        }
    }

    /// By far the commonest of the elements that matter.
    #[inline(never)]
    pub fn anchor(&mut self, tag: Tag) {
        let [href, rel] = tag.values(self.source.as_bytes(), ["href", "rel"]);
        self.close_anchor();
        let Some(href) = href else { return };
        let rel = rel.map_or(Cow::Borrowed(""), |rel| decode_attribute(self.source, rel));
        let place = match plain_href(self.source, href.clone()) {
            Some(href) => self.links.add_trimmed(Kind::Page, href.into(), rel),
            None => self
                .links
                .add(Kind::Page, decode_attribute(self.source, href), rel),
        };
        self.anchor = place.map(|place| (place, self.words.position()));
    }

    pub fn element(&mut self, tag: Tag, role: Role) {
        match role {
            Role::Anchor => self.anchor(tag),
            Role::Area => {
                let [href, rel, alt] = self.attributes(tag, ["href", "rel", "alt"]);
                let place = self.link(Kind::Page, href, rel);
                self.offer_alt(place, alt);
            }
            Role::Image if self.anchor.is_some() => {
                let [alt] = self.attributes(tag, ["alt"]);
                self.offer_alt(self.anchor.map(|(place, _)| place), alt);
            }
            Role::Frame | Role::Iframe => {
                let [src] = self.attributes(tag, ["src"]);
                self.link(Kind::Page, src, None);
            }
            Role::Base if self.base.is_none() => [self.base] = self.attributes(tag, ["href"]),
            Role::Link => self.link_element(tag),
            Role::Meta => self.meta(tag),
            _ => {}
        }
        if self.options.assets {
            self.assets_of(tag, role);
        }
    }

    pub fn svg_element(&mut self, tag: Tag, role: Role) {
        let is = |name: &str| {
            tag.name(self.source.as_bytes())
                .eq_ignore_ascii_case(name.as_bytes())
        };
        if is("text") {
            self.words.line();
        }
        if role != Role::Anchor && !self.options.assets {
            return;
        }
        let [href, old_href, rel, style] =
            self.attributes(tag, ["href", "xlink:href", "rel", "style"]);
        let href = href.or(old_href);
        match role {
            Role::Anchor => self.open_anchor(href, rel),
            Role::Script => self.asset(href, "script"),
            _ if is("image") || is("use") || is("feimage") => self.asset(href, "image"),
            _ => {}
        }
        self.style_attribute(&style.unwrap_or_default());
    }

    /// The links in a tag's event handlers and `javascript:` URL. Their text is read no further than `text_limit`.
    #[cold]
    pub fn handlers(&mut self, tag: Tag, text_limit: usize) {
        let source = self.source;
        let is_body = tag.name(source.as_bytes()).eq_ignore_ascii_case(b"body");
        let mut urls = Vec::new();
        let mut names = HashSet::new();
        tag.each_attribute(source.as_bytes(), |name, value| {
            // Of two attributes with one name, the first counts.
            if !scripts::may_hold_code(name) || !names.insert(name.to_ascii_lowercase()) {
                return;
            }
            let runs_at_once = is_body && name.eq_ignore_ascii_case(b"onload");
            scripts::navigations_of_attribute(
                name,
                &decode_attribute(source, value),
                |url, navigation| {
                    if runs_at_once {
                        self.unprompted(url, navigation)
                    } else {
                        urls.push(url)
                    }
                },
            );
        });
        if urls.is_empty() {
            return;
        }
        let [rel] = self.attributes(tag, ["rel"]);
        let rel = bounded(rel.unwrap_or_default());
        let text = label::of(source, tag, text_limit);
        for url in urls {
            let place = self.links.add(Kind::Page, url.into(), rel.clone());
            self.offer_alt(place, Some(text.clone().into()));
        }
    }

    #[inline(never)]
    pub fn script(&mut self, tag: Tag, text: &str, may_navigate: bool) {
        // A browser ignores the text of a script that has a `src`.
        let [kind, None] = self.attributes(tag, ["type", "src"]) else {
            return;
        };
        let language = Language::of(&kind.unwrap_or_default());
        if may_navigate && language.is_code() {
            crawlhost_js_urls::navigations(text, |url, navigation| {
                self.unprompted(url, navigation)
            });
        }
        if self.options.assets {
            scripts::imports(language, text, |url| self.asset(Some(url.into()), "script"));
        }
    }

    /// A URL in code that may run as the page loads.
    fn unprompted(&mut self, url: String, navigation: Navigation) {
        if navigation == Navigation::Open {
            self.link(Kind::Page, Some(url.into()), None);
        } else if self.departures.last() != Some(&url) && self.departures.len() < MAX_LINKS {
            self.departures.push(url);
        }
    }

    fn link(&mut self, kind: Kind, href: Value<'a>, rel: Value<'a>) -> Option<usize> {
        self.links.add(kind, href?, rel.unwrap_or_default())
    }

    fn open_anchor(&mut self, href: Value<'a>, rel: Value<'a>) {
        self.close_anchor();
        self.anchor = self
            .link(Kind::Page, href, rel)
            .map(|place| (place, self.words.position()));
    }

    pub fn close_anchor(&mut self) {
        if let Some((place, start)) = self.anchor.take()
            && self.links.get(place).text.is_empty()
        {
            self.links.get(place).text = self.words.since(start);
        }
    }

    fn offer_alt(&mut self, place: Option<usize>, alt: Value<'a>) {
        if let (Some(place), Some(alt)) = (place, alt)
            && self.links.get(place).alt.is_empty()
        {
            self.links.get(place).alt = alt;
        }
    }

    fn link_element(&mut self, tag: Tag) {
        let [href, rel, mime, language, loaded_as, srcset] = self.attributes(
            tag,
            ["href", "rel", "type", "hreflang", "as", "imagesrcset"],
        );
        let Some(rel) = rel else { return };
        let has = |token| has_token(&rel, token);
        let mime = mime
            .as_deref()
            .and_then(|mime| mime.split(';').next())
            .unwrap_or_default()
            .trim_ascii();
        let is_feed = has("alternate")
            && FEED_TYPES
                .iter()
                .any(|feed| mime.eq_ignore_ascii_case(feed));
        let is_translation = has("alternate") && language.is_some() && !is_feed;
        let kinds = [
            (
                Kind::Page,
                has("next") || has("prev") || has("previous") || is_translation,
            ),
            (Kind::Canonical, has("canonical")),
            (Kind::Feed, is_feed),
            (Kind::Sitemap, has("sitemap")),
        ];
        for (kind, _) in kinds.into_iter().filter(|&(_, applies)| applies) {
            self.link(kind, href.clone(), Some(rel.clone()));
        }

        if !self.options.assets {
            return;
        }
        if has("stylesheet") {
            self.asset(href, "style");
        } else if [
            "icon",
            "apple-touch-icon",
            "apple-touch-icon-precomposed",
            "mask-icon",
        ]
        .into_iter()
        .any(has)
        {
            self.asset(href, "image");
        } else if has("modulepreload") {
            self.asset(href, "script");
        } else if has("manifest") {
            self.asset(href, "manifest");
        } else if has("preload") {
            self.link(
                Kind::Asset,
                href,
                loaded_as.map(|it| it.to_ascii_lowercase().into()),
            );
            self.srcset(srcset);
        }
    }

    fn meta(&mut self, tag: Tag) {
        if self.charset.is_none() {
            self.charset = charset::of_meta(self.source.as_bytes(), tag);
        }
        let [name, pragma, Some(content)] = self.attributes(tag, ["name", "http-equiv", "content"])
        else {
            return;
        };
        let is = |value: &Value, wanted| {
            value
                .as_ref()
                .is_some_and(|it| it.trim_ascii().eq_ignore_ascii_case(wanted))
        };
        if is(&name, "robots") || is(&name, self.options.agent) {
            for directive in microsyntax::directives(&content.to_ascii_lowercase()) {
                if self.directives.len() < MAX_DIRECTIVES
                    && !self.directives.iter().any(|known| known == directive)
                {
                    self.directives.push(directive.into());
                }
            }
        }
        if is(&pragma, "refresh")
            && !self.has_refresh
            && let Some(url) = microsyntax::refresh(&content)
        {
            self.has_refresh = true;
            self.link(Kind::Redirect, Some(url.to_owned().into()), None);
        }
    }

    fn assets_of(&mut self, tag: Tag, role: Role) {
        let [src, srcset, poster, data, kind, background, style] = self.attributes(
            tag,
            [
                "src",
                "srcset",
                "poster",
                "data",
                "type",
                "background",
                "style",
            ],
        );
        match role {
            Role::Image | Role::Source => {
                self.asset(
                    src,
                    if role == Role::Image {
                        "image"
                    } else {
                        self.media
                    },
                );
                self.srcset(srcset);
            }
            Role::Audio | Role::Video => {
                self.media = if role == Role::Audio {
                    "audio"
                } else {
                    "video"
                };
                self.asset(src, self.media);
                self.asset(poster, "image");
            }
            Role::Input if kind.is_some_and(|kind| kind.eq_ignore_ascii_case("image")) => {
                self.asset(src, "image")
            }
            Role::Script => self.asset(src, "script"),
            Role::Track => self.asset(src, "track"),
            Role::Embed => self.asset(src, "embed"),
            Role::Object => self.asset(data, "object"),
            Role::Frame | Role::Iframe => self.asset(src, "document"),
            // Old pages give a body, a table or a cell its picture this way.
            Role::Plain => self.asset(background, "image"),
            _ => {}
        }
        self.style_attribute(&style.unwrap_or_default());
        let source = self.source;
        tag.each_attribute(source.as_bytes(), |name, value| {
            if let Some(attribute) = lazy::Attribute::named(name) {
                self.lazy_asset(
                    role,
                    attribute,
                    decode_attribute(source, value).trim_ascii(),
                );
            }
        });
    }

    fn lazy_asset(&mut self, role: Role, attribute: lazy::Attribute, value: &str) {
        let loaded_as = match attribute {
            lazy::Attribute::Srcset => {
                for url in microsyntax::srcset(value).filter(|url| lazy::is_url(url)) {
                    self.asset(Some(url.to_owned().into()), "image");
                }
                return;
            }
            lazy::Attribute::Picture if value.contains("url(") => {
                return self.style_attribute(value);
            }
            lazy::Attribute::Picture => Some("image"),
            // On an element that has no `src`, the address may as well be a page's or an action's.
            lazy::Attribute::Source if lazy::is_image_url(value) => Some("image"),
            lazy::Attribute::Source => lazy::loaded_as(role, self.media),
        };
        if let Some(loaded_as) = loaded_as.filter(|_| lazy::is_url(value)) {
            self.asset(Some(value.to_owned().into()), loaded_as);
        }
    }

    fn asset(&mut self, href: Value<'a>, loaded_as: &'static str) {
        self.link(Kind::Asset, href, Some(loaded_as.into()));
    }

    fn srcset(&mut self, srcset: Value) {
        for url in microsyntax::srcset(&srcset.unwrap_or_default()) {
            self.asset(Some(url.to_owned().into()), "image");
        }
    }

    /// An attribute is never cut short, so a last `url(` that is not closed is a slip, which browsers forgive.
    fn style_attribute(&mut self, css: &str) {
        if css.contains('(') {
            self.style(&format!("{css})"));
        }
    }

    pub fn style(&mut self, css: &str) {
        if self.options.assets {
            crawlhost_css_urls::find(css, |url, loaded_as| {
                self.asset(Some(url.into()), loaded_as)
            });
        }
    }
}
