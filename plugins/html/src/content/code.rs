//! Reads code: its text as it is laid out, and its language.

use super::node_set::NodeSet;
use crate::tree::Node;

/// The prefixes with which a class names a language. The first that matches counts.
const LANGUAGE_PREFIXES: [&str; 4] = ["language-", "lang-", "highlight-source-", "highlight-"];
/// The classes that name a language without a prefix.
const LANGUAGES: &[&str] = &[
    "bash",
    "c",
    "cpp",
    "csharp",
    "css",
    "go",
    "haskell",
    "html",
    "java",
    "javascript",
    "js",
    "json",
    "php",
    "python",
    "ruby",
    "rust",
    "sh",
    "shell",
    "sql",
    "toml",
    "xml",
    "yaml",
];
const MAX_LANGUAGE_BYTES: usize = 32;
/// How many ancestors of a `<pre>` may name its language.
const MAX_WRAPPERS: usize = 2;
/// The most children that such an ancestor may have. One with more belongs to no single block of
/// code, and would be parsed once for each.
const MAX_WRAPPER_CHILDREN: usize = 6;

/// Returns the text of a node with its whitespace intact. Lines end with `\n`, and there are no
/// other control characters but tabs.
pub fn text(node: Node, kept: &NodeSet) -> String {
    let mut code = String::new();
    append_text(node, kept, &mut code);
    let is_control = |character| character < ' ' && !matches!(character, '\n' | '\t');
    code.replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ")
        .replace(is_control, "")
}

fn append_text(node: Node, kept: &NodeSet, code: &mut String) {
    code.push_str(node.text());
    for child in node.children().filter(|&child| kept.contains(child)) {
        let has_own_lines = child.is_block() || is_listing(node, child);
        if child.name() == "br" {
            code.push('\n');
        } else if has_own_lines {
            end_line(code);
        }
        append_text(child, kept, code);
        if has_own_lines {
            end_line(code);
        }
    }
}

/// Whether `child` is a whole listing. Pages that offer an example in two languages put both in one
/// `<pre>`.
fn is_listing(parent: Node, child: Node) -> bool {
    parent.name() == "pre"
        && child.name() == "code"
        && child
            .attribute("class")
            .is_some_and(|class| class.contains("language-"))
}

fn end_line(code: &mut String) {
    if !code.is_empty() && !code.ends_with('\n') {
        code.push('\n');
    }
}

/// Returns the language of a `<pre>`. Highlighters name it on the `<code>` inside, on the `<pre>`,
/// or on a wrapper.
pub fn language(pre: Node) -> Option<String> {
    let code = pre.children().find(|child| child.name() == "code");
    let mut wrappers = pre
        .ancestors()
        .take(MAX_WRAPPERS)
        .take_while(|wrapper| wrapper.children().nth(MAX_WRAPPER_CHILDREN).is_none());
    code.and_then(declared_language)
        .or_else(|| declared_language(pre))
        .or_else(|| wrappers.find_map(declared_language))
}

/// Returns the language that an element's own attributes name, in lower case.
fn declared_language(node: Node) -> Option<String> {
    let [class, data_lang, data_language] =
        node.attributes(["class", "data-lang", "data-language"]);
    let label = data_lang
        .as_deref()
        .or(data_language.as_deref())
        .or_else(|| language_in_classes(class.as_deref()?))?;
    let is_name_character =
        |character: char| character.is_ascii_alphanumeric() || "+#-_".contains(character);
    let name = label
        .split(|character| !is_name_character(character))
        .next()?;
    if matches!(name, "" | "default" | "none") || name.len() > MAX_LANGUAGE_BYTES {
        return None;
    }
    Some(name.to_ascii_lowercase())
}

fn language_in_classes(classes: &str) -> Option<&str> {
    let prefixed = classes.split_ascii_whitespace().find_map(|class| {
        LANGUAGE_PREFIXES
            .iter()
            .find_map(|prefix| class.strip_prefix(prefix))
    });
    prefixed.or_else(|| {
        classes
            .split_ascii_whitespace()
            .find(|class| LANGUAGES.contains(class))
    })
}
