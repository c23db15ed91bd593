//! Reads code: its text as it is laid out, and its language.

use super::cloudflare;
use crate::content::node_set::NodeSet;
use crate::microsyntax::style_value;
use crate::tree::Node;

/// The prefixes with which a class names a language. The first that matches counts.
const LANGUAGE_PREFIXES: [&str; 7] = [
    "language-",
    "lang-",
    "mw-highlight-lang-",
    "highlight-source-",
    "highlight-",
    "src-",
    "brush:",
];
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
    if let Some(text) = cloudflare::restored(node) {
        return code.push_str(&text);
    }
    code.push_str(node.text());
    let is_struck = matches!(node.name(), "del" | "s")
        && node
            .descendants()
            .any(|inner| !inner.text().trim().is_empty());
    match node.name() {
        "sup" => code.push('^'),
        "sub" => code.push('_'),
        _ if is_struck => code.push_str("~~"),
        "span" => match node.attribute("class").as_deref() {
            Some("line diff remove") => code.push_str("- "),
            Some("line diff add") => code.push_str("+ "),
            _ => {}
        },
        _ => {}
    }
    for child in node.children().filter(|&child| kept.contains(child)) {
        let has_own_lines = child.is_block() || is_listing(node, child) || is_line(child);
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
    if is_struck {
        code.push_str("~~");
    }
}

/// Whether an inline element is a line of code that a style sheet breaks, since no newline follows it.
fn is_line(node: Node) -> bool {
    let is_named = |class: &str| matches!(class, "line" | "code-line" | "token-line" | "cm-line");
    let touches_next = || {
        node.successor()
            .is_some_and(|next| next.name() == node.name())
    };
    !node.is_text()
        && touches_next()
        && node
            .attribute("class")
            .is_some_and(|class| class.split_ascii_whitespace().any(is_named))
}

/// Whether an element has only the number of a line of code, or a column of them.
pub fn is_line_number(node: Node, is_in_code: bool) -> bool {
    let [class, style, href, aria_hidden, number] =
        node.attributes(["class", "style", "href", "aria-hidden", "data-line-number"]);
    let [class, style, href] = [class, style, href].map(Option::unwrap_or_default);
    let is_named = class.split_ascii_whitespace().any(|class| {
        let endings = [
            "lineno",
            "linenos",
            "linenumber",
            "line-number",
            "line-numbers",
            "ln-numbers",
            "gutter",
            "blob-num",
        ];
        (endings.iter().any(|ending| class.ends_with(ending))
            && !class.starts_with("no-")
            && !matches!(node.name(), "pre" | "code"))
            || matches!(class, "ln" | "lnt" | "lineno" | "crayon-nums")
    });
    let cannot_be_copied = || {
        href.starts_with('#')
            || aria_hidden.is_some()
            || number.is_some()
            || class.contains("select-none")
            || ["user-select", "-webkit-user-select"]
                .iter()
                .any(|name| style_value(&style, name) == Some("none"))
    };
    let is_number = |text: &str| {
        text.chars().all(|character| {
            character.is_ascii_digit() || character.is_whitespace() || ".:|".contains(character)
        })
    };
    (is_named || (is_in_code && cannot_be_copied()))
        && node
            .descendants()
            .all(|inner| is_number(inner.text()) && inner.name() != "img")
        && (is_named
            || node
                .descendants()
                .any(|inner| !inner.text().trim().is_empty()))
}

/// Whether a `<code>` is laid out as a `<pre>` would be.
pub fn is_preformatted(code: Node) -> bool {
    let style = code.attribute("style").unwrap_or_default();
    style_value(&style, "white-space").is_some_and(|value| value.starts_with("pre"))
        && code.descendants().any(|node| node.text().contains('\n'))
}

/// Returns the code in a table that has a row for each line, and its number in a cell of its own.
pub fn table_of_lines(table: Node, kept: &NodeSet) -> Option<String> {
    let mut lines = Vec::new();
    for row in table.descendants().filter(|node| node.name() == "tr") {
        let mut cells = row.children().filter(|cell| !cell.is_text());
        let (number, code) = (cells.next()?, cells.next()?);
        let has_blocks = code
            .descendants()
            .any(|inner| matches!(inner.name(), "table" | "pre"));
        if cells.next().is_some() || has_blocks || !is_line_number(number, false) {
            return None;
        }
        lines.push(text(code, kept).trim_end().to_owned());
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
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
            .filter(|name| !name.is_empty())
    });
    prefixed.or_else(|| {
        classes
            .split_ascii_whitespace()
            .map(|class| class.trim_end_matches(';'))
            .find(|class| LANGUAGES.contains(class))
    })
}
