//! Decides whether a page needs a browser. In `auto` mode only an *app shell* does: HTML with next
//! to no content, which its scripts fill in.

use crawlhost_model::link::LinkKind;
use crawlhost_model::page::{ContentSize, RenderCandidate};
use crawlhost_plugin::Output;

use super::parse::ParseResult;
use super::render_rules::RenderMode;

/// A page that has a script, less text than this and fewer links is an app shell.
const BARE_PAGE: ContentSize = ContentSize {
    text: 200,
    links: 3,
};
/// A page with a menu and a footer around an empty mount point is an app shell too, up to this many
/// bytes of text.
const MAX_APP_SHELL_TEXT: usize = 2000;
/// The IDs of the elements in which common frameworks mount an app.
const MOUNT_IDS: [&str; 5] = ["root", "app", "__next", "__nuxt", "svelte"];

/// Measures a page's text, and counts its links other than assets.
pub fn content_size(output: &Output) -> ContentSize {
    let links = output
        .links
        .iter()
        .filter(|(kind, _)| *kind != LinkKind::Asset)
        .count();
    ContentSize {
        text: output.words().len(),
        links,
    }
}

/// Returns the page as the browser needs it, if it should be rendered.
pub fn candidate(result: &ParseResult, mode: RenderMode) -> Option<RenderCandidate> {
    let page = &result.page;
    let output = &result.handled.output;
    let is_html = matches!(page.mime.as_str(), "text/html" | "application/xhtml+xml");
    let is_renderable = is_html && page.status == 200 && result.incomplete.is_none();
    if mode == RenderMode::Off || !is_renderable {
        return None;
    }
    let unrendered_size = content_size(output);
    let is_forced = mode == RenderMode::Always;
    let redirects = output
        .links
        .iter()
        .any(|(kind, _)| *kind == LinkKind::Redirect);
    if !is_forced && (redirects || !looks_like_app_shell(&page.body, unrendered_size)) {
        return None;
    }
    Some(RenderCandidate {
        body: page.body.clone(),
        content_type: format!("{}; charset={}", page.mime, page.encoding().name()),
        plain: unrendered_size,
        is_forced,
        may_be_short: may_be_short(&page.body),
    })
}

fn looks_like_app_shell(html: &[u8], size: ContentSize) -> bool {
    if size.text >= MAX_APP_SHELL_TEXT {
        return false;
    }
    let is_bare = size.text < BARE_PAGE.text && size.links < BARE_PAGE.links;
    (is_bare || has_empty_mount(html)) && (contains(html, "<script") || contains(html, "<SCRIPT"))
}

/// Returns whether a page may be complete, and just short: it has a `<main>` with a heading, and no
/// empty mount point.
fn may_be_short(html: &[u8]) -> bool {
    let main = after_each(html, "<main").next();
    main.is_some_and(|main| contains(main, "<h1")) && !has_empty_mount(html)
}

fn has_empty_mount(html: &[u8]) -> bool {
    after_each(html, " id=").any(is_id_of_empty_mount)
        || after_each(html, "<app-root").any(is_empty_element)
}

/// Checks the HTML that follows an `id=`.
fn is_id_of_empty_mount(html: &[u8]) -> bool {
    let unquoted = html
        .strip_prefix(b"\"")
        .or(html.strip_prefix(b"'"))
        .unwrap_or(html);
    let after_id = MOUNT_IDS
        .iter()
        .find_map(|id| unquoted.strip_prefix(id.as_bytes()));
    let Some(after_id) = after_id else {
        return false;
    };
    let is_whole_id = after_id.first().is_some_and(|next| b"\"' >".contains(next));
    is_whole_id && is_empty_element(after_id)
}

/// Returns whether an end tag directly follows the start tag that `html` begins inside of.
fn is_empty_element(html: &[u8]) -> bool {
    let tag_end = html.iter().take(256).position(|byte| *byte == b'>');
    tag_end.is_some_and(|end| html[end + 1..].trim_ascii_start().starts_with(b"</"))
}

/// Returns the rest of `html` after each occurrence of `needle`.
fn after_each<'a>(html: &'a [u8], needle: &'static str) -> impl Iterator<Item = &'a [u8]> {
    memchr::memmem::find_iter(html, needle).map(move |start| &html[start + needle.len()..])
}

fn contains(html: &[u8], needle: &'static str) -> bool {
    after_each(html, needle).next().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_app_shell_has_a_script_and_is_bare_or_has_an_empty_mount() {
        for (html, text, links, expected) in [
            ("<script src=a.js></script>", 0, 0, true),
            ("<p>No script", 9, 0, false),
            ("<script></script>", 40, 12, false),
            ("<div id=\"root\" class=x>\n</div><script>", 900, 40, true),
            ("<div id=app></div><script>", 900, 40, true),
            ("<app-root></app-root><script>", 900, 40, true),
            (
                "<div id=\"root\"><h1>From the server</h1></div><script>",
                900,
                40,
                false,
            ),
            ("<a id=\"apple\"></a><script>", 900, 40, false),
            ("<div id=app></div><script>", 9000, 40, false),
        ] {
            assert_eq!(
                looks_like_app_shell(html.as_bytes(), ContentSize { text, links }),
                expected,
                "{html}"
            );
        }
    }

    #[test]
    fn a_page_with_a_headed_main_part_and_no_mount_may_just_be_short() {
        assert!(may_be_short(
            b"<main><h1>mod.rs</h1><pre>pub mod a;</pre></main>"
        ));
        assert!(!may_be_short(
            b"<main><h1>Shop</h1><div id=app></div></main>"
        ));
        assert!(!may_be_short(b"<h1>Shop</h1><main></main>"));
    }
}
