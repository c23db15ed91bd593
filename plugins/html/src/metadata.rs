//! Reads what a page says about itself in `<meta>`, `<link>`, microdata and JSON-LD, and makes the
//! export's fields of it.

use std::borrow::Cow;

use crawlhost_sdk::{Output, Page};
use foldhash::HashMap;

use crate::base_url::BaseUrl;
use crate::content::{PageInfo, PageType};
use crate::json_ld::JsonLd;
use crate::microsyntax::has_token;
use crate::references::decode_text;
use crate::tag::AttributeValue;
use crate::tree::{Node, Tree};
use crate::words::truncate;

const MAX_FIELD_BYTES: usize = 2_048;
/// The most articles that one article's page describes. A listing describes each of its entries.
const MAX_DESCRIBED_ARTICLES: usize = 4;

// The keys that may give each field, best first.
const DESCRIPTION_KEYS: &[&str] = &[
    "description",
    "og:description",
    "twitter:description",
    "dc.description",
];
const AUTHOR_KEYS: &[&str] = &["author", "article:author", "dc.creator", "citation_author"];
const PUBLISHED_KEYS: &[&str] = &[
    "article:published_time",
    "datepublished",
    "dcterms.issued",
    "dc.date",
    "date",
    "pubdate",
];
const MODIFIED_KEYS: &[&str] = &[
    "article:modified_time",
    "datemodified",
    "og:updated_time",
    "dcterms.modified",
];

#[derive(Default)]
pub struct Metadata<'a> {
    /// The `lang` or `xml:lang` of the `<html>`.
    html_language: AttributeValue<'a>,
    title: Option<&'a str>,
    /// The `href` of the first canonical `<link>`.
    pub canonical: AttributeValue<'a>,
    /// The first value for each `name`, `property`, `http-equiv` and `itemprop`, by that key in
    /// lower case.
    values: HashMap<String, Cow<'a, str>>,
    /// Each `itemtype` of the microdata, without its vocabulary's URL.
    item_types: Vec<String>,
    pub json_ld: JsonLd,
}

