//! Tells an *app shell*, which is HTML with next to no content that its scripts fill in, from a page
//! that is just short.
//!
//! Every page of every crawl comes here, so one that has content is given up on after a few tags.

mod skeleton;
mod tags;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use memchr::memmem;
use xxhash_rust::xxh3::xxh3_64;

use self::skeleton::{Part, Skeleton};

/// A shell has fewer bytes of text than this where its content should be.
const MAX_CONTENT_TEXT: usize = 200;
/// Nor does it have this much prose anywhere, apart from its menus, header and footer.
const MAX_PROSE: usize = 600;
/// A page with this much text in all is a shell only if its `<main>` shows that.
const MAX_TEXT: usize = 2000;
/// A page with little text and fewer links than this leads nowhere.
const FEW_LINKS: usize = 3;
/// The elements in which common frameworks mount an app, by ID or by name.
const MOUNTS: [&str; 9] = [
    "root",
    "app",
    "app-root",
    "__next",
    "__nuxt",
    "___gatsby",
    "svelte",
    "swagger-ui",
    "q-app",
];
/// Code that has one of these puts something in the page.
const WRITES: [&str; 10] = [
    ".innerHTML",
    ".innerText",
    ".textContent",
    ".append",
    ".insertAdjacent",
    ".replaceChildren",
    ".html(",
    ".mount(",
    ".render(",
    "document.write",
];
/// With "JavaScript", these words ask the reader for it.
const PLEAS: [&str; 7] = [
    "enable", "need", "require", "without", "disabled", "activ", "aktiv",
];

/// A page that a browser might add content to.
pub struct Suspect {
    /// Whether its HTML shows that the content is missing.
    pub is_shell: bool,
    /// Whether the server wrote a `<main>` with a heading, so that a script may only decorate it.
    pub may_be_short: bool,
    /// The same for pages that have the same scripts and the same empty elements.
    pub template: u64,
}

/// Returns whether a page plainly lacks its content. `text` is the size of all its visible text.
pub fn is_shell(html: &[u8], text: usize) -> bool {
    read_if_short(html, text).is_some_and(|page| lacks_content(&page))
}

/// Like [`is_shell`], but also gives the pages of which only a browser can tell.
pub fn suspect(html: &[u8], text: usize, links: usize) -> Option<Suspect> {
    let short = read_if_short(html, text);
    let is_short = short.is_some();
    let page = match short {
        Some(page) => page,
        None if text < MAX_TEXT && names_a_mount(html) => Skeleton::read(html, |_| false)?,
        None => return None,
    };
    let content = page.content();
    let is_shell = is_short && lacks_content(&page);
    let is_bare = text < MAX_CONTENT_TEXT && links < FEW_LINKS;
    // Beside some text, an empty custom element is mostly a toolbar or an icon.
    let has_gap = is_short && content.text() < MAX_CONTENT_TEXT && content.has_slot_with_id;
    let has_mount = has_empty_mount(&page);
    let is_suspect = is_shell || is_bare || has_gap || has_mount;
    (is_suspect && has_script(&page)).then(|| Suspect {
        is_shell,
        may_be_short: !is_shell && !has_mount && page.main.is_some() && content.has_heading,
        template: template_of(&page) ^ u64::from(is_shell),
    })
}

/// Returns the size of a page's text without its menus and headings.
pub fn content_text(html: &[u8]) -> usize {
    Skeleton::read(html, |_| false).map_or(0, |page| page.content().text())
}

fn read_if_short(html: &[u8], text: usize) -> Option<Skeleton<'_>> {
    let has_content = |page: &Skeleton| {
        page.main.as_ref().map_or(0, Part::text) >= MAX_CONTENT_TEXT || page.prose() >= MAX_PROSE
    };
    match memmem::find(html, b"<main") {
        // Starting there spares most pages the reading of their head and their menus.
        Some(main) => drop(Skeleton::read(&html[main..], has_content)?),
        None if text >= MAX_TEXT || !(has(html, "<script") || has(html, "<SCRIPT")) => return None,
        None => {}
    }
    Skeleton::read(html, has_content)
}

