//! Reads code: its text as laid out, and its language.

use super::survey::Kept;
use crate::tree::Node;

/// Classes that name a language without a prefix.
const LANGUAGES: &str = "bash c cpp csharp css go haskell html java javascript js json php python ruby rust sh shell sql toml xml yaml";

pub fn text(node: Node, kept: &Kept) -> String {
    let mut code = String::new();
    append(node, kept, &mut code);
    let code = code
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ");
    code.replace(
        |character| character < ' ' && !matches!(character, '\n' | '\t'),
        "",
    )
}

fn append(node: Node, kept: &Kept, code: &mut String) {
    code.push_str(node.text());
    for child in node.children().filter(|&child| kept.has(child)) {
        // Pages that offer an example in two forms put both in one `pre`.
        let is_listing = node.name() == "pre"
            && child.name() == "code"
            && child
                .get("class")
                .is_some_and(|it| it.contains("language-"));
        let is_line = |code: &str| {
            (child.is_block() || is_listing) && !code.is_empty() && !code.ends_with('\n')
        };
        if child.name() == "br" || is_line(code) {
            code.push('\n');
        }
        append(child, kept, code);
        if is_line(code) {
            code.push('\n');
        }
    }
}

/// Highlighters put it on the `pre`, on the `code` in it, or on a wrapper.
pub fn language(pre: Node) -> Option<String> {
    let inner = pre.children().find(|child| child.name() == "code");
    // A wrapper of several things is no block's own, and would be read once for each.
    let wrappers = pre
        .ancestors()
        .take(2)
        .take_while(|outer| outer.children().nth(6).is_none());
    inner
        .into_iter()
        .chain([pre])
        .chain(wrappers)
        .find_map(|node| {
            let [class, short, long] = node.attributes(["class", "data-lang", "data-language"]);
            let classes = || {
                class
                    .as_deref()
                    .unwrap_or_default()
                    .split_ascii_whitespace()
            };
            let prefixes = ["language-", "lang-", "highlight-source-", "highlight-"];
            let prefixed = classes().find_map(|class| {
                prefixes
                    .iter()
                    .find_map(|prefix| class.strip_prefix(prefix))
            });
            let bare = || classes().find(|class| LANGUAGES.split(' ').any(|known| known == *class));
            let name = short
                .as_deref()
                .or(long.as_deref())
                .or(prefixed)
                .or_else(bare)?;
            let name = name
                .split(|it: char| !it.is_ascii_alphanumeric() && !"+#-_".contains(it))
                .next()?;
            (!matches!(name, "" | "default" | "none") && name.len() <= 32)
                .then(|| name.to_ascii_lowercase())
        })
}
