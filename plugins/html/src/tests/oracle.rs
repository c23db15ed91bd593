//! Compares the scan with the tree that html5ever builds.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crawlhost_sdk::Kind;
use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, ns, parse_document};
use markup5ever_rcdom::{Node, NodeData, RcDom};

use crate::scan::scripts::{self, ScriptType};

#[derive(Default)]
struct Summary {
    links: BTreeSet<String>,
    /// From every handler and script, whereas the scan reads only those that its search points to.
    scripted: BTreeSet<String>,
    base: Option<String>,
    title: Option<String>,
    text: String,
}

fn by_html5ever(html: &str) -> Summary {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let dom = parse_document(RcDom::default(), options).one(html);
    let mut summary = Summary::default();
    let mut pending = vec![(dom.document.clone(), true)];
    while let Some((node, mut visible)) = pending.pop() {
        match &node.data {
            NodeData::Text { contents } if visible => summary.text.push_str(&contents.borrow()),
            NodeData::Element { name, attrs, .. } => {
                let get = |key: &str| {
                    attrs
                        .borrow()
                        .iter()
                        .find(|it| &*it.name.local == key)
                        .map(|it| it.value.to_string())
                };
                let has_rel =
                    |token| crate::microsyntax::has_token(&get("rel").unwrap_or_default(), token);
                let is_html = name.ns == ns!(html);
                let is_feed = get("type")
                    .is_some_and(|mime| mime.ends_with("+xml") && !mime.contains("html"));
                let is_translation = has_rel("alternate") && get("hreflang").is_some() && !is_feed;
                let mut add_scripted = |url, _| {
                    summary.scripted.insert(url);
                };
                for attribute in attrs.borrow().iter().filter(|it| it.name.ns == ns!()) {
                    let key = attribute.name.local.as_bytes();
                    if scripts::may_contain_code(key) {
                        scripts::attribute_navigations(key, &attribute.value, &mut add_scripted);
                    }
                }
                let is_inline_script = is_html && &*name.local == "script" && get("src").is_none();
                if is_inline_script && ScriptType::parse(&get("type").unwrap_or_default()).is_code()
                {
                    crawlhost_js_urls::navigations(&first_text(&node), add_scripted);
                }
                match (is_html, &*name.local) {
                    (_, "a") if name.ns != ns!(mathml) => summary.links.extend(get("href")),
                    (true, "area") => summary.links.extend(get("href")),
                    (true, "frame" | "iframe") => summary.links.extend(get("src")),
                    (true, "link")
                        if ["next", "prev", "previous"].into_iter().any(has_rel)
                            || is_translation =>
                    {
                        summary.links.extend(get("href"));
                    }
                    (true, "base") => summary.base = summary.base.or(get("href")),
                    (true, "title") if summary.title.is_none() => {
                        summary.title = Some(first_text(&node))
                    }
                    _ => {}
                }
                visible &= !matches!(
                    (is_html, &*name.local),
                    (_, "script" | "style" | "title")
                        | (true, "iframe" | "noembed" | "noframes")
                        | (false, "desc" | "metadata" | "annotation" | "annotation-xml")
                );
            }
            _ => {}
        }
        pending.extend(
            node.children
                .borrow()
                .iter()
                .rev()
                .map(|child| (child.clone(), visible)),
        );
    }
    summary
}

fn first_text(node: &Node) -> String {
    match node.children.borrow().first().map(|child| &child.data) {
        Some(NodeData::Text { contents }) => contents.borrow().to_string(),
        _ => String::new(),
    }
}

/// Leaves out what the scan treats as layout: spaces, controls, soft hyphens and what a NUL
/// becomes.
fn letters(text: &str) -> Vec<char> {
    text.chars()
        .filter(|it| !matches!(it, '\0'..=' ' | '\u{a0}' | '\u{ad}' | '\u{fffd}'))
        .collect()
}

fn resources<'a>(hrefs: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
    let resource = |href: &str| {
        href.split('#')
            .next()
            .unwrap()
            .trim_matches(|it| it <= ' ')
            .replace(['\r', '\n'], "")
    };
    let inline = |href: &str| {
        ["data:", "javascript:", "about:", "blob:"]
            .iter()
            .any(|it| href.to_lowercase().starts_with(it))
    };
    hrefs
        .into_iter()
        .map(resource)
        .filter(|href| !href.is_empty() && href.len() <= 8_192 && !inline(href))
        .collect()
}

/// How the two differ on a page, if they do.
pub fn difference(html: &str) -> Option<String> {
    let (ours, theirs) = (super::handle(html), by_html5ever(html));
    let scripted = resources(theirs.scripted.iter().map(String::as_str));
    let by_redirect = &resources(ours.hrefs(Kind::Redirect)) & &scripted;
    let our_links = &resources(ours.hrefs(Kind::Page)) | &by_redirect;
    let their_links = &resources(theirs.links.iter().map(String::as_str)) | &scripted;
    let (mut our_text, mut their_text) = (letters(&ours.words), letters(&theirs.text));
    if html.to_ascii_lowercase().contains("<table") {
        // The tree builder moves stray text out of a table, to before it.
        our_text.sort_unstable();
        their_text.sort_unstable();
    }
    let their_title = letters(theirs.title.as_deref().unwrap_or_default());
    if our_links != their_links {
        Some(format!(
            "links {:?}",
            our_links
                .symmetric_difference(&their_links)
                .collect::<Vec<_>>()
        ))
    } else if ours.base != theirs.base {
        Some(format!("base {:?}, not {:?}", ours.base, theirs.base))
    } else if letters(&ours.title) != their_title {
        Some(format!("title {:?}, not {:?}", ours.title, theirs.title))
    } else if our_text != their_text {
        let at = our_text
            .iter()
            .zip(&their_text)
            .take_while(|(ours, theirs)| ours == theirs)
            .count();
        let from = |text: &[char]| text[at..].iter().take(40).collect::<String>();
        Some(format!(
            "text {:?}, not {:?}",
            from(&our_text),
            from(&their_text)
        ))
    } else {
        None
    }
}

#[test]
#[ignore = "needs a folder of .html files, named by HTML_CORPUS; the default is Rust's docs (rustup component add rust-docs)"]
fn real_pages_agree_with_html5ever() {
    let corpus = env::var_os("HTML_CORPUS")
        .map(PathBuf::from)
        .unwrap_or_else(|| {
            let sysroot = Command::new("rustc")
                .args(["--print", "sysroot"])
                .output()
                .unwrap()
                .stdout;
            PathBuf::from(String::from_utf8(sysroot).unwrap().trim()).join("share/doc/rust/html")
        });
    let (mut pending, mut pages, mut differences) = (vec![corpus.clone()], 0, Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if path
            .extension()
            .is_some_and(|extension| extension == "html")
        {
            pages += 1;
            let difference = difference(&String::from_utf8_lossy(&fs::read(&path).unwrap()));
            differences
                .extend(difference.map(|difference| format!("{}: {difference}", path.display())));
        }
    }
    assert!(pages > 0, "no .html files in {}", corpus.display());
    assert!(
        differences.is_empty(),
        "{} of {pages} pages differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
    println!("{pages} pages agree");
}
