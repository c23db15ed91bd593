//! Compares the scan with the tree that html5ever builds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crawlhost_sdk::Kind;
use crawlhost_sdk::testing::Found;
use html5ever::tendril::TendrilSink;
use html5ever::{Attribute, ParseOpts, QualName, ns, parse_document};
use markup5ever_rcdom::{Node, NodeData, RcDom};

use super::support::handle;
use crate::microsyntax::has_token;
use crate::scan::scripts::{self, ScriptType};

/// What the scan should find in a page, according to html5ever.
#[derive(Default)]
struct Expected {
    links: BTreeSet<String>,
    /// The URLs in every event handler and script. The scan reads only those that have a hint.
    script_links: BTreeSet<String>,
    base: Option<String>,
    title: Option<String>,
    text: String,
}

impl Expected {
    fn of(html: &str) -> Self {
        let mut options = ParseOpts::default();
        options.tree_builder.scripting_enabled = false;
        let dom = parse_document(RcDom::default(), options).one(html);

        let mut expected = Self::default();
        // The nodes still to visit, each with whether its text is visible.
        let mut stack = vec![(dom.document.clone(), true)];
        while let Some((node, mut is_visible)) = stack.pop() {
            match &node.data {
                NodeData::Text { contents } if is_visible => {
                    expected.text.push_str(&contents.borrow());
                }
                NodeData::Element { name, attrs, .. } => {
                    let element = Element {
                        node: &node,
                        name,
                        attributes: &attrs.borrow(),
                    };
                    expected.add_script_links(&element);
                    expected.add_element(&element);
                    is_visible &= !element.hides_text();
                }
                _ => {}
            }
            for child in node.children.borrow().iter().rev() {
                stack.push((child.clone(), is_visible));
            }
        }
        expected
    }

    fn add_script_links(&mut self, element: &Element) {
        let mut add = |url, _| {
            self.script_links.insert(url);
        };
        for attribute in element.attributes {
            let name = attribute.name.local.as_bytes();
            if attribute.name.ns == ns!() && scripts::may_contain_code(name) {
                scripts::attribute_navigations(name, &attribute.value, &mut add);
            }
        }
        if element.is_inline_code() {
            crawlhost_js_urls::navigations(&element.first_text(), add);
        }
    }

    fn add_element(&mut self, element: &Element) {
        match &*element.name.local {
            "a" if element.name.ns != ns!(mathml) => self.links.extend(element.get("href")),
            _ if !element.is_html() => {}
            "area" => self.links.extend(element.get("href")),
            "frame" | "iframe" => self.links.extend(element.get("src")),
            "link" if element.links_to_page() => self.links.extend(element.get("href")),
            "base" if self.base.is_none() => self.base = element.get("href"),
            "title" if self.title.is_none() => self.title = Some(element.first_text()),
            _ => {}
        }
    }
}

/// An element of html5ever's tree.
struct Element<'a> {
    node: &'a Node,
    name: &'a QualName,
    attributes: &'a [Attribute],
}

impl Element<'_> {
    fn is_html(&self) -> bool {
        self.name.ns == ns!(html)
    }

    fn get(&self, name: &str) -> Option<String> {
        self.attributes
            .iter()
            .find(|attribute| &*attribute.name.local == name)
            .map(|attribute| attribute.value.to_string())
    }

    fn first_text(&self) -> String {
        match self.node.children.borrow().first().map(|child| &child.data) {
            Some(NodeData::Text { contents }) => contents.borrow().to_string(),
            _ => String::new(),
        }
    }

    /// Whether it is a `<script>` whose own text a browser runs.
    fn is_inline_code(&self) -> bool {
        self.is_html()
            && &*self.name.local == "script"
            && self.get("src").is_none()
            && ScriptType::parse(&self.get("type").unwrap_or_default()).is_code()
    }

    /// Whether a `<link>` leads to the next page, the previous one or a translation.
    fn links_to_page(&self) -> bool {
        let rel = self.get("rel").unwrap_or_default();
        let has_rel = |token| has_token(&rel, token);
        let is_feed = self
            .get("type")
            .is_some_and(|mime| mime.ends_with("+xml") && !mime.contains("html"));
        let is_translation = has_rel("alternate") && self.get("hreflang").is_some() && !is_feed;
        has_rel("next") || has_rel("prev") || has_rel("previous") || is_translation
    }

    fn hides_text(&self) -> bool {
        match &*self.name.local {
            "script" | "style" | "title" => true,
            "iframe" | "noembed" | "noframes" => self.is_html(),
            "desc" | "metadata" | "annotation" | "annotation-xml" => !self.is_html(),
            _ => false,
        }
    }
}

