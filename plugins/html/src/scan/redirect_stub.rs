//! Tells a *stub*, a page that only redirects its reader by script, from a page that has a purpose
//! of its own or is the shell of an app.
//!
//! The host follows a redirect past `nofollow` and the depth limit, and does not render its page.
//! So in doubt a page is no stub, and its script's target is an ordinary link.

use crate::tag::Tag;

/// The most source that a stub has.
const MAX_SOURCE_BYTES: usize = 16 << 10;
/// The most visible text that a stub has. It leaves room for "This page has moved. If you are not
/// taken there in five seconds, ..." in any language.
const MAX_WORDS_BYTES: usize = 300;
/// Markup and code, in lower case, that show that a page waits for its reader, embeds another page,
/// or builds its own content.
const SIGNS_OF_PURPOSE: &[&str] = &[
    "<button",
    "<form",
    "<frame",
    "<iframe",
    "<input",
    "<select",
    "onclick",
    "'click'",
    "\"click\"",
    ".append",
    "createelement",
    "document.write",
    "fetch(",
    "import(",
    "innerhtml",
    "innertext",
    "insertadjacent",
    "textcontent",
    "xmlhttprequest",
];

/// Whether a page whose visible text is `words` does nothing but redirect.
#[cold]
pub fn is_stub(source: &str, words: &str) -> bool {
    if source.len() > MAX_SOURCE_BYTES || words.len() > MAX_WORDS_BYTES {
        return false;
    }
    let source = source.to_ascii_lowercase();
    !SIGNS_OF_PURPOSE.iter().any(|sign| source.contains(sign)) && !loads_scripts(&source)
}

/// Whether a page has an external script or a module. Code that is not in the page may do anything.
fn loads_scripts(source: &str) -> bool {
    let bytes = source.as_bytes();
    let mut scripts = source
        .match_indices("<script")
        .filter_map(|(at, _)| Tag::read(bytes, at + 1));
    scripts.any(|script| {
        let [src, script_type] = script.value_ranges(bytes, ["src", "type"]);
        src.is_some() || script_type.is_some_and(|range| &source[range] == "module")
    })
}
