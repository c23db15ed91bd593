//! Which pages go to the browser.

use std::collections::BTreeMap;
use std::sync::Arc;

use crawlhost_model::link::{Link, LinkKind, with_parents};
use crawlhost_model::page::{ContentSize, RenderCandidate};
use crawlhost_plugin::Output;
use serde::{Deserialize, Serialize};

use super::ParseResult;

/// With less text than this, and fewer links, a page that has a script is a shell.
const BARE: ContentSize = ContentSize {
    text: 200,
    links: 3,
};
/// So is one with a menu and a footer around an empty place for an app, up to this much text.
const FRAMED_TEXT: usize = 2000;
const MOUNTS: [&str; 5] = ["root", "app", "__next", "__nuxt", "svelte"];

// Each renders all that the one before it does.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, PartialOrd, clap::ValueEnum, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum RenderMode {
    #[default]
    Off,
    /// Pages that look like an empty shell, on hosts where that adds text or links
    Auto,
    /// Every HTML page
    Always,
}

#[derive(Clone, Default)]
pub struct RenderRules {
    pub general: RenderMode,
    /// By host or domain.
    pub own: Arc<BTreeMap<String, RenderMode>>,
}

impl RenderRules {
    pub fn need_a_browser(&self) -> bool {
        self.own
            .values()
            .chain([&self.general])
            .any(|render| *render != RenderMode::Off)
    }

    pub fn of(&self, link: &Link) -> RenderMode {
        if !link.kind.is_page() || !self.need_a_browser() {
            return RenderMode::Off;
        }
        self.on(link.parts().host)
    }

    fn on(&self, host: &str) -> RenderMode {
        *with_parents(host)
            .find_map(|name| self.own.get(name))
            .unwrap_or(&self.general)
    }

    /// Whether some page that `earlier` left plain might be rendered now.
    pub fn reach_beyond(&self, earlier: &Self) -> bool {
        let mut hosts = self.own.keys().chain(earlier.own.keys());
        self.general > earlier.general || hosts.any(|host| self.on(host) > earlier.on(host))
    }
}

pub(super) fn content_size(output: &Output) -> ContentSize {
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
pub(super) fn candidate(reading: &ParseResult, render: RenderMode) -> Option<RenderCandidate> {
    let page = &reading.page;
    let output = &reading.handled.output;
    let is_html = matches!(page.mime.as_str(), "text/html" | "application/xhtml+xml");
    if render == RenderMode::Off || !is_html || page.status != 200 || reading.incomplete.is_some() {
        return None;
    }
    let plain = content_size(output);
    let is_forced = render == RenderMode::Always;
    let only_redirects = output
        .links
        .iter()
        .any(|(kind, _)| *kind == LinkKind::Redirect);
    if !is_forced && (only_redirects || !looks_empty(&page.body, plain)) {
        return None;
    }
    let content_type = format!("{}; charset={}", page.mime, page.encoding().name());
    Some(RenderCandidate {
        body: page.body.clone(),
        content_type,
        plain,
        is_forced,
        may_be_short: may_be_short(&page.body),
    })
}

fn looks_empty(html: &[u8], plain: ContentSize) -> bool {
    let is_bare = plain.text < BARE.text && plain.links < BARE.links;
    plain.text < FRAMED_TEXT
        && (is_bare || has_empty_mount(html))
        && after(html, "<script")
            .chain(after(html, "<SCRIPT"))
            .next()
            .is_some()
}

fn may_be_short(html: &[u8]) -> bool {
    after(html, "<main")
        .next()
        .is_some_and(|main| after(main, "<h1").next().is_some())
        && !has_empty_mount(html)
}

fn has_empty_mount(html: &[u8]) -> bool {
    let is_empty_mount = |id: &[u8]| {
        let id = id
            .strip_prefix(b"\"")
            .or(id.strip_prefix(b"'"))
            .unwrap_or(id);
        let rest = MOUNTS
            .iter()
            .find_map(|name| id.strip_prefix(name.as_bytes()));
        rest.filter(|rest| rest.first().is_some_and(|next| b"\"' >".contains(next)))
            .is_some_and(ends_at_once)
    };
    after(html, " id=").any(is_empty_mount) || after(html, "<app-root").any(ends_at_once)
}

fn after<'a>(html: &'a [u8], mark: &'static str) -> impl Iterator<Item = &'a [u8]> {
    memchr::memmem::find_iter(html, mark).map(move |at| &html[at + mark.len()..])
}

/// For the rest of a start tag.
fn ends_at_once(rest: &[u8]) -> bool {
    let end = rest.iter().take(256).position(|byte| *byte == b'>');
    end.is_some_and(|end| rest[end + 1..].trim_ascii_start().starts_with(b"</"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_has_a_script_and_is_bare_or_has_an_empty_mount() {
        for (html, text, links, is_shell) in [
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
                looks_empty(html.as_bytes(), ContentSize { text, links }),
                is_shell,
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