/// Describes the first way in which the scan and html5ever differ on a page, if they do.
pub fn difference(html: &str) -> Option<String> {
    let found = handle(html);
    let expected = Expected::of(html);
    if let Some(difference) = link_difference(&found, &expected) {
        return Some(difference);
    }
    if found.base != expected.base {
        return Some(format!("base {:?}, not {:?}", found.base, expected.base));
    }
    if letters(&found.title) != letters(expected.title.as_deref().unwrap_or_default()) {
        return Some(format!("title {:?}, not {:?}", found.title, expected.title));
    }
    text_difference(html, &found, &expected)
}

fn link_difference(found: &Found, expected: &Expected) -> Option<String> {
    let script_links = normalise(expected.script_links.iter().map(String::as_str));
    let mut expected_links = normalise(expected.links.iter().map(String::as_str));
    expected_links.extend(script_links.iter().cloned());

    // The scan reports a script's link as a redirect if the page does nothing else.
    let redirects = normalise(found.hrefs(Kind::Redirect));
    let mut found_links = normalise(found.hrefs(Kind::Page));
    found_links.extend(redirects.intersection(&script_links).cloned());

    let differing: Vec<_> = found_links.symmetric_difference(&expected_links).collect();
    (!differing.is_empty()).then(|| format!("links {differing:?}"))
}

fn text_difference(html: &str, found: &Found, expected: &Expected) -> Option<String> {
    let mut found_text = letters(&found.words);
    let mut expected_text = letters(&expected.text);
    if html.to_ascii_lowercase().contains("<table") {
        // The tree builder moves stray text out of a table, to before it.
        found_text.sort_unstable();
        expected_text.sort_unstable();
    }
    if found_text == expected_text {
        return None;
    }
    let common_prefix = found_text
        .iter()
        .zip(&expected_text)
        .take_while(|(found, expected)| found == expected)
        .count();
    let excerpt = |text: &[char]| text[common_prefix..].iter().take(40).collect::<String>();
    Some(format!(
        "text {:?}, not {:?}",
        excerpt(&found_text),
        excerpt(&expected_text)
    ))
}

/// Returns the characters of a text, without those that the scan treats as layout: spaces,
/// controls, soft hyphens and what a NUL becomes.
fn letters(text: &str) -> Vec<char> {
    text.chars()
        .filter(|character| !matches!(character, '\0'..=' ' | '\u{a0}' | '\u{ad}' | '\u{fffd}'))
        .collect()
}

/// Trims hrefs and removes their fragments, and drops those that the scan does not report.
fn normalise<'a>(hrefs: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
    let mut normalised = BTreeSet::new();
    for href in hrefs {
        let without_fragment = href.split('#').next().unwrap();
        let href = without_fragment
            .trim_matches(|character| character <= ' ')
            .replace(['\r', '\n'], "");
        let is_inline = ["data:", "javascript:", "about:", "blob:"]
            .iter()
            .any(|scheme| href.to_lowercase().starts_with(scheme));
        if !href.is_empty() && href.len() <= 8_192 && !is_inline {
            normalised.insert(href);
        }
    }
    normalised
}

/// Returns the folder that `HTML_CORPUS` names, or else that of Rust's documentation.
fn corpus_folder() -> PathBuf {
    if let Some(folder) = env::var_os("HTML_CORPUS") {
        return folder.into();
    }
    let output = Command::new("rustc")
        .args(["--print", "sysroot"])
        .output()
        .unwrap();
    let sysroot = String::from_utf8(output.stdout).unwrap();
    Path::new(sysroot.trim()).join("share/doc/rust/html")
}

/// Returns the `.html` files in a folder and all folders below it.
fn html_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            for entry in fs::read_dir(path).unwrap() {
                pending.push(entry.unwrap().path());
            }
        } else if path
            .extension()
            .is_some_and(|extension| extension == "html")
        {
            files.push(path);
        }
    }
    files
}

#[test]
#[ignore = "needs a folder of .html files, named by HTML_CORPUS; the default is Rust's docs (rustup component add rust-docs)"]
fn real_pages_agree_with_html5ever() {
    let corpus = corpus_folder();
    let files = html_files(&corpus);
    let pages = files.len();
    assert!(pages > 0, "no .html files in {}", corpus.display());

    let mut differences = Vec::new();
    for path in files {
        let bytes = fs::read(&path).unwrap();
        if let Some(difference) = difference(&String::from_utf8_lossy(&bytes)) {
            differences.push(format!("{}: {difference}", path.display()));
        }
    }
    assert!(
        differences.is_empty(),
        "{} of {pages} pages differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
    println!("{pages} pages agree");
}