fn lacks_content(page: &Skeleton) -> bool {
    let content = page.content();
    let writers = || page.inline_scripts.iter().filter(|code| writes(code));
    let has_writer = writers().next().is_some();
    // Some forums have the whole thread in a `<noscript>`, which the handler reads.
    let is_full = |fallback: &&[u8]| content_text(fallback) >= MAX_PROSE;
    if !has_script(page) || page.fallbacks.iter().any(is_full) {
        return false;
    }
    if has_empty_mount(page) && content.prose < MAX_CONTENT_TEXT {
        return true;
    }
    if content.text() >= MAX_CONTENT_TEXT {
        return false;
    }
    let is_filled = |slot: &&[u8]| writers().any(|code| has_word(code, slot));
    if content.has_placeholder || content.slots.iter().any(is_filled) {
        return true;
    }
    if content.has_media {
        return false;
    }
    let has_slot = !content.slots.is_empty();
    if content.text() > 0 {
        return has_slot && page.fallbacks.iter().any(|text| asks_for_javascript(text));
    }
    // A heading alone, such as "Coming soon", may be all that there is to say.
    has_writer || (!page.script_urls.is_empty() && (has_slot || !content.has_heading))
}

fn has_script(page: &Skeleton) -> bool {
    !page.script_urls.is_empty() || !page.inline_scripts.is_empty()
}

fn has_empty_mount(page: &Skeleton) -> bool {
    let mut slots = page.parts().flat_map(|part| &part.slots);
    slots.any(|slot| MOUNTS.iter().any(|mount| mount.as_bytes() == *slot))
}

/// A quick test that a page with an empty mount point passes.
fn names_a_mount(html: &[u8]) -> bool {
    has(html, "<app-root")
        || memmem::find_iter(html, " id=").any(|start| {
            let value = &html[start + " id=".len()..];
            let value = value
                .strip_prefix(b"\"")
                .or(value.strip_prefix(b"'"))
                .unwrap_or(value);
            MOUNTS.iter().any(|id| value.starts_with(id.as_bytes()))
        })
}

fn writes(code: &[u8]) -> bool {
    // A script that only adds another script is how counters and adverts are loaded.
    let loads_script = has(code, "'script'") || has(code, "\"script\"");
    WRITES
        .iter()
        .any(|call| has(code, call) && !(loads_script && *call == ".append"))
}

fn asks_for_javascript(text: &[u8]) -> bool {
    let text = text.to_ascii_lowercase();
    has(&text, "javascript") && PLEAS.iter().any(|word| has(&text, word))
}

fn template_of(page: &Skeleton) -> u64 {
    // A relative URL differs with the page's folder, and a name may have the page's number in it.
    let files = page.script_urls.iter().filter_map(|url| {
        let path = url.split(|byte| *byte == b'?').next()?;
        path.rsplit(|byte| *byte == b'/').next()
    });
    let names = files.chain(page.content().slots.iter().copied());
    let without_digits = |name: &[u8]| -> Vec<u8> {
        let bytes = name.iter().copied();
        bytes.filter(|byte| !byte.is_ascii_digit()).collect()
    };
    let distinct: BTreeSet<_> = names.map(without_digits).collect();
    let hashes = distinct.iter().map(|name| xxh3_64(name));
    hashes.fold(page.inline_scripts.len() as u64 * 2, u64::wrapping_add)
}

fn has(text: &[u8], needle: &str) -> bool {
    memmem::find(text, needle.as_bytes()).is_some()
}

fn has_word(code: &[u8], word: &[u8]) -> bool {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    memmem::find_iter(code, word).any(|start| {
        !code[..start].last().is_some_and(is_in_name)
            && !code.get(start + word.len()).is_some_and(is_in_name)
    })
}
