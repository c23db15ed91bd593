//! What a page says about itself, in `<meta>`, `<link>`, microdata and JSON-LD.

use std::borrow::Cow;

use crawlhost_sdk::{Output, Page};
use foldhash::HashMap;
use serde_json::Value;

use crate::base::Base;
use crate::content::Genre;
use crate::json_ld::JsonLd;
use crate::microsyntax::has_token;
use crate::references::decode_text;
use crate::tree::{Node, Tree};
use crate::words::shorten;

const MAX_VALUE_BYTES: usize = 2_048;

#[derive(Default)]
pub struct Metadata<'a> {
    language: Option<Cow<'a, str>>,
    canonical: Option<Cow<'a, str>>,
    /// The first value of each `name`, `property`, `http-equiv` and `itemprop`, by that key in lower case.
    values: HashMap<String, Cow<'a, str>>,
    /// From microdata, without the vocabulary's address.
    item_types: Vec<String>,
    json_ld: JsonLd,
}

impl<'a> Metadata<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let [language, xml_language] = tree.root().attributes(["lang", "xml:lang"]);
        let mut metadata = Self {
            language: language.or(xml_language),
            ..Self::default()
        };
        tree.root()
            .live_elements()
            .for_each(|node| metadata.read(node));
        metadata
    }

    fn read(&mut self, node: Node<'a>) {
        match node.name() {
            "meta" => {
                let [content, keys @ ..] =
                    node.attributes(["content", "name", "property", "http-equiv", "itemprop"]);
                keys.iter()
                    .flatten()
                    .for_each(|key| self.offer(key, content.clone()));
            }
            "link" if self.canonical.is_none() => {
                let [rel, href] = node.attributes(["rel", "href"]);
                self.canonical =
                    href.filter(|_| rel.is_some_and(|rel| has_token(&rel, "canonical")));
            }
            "script"
                if node
                    .get("type")
                    .is_some_and(|it| it.trim().eq_ignore_ascii_case("application/ld+json")) =>
            {
                node.children()
                    .for_each(|text| self.json_ld.add(text.text()));
            }
            _ => {
                let [kind, property, datetime, content] =
                    node.attributes(["itemtype", "itemprop", "datetime", "content"]);
                self.item_types
                    .extend(kind.and_then(|kind| Some(kind.rsplit('/').next()?.into())));
                if let Some(property) = property.filter(|property| property.starts_with("date")) {
                    self.offer(&property, datetime.or(content));
                }
            }
        }
    }

    fn offer(&mut self, key: &str, value: Option<Cow<'a, str>>) {
        if let Some(value) = value.filter(|value| !value.trim().is_empty()) {
            self.values
                .entry(key.trim().to_ascii_lowercase())
                .or_insert(value);
        }
    }

    fn first(&self, keys: &[&str]) -> Option<String> {
        keys.iter()
            .find_map(|&key| self.values.get(key))
            .map(|value| value.trim().into())
    }

    pub fn genre(&self) -> Genre {
        let types = || {
            self.json_ld
                .types()
                .chain(self.item_types.iter().map(String::as_str))
        };
        let is_story = |kind: &str| {
            kind.ends_with("Article") && kind != "TechArticle" || kind.ends_with("BlogPosting")
        };
        if types().any(|kind| matches!(kind, "DiscussionForumPosting" | "QAPage")) {
            Genre::Discussion
        } else if self
            .json_ld
            .types()
            .any(|kind| matches!(kind, "CollectionPage" | "SearchResultsPage"))
        {
            Genre::Other
        } else if self.first(&["og:type"]).is_some_and(|kind| kind.eq_ignore_ascii_case("article"))
            || self.values.contains_key("article:published_time")
            // A listing describes each of its entries.
            || (1..=4).contains(&types().filter(|kind| is_story(kind)).count())
        {
            Genre::Article
        } else {
            Genre::Other
        }
    }

    pub fn send(&self, page: &Page, base: &Base, out: &mut Output) {
        let header = |name| page.header(name).into_iter().next();
        // Publishers often escape JSON-LD as if it were HTML.
        let linked = |key| {
            self.json_ld
                .property(key)
                .and_then(Value::as_str)
                .map(|text| decode_text(text).into())
        };
        let date = |key, others: &[&str]| linked(key).or_else(|| self.first(others));
        let language = (self
            .language
            .as_deref()
            .filter(|tag| !tag.trim().is_empty())
            .map(String::from))
        .or_else(|| self.first(&["content-language"]))
        .or_else(|| header("content-language"))
        .or_else(|| self.first(&["og:locale", "dc.language"]));
        let description = self.first(&[
            "description",
            "og:description",
            "twitter:description",
            "dc.description",
        ]);
        let named = |key| self.first(&[key]).filter(|name| !name.starts_with("http"));
        let author = (self
            .json_ld
            .authors()
            .map(|names| decode_text(&names).into()))
        .or_else(|| {
            ["author", "article:author", "dc.creator", "citation_author"]
                .into_iter()
                .find_map(named)
        });
        let published = [
            "article:published_time",
            "datepublished",
            "dcterms.issued",
            "dc.date",
            "date",
            "pubdate",
        ];
        let modified = [
            "article:modified_time",
            "datemodified",
            "og:updated_time",
            "dcterms.modified",
        ];
        let policy = self.first(&["tdm-policy"]).or_else(|| header("tdm-policy"));

        for (name, text) in [
            (
                "language",
                language.and_then(|tags| Some(tags.split(',').next()?.replace('_', "-"))),
            ),
            ("description", description.or_else(|| linked("description"))),
            ("author", author),
            ("published", date("datePublished", &published)),
            ("modified", date("dateModified", &modified)),
        ] {
            let text = text.unwrap_or_default();
            let words: Vec<_> = shorten(&text, MAX_VALUE_BYTES).split_whitespace().collect();
            if !words.is_empty() {
                out.set_field(name, words.join(" "));
            }
        }
        for (name, href) in [
            ("canonical", self.canonical.as_deref()),
            ("tdm_policy", policy.as_deref()),
        ] {
            if let Some(url) = href
                .and_then(|href| base.resolve(href))
                .filter(|url| url.len() <= MAX_VALUE_BYTES)
            {
                out.set_field(name, url);
            }
        }
        if let Some(json) = self.json_ld.to_json() {
            out.set_field_json("json_ld", &json);
        }
        if let Some(shortfall) = self.json_ld.shortfall() {
            out.set_field("incomplete", shortfall);
        }
        // If the two disagree, the cautious reading is that the rights are reserved.
        let mut reservations = page
            .header("tdm-reservation")
            .into_iter()
            .chain(self.first(&["tdm-reservation"]));
        if reservations.any(|value| value.trim() == "1") {
            out.add_directive("tdm-reservation");
        }
    }
}