impl<'a> Metadata<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let [lang, xml_lang] = tree.root().attributes(["lang", "xml:lang"]);
        let mut metadata = Self {
            html_language: lang.or(xml_lang),
            ..Self::default()
        };
        for element in tree.root().live_elements() {
            match element.name() {
                "meta" => metadata.read_meta(element),
                "title" if metadata.title.is_none() => {
                    metadata.title = element.only_child().map(Node::text)
                }
                "link" if metadata.canonical.is_none() => metadata.read_link(element),
                "script" if is_json_ld(element) => metadata.read_json_ld(element),
                _ => metadata.read_microdata(element),
            }
        }
        metadata
    }

    fn read_meta(&mut self, meta: Node<'a>) {
        let [content, keys @ ..] =
            meta.attributes(["content", "name", "property", "http-equiv", "itemprop"]);
        for key in keys.iter().flatten() {
            self.insert(key, content.clone());
        }
    }

    fn read_link(&mut self, link: Node<'a>) {
        let [rel, href] = link.attributes(["rel", "href"]);
        if rel.is_some_and(|rel| has_token(&rel, "canonical")) {
            self.canonical = href;
        }
    }

    fn read_json_ld(&mut self, script: Node) {
        for child in script.children() {
            self.json_ld.add(child.text());
        }
    }

    /// Reads an element's `itemtype`, and its `itemprop` if that is a date.
    fn read_microdata(&mut self, element: Node<'a>) {
        let [item_type, property, datetime, content] =
            element.attributes(["itemtype", "itemprop", "datetime", "content"]);
        if let Some(url) = item_type
            && let Some(name) = url.rsplit('/').next()
        {
            self.item_types.push(name.into());
        }
        if let Some(property) = property
            && property.starts_with("date")
        {
            self.insert(&property, datetime.or(content));
        }
    }

    /// Stores a value, unless it is blank or its key has one.
    fn insert(&mut self, key: &str, value: AttributeValue<'a>) {
        if let Some(value) = value
            && !value.trim().is_empty()
        {
            let key = key.trim().to_ascii_lowercase();
            self.values.entry(key).or_insert(value);
        }
    }

    /// Returns the value of the first of `keys` that has one.
    pub fn first_of(&self, keys: &[&str]) -> Option<String> {
        let value = keys.iter().find_map(|&key| self.values.get(key))?;
        Some(value.trim().into())
    }

    pub fn page_info(&self) -> PageInfo {
        PageInfo {
            page_type: self.page_type(),
            title: self
                .first_of(&["og:title"])
                .unwrap_or_else(|| self.title.unwrap_or_default().into()),
            description: self.description().unwrap_or_default(),
            own_url: self
                .canonical
                .as_deref()
                .map(String::from)
                .or_else(|| self.first_of(&["og:url"]))
                .unwrap_or_default(),
        }
    }

    fn page_type(&self) -> PageType {
        let is_discussion = |name| matches!(name, "DiscussionForumPosting" | "QAPage");
        let is_listing = |name| matches!(name, "CollectionPage" | "SearchResultsPage");
        if self.schema_types().any(is_discussion) {
            PageType::Discussion
        } else if self.json_ld.types().any(is_listing) {
            PageType::Listing
        } else if self.declares_article() {
            PageType::Article
        } else if self.declares_product() {
            PageType::Product
        } else {
            PageType::Other
        }
    }

    fn declares_product(&self) -> bool {
        self.first_of(&["og:type"])
            .is_some_and(|og_type| og_type == "product")
            || self
                .json_ld
                .types()
                .any(|name| matches!(name, "Product" | "ProductGroup"))
    }

    fn declares_article(&self) -> bool {
        let has_article_type = self
            .first_of(&["og:type"])
            .is_some_and(|og_type| og_type.eq_ignore_ascii_case("article"));
        if has_article_type || self.values.contains_key("article:published_time") {
            return true;
        }
        let articles = self.schema_types().filter(|name| is_article_type(name));
        (1..=MAX_DESCRIBED_ARTICLES).contains(&articles.count())
    }

    /// Returns the schema.org types in the JSON-LD and the microdata.
    pub fn schema_types(&self) -> impl Iterator<Item = &str> {
        let microdata = self.item_types.iter().map(String::as_str);
        self.json_ld.types().chain(microdata)
    }

    /// Writes the fields to `out`, and the directive that reserves text and data mining (TDM)
    /// rights.
    pub fn write_to(&self, page: &Page, base: &BaseUrl, out: &mut Output) {
        let published = self.date("datePublished", PUBLISHED_KEYS);
        let modified = self.date("dateModified", MODIFIED_KEYS);
        set_text_field(out, "language", self.language(page));
        set_text_field(out, "description", self.description());
        set_text_field(out, "author", self.author());
        set_text_field(out, "published", published);
        set_text_field(out, "modified", modified);
        set_url_field(out, "canonical", self.canonical.as_deref(), base);
        set_url_field(out, "tdm_policy", self.tdm_policy(page).as_deref(), base);
        if let Some(json) = self.json_ld.to_json() {
            out.set_field_json("json_ld", &json);
        }
        if let Some(notice) = self.json_ld.truncation_notice() {
            out.set_field("incomplete", notice);
        }
        if self.reserves_tdm_rights(page) {
            out.add_directive("tdm-reservation");
        }
    }

    /// Returns the first language that the page or its headers name, as a tag such as `en-GB`.
    fn language(&self, page: &Page) -> Option<String> {
        let tags = match self.html_language.as_deref() {
            Some(tag) if !tag.trim().is_empty() => tag.into(),
            _ => self
                .first_of(&["content-language"])
                .or_else(|| first_header(page, "content-language"))
                .or_else(|| self.first_of(&["og:locale", "dc.language"]))?,
        };
        let first_tag = tags.split(',').next()?;
        Some(first_tag.replace('_', "-"))
    }

    fn description(&self) -> Option<String> {
        self.first_of(DESCRIPTION_KEYS)
            .or_else(|| self.json_ld_text("description"))
    }

    fn author(&self) -> Option<String> {
        if let Some(names) = self.json_ld.authors() {
            return Some(decode_text(&names).into());
        }
        // Some of these may hold the URL of a profile instead of a name.
        AUTHOR_KEYS
            .iter()
            .filter_map(|&key| self.first_of(&[key]))
            .find(|name| !name.starts_with("http"))
    }

    fn date(&self, json_ld_property: &str, keys: &[&str]) -> Option<String> {
        self.json_ld_text(json_ld_property)
            .or_else(|| self.first_of(keys))
    }

    /// Returns a JSON-LD property that is a string. Character references are decoded, because
    /// publishers often escape JSON-LD as if it were HTML.
    fn json_ld_text(&self, property: &str) -> Option<String> {
        let text = self.json_ld.property(property)?.as_str()?;
        Some(decode_text(text).into())
    }

    fn tdm_policy(&self, page: &Page) -> Option<String> {
        self.first_of(&["tdm-policy"])
            .or_else(|| first_header(page, "tdm-policy"))
    }

    /// Whether a header or a `<meta>` reserves the rights. If the two disagree, the cautious
    /// reading is that they are reserved.
    fn reserves_tdm_rights(&self, page: &Page) -> bool {
        let headers = page.header("tdm-reservation");
        let meta = self.first_of(&["tdm-reservation"]);
        headers.iter().chain(&meta).any(|value| value.trim() == "1")
    }
}

fn is_json_ld(script: Node) -> bool {
    script
        .attribute("type")
        .is_some_and(|mime| mime.trim().eq_ignore_ascii_case("application/ld+json"))
}

fn is_article_type(name: &str) -> bool {
    (name.ends_with("Article") && name != "TechArticle") || name.ends_with("BlogPosting")
}

fn first_header(page: &Page, name: &str) -> Option<String> {
    page.header(name).into_iter().next()
}

/// Sets a field to `text`, truncated and on one line, unless it is absent or blank.
fn set_text_field(out: &mut Output, name: &str, text: Option<String>) {
    let Some(text) = text else { return };
    let words: Vec<_> = truncate(&text, MAX_FIELD_BYTES)
        .split_whitespace()
        .collect();
    if !words.is_empty() {
        out.set_field(name, words.join(" "));
    }
}

/// Sets a field to the absolute form of `href`, unless it is absent, unsafe or too long.
pub fn set_url_field(out: &mut Output, name: &str, href: Option<&str>, base: &BaseUrl) {
    if let Some(href) = href
        && let Some(url) = base.resolve(href)
        && url.len() <= MAX_FIELD_BYTES
    {
        out.set_field(name, url);
    }
}
