//! Measures what a page has apart from its menus and headings, and notes what a script might fill.

use memchr::memmem;

use super::tags::{Tag, Token, Tokens};

/// Deeper elements, and further slots and scripts, are not noted.
const MAX_DEPTH: usize = 128;
const MAX_NOTED: usize = 64;
/// How texts that stand in for the content start, in lower case.
const PLACEHOLDERS: [&str; 12] = [
    "loading",
    "please wait",
    "fetching",
    "wird geladen",
    "lädt",
    "laden",
    "chargement",
    "cargando",
    "carregando",
    "caricamento",
    "加载中",
    "読み込み中",
];
const MAX_PLACEHOLDER_BYTES: usize = 60;
const SPINNER_CLASSES: [&str; 4] = ["spinner", "skeleton", "loader", "loading"];

/// A page's `<main>`, or all that is outside it. Menus, headers and footers are part of neither.
#[derive(Default)]
pub struct Part<'a> {
    /// The bytes of text outside headings and links.
    pub prose: usize,
    pub link_text: usize,
    pub has_heading: bool,
    /// Whether it has a picture, a frame or a form's field.
    pub has_media: bool,
    /// Whether it says something like "Loading…".
    pub has_placeholder: bool,
    /// The IDs of its empty elements. For a custom element or a spinner, the name or the class.
    pub slots: Vec<&'a [u8]>,
    /// Whether any of those has an ID.
    pub has_slot_with_id: bool,
}

impl Part<'_> {
    pub fn text(&self) -> usize {
        self.prose + self.link_text
    }
}

#[derive(Default)]
pub struct Skeleton<'a> {
    pub main: Option<Part<'a>>,
    pub rest: Part<'a>,
    pub script_urls: Vec<&'a [u8]>,
    pub inline_scripts: Vec<&'a [u8]>,
    /// The contents of its `<noscript>` elements.
    pub fallbacks: Vec<&'a [u8]>,
    open: Vec<OpenElement<'a>>,
    /// Counts the texts and media so far. An element is empty if this has not changed within it.
    items: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Main,
    Furniture,
    Heading,
    Link,
    Container,
    /// An element that is often left unclosed, or is too common to be worth following.
    Phrase,
    Media,
    Script,
    Noscript,
    Other,
}

/// What a place in the page is inside of.
#[derive(Clone, Copy, Default)]
struct Within {
    main: bool,
    furniture: bool,
    heading: bool,
    link: bool,
}

struct OpenElement<'a> {
    name: &'a [u8],
    role: Role,
    within: Within,
    /// `None` if no script could tell it from others.
    slot_name: Option<&'a [u8]>,
    has_id: bool,
    items_before: usize,
}

impl<'a> Skeleton<'a> {
    /// Reads HTML to its end, or until `has_enough` says so after a text. Returns `None` then.
    pub fn read(html: &'a [u8], has_enough: impl Fn(&Self) -> bool) -> Option<Self> {
        let mut skeleton = Self::default();
        for token in Tokens(html) {
            match token {
                Token::Start(tag) => skeleton.open(&tag),
                Token::End(name) => skeleton.close(name),
                Token::Text(text) => {
                    skeleton.add_text(text.trim_ascii());
                    if has_enough(&skeleton) {
                        return None;
                    }
                }
            }
        }
        Some(skeleton)
    }

    /// Returns the part in which the page's content is to be expected.
    pub fn content(&self) -> &Part<'a> {
        self.main.as_ref().unwrap_or(&self.rest)
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part<'a>> {
        self.main.iter().chain([&self.rest])
    }

    pub fn prose(&self) -> usize {
        self.parts().map(|part| part.prose).sum()
    }

    fn within(&self) -> Within {
        self.open.last().map(|open| open.within).unwrap_or_default()
    }

    fn part(&mut self, within: Within) -> Option<&mut Part<'a>> {
        match within {
            Within {
                furniture: true, ..
            } => None,
            Within { main: true, .. } => self.main.as_mut(),
            _ => Some(&mut self.rest),
        }
    }

    fn add_text(&mut self, text: &[u8]) {
        if text.is_empty() || text == b"&nbsp;" || text == "\u{feff}".as_bytes() {
            return;
        }
        let within = self.within();
        let is_placeholder = is_placeholder(text);
        self.items += usize::from(!is_placeholder);
        match self.part(within) {
            None => {}
            Some(part) if is_placeholder => part.has_placeholder = true,
            Some(part) if within.heading => part.has_heading = true,
            Some(part) if within.link => part.link_text += text.len(),
            Some(part) => part.prose += text.len(),
        }
    }

    fn open(&mut self, tag: &Tag<'a>) {
        let role = role_of(tag.name);
        let mut within = self.within();
        let mut slot_name = None;
        match role {
            Role::Other => return,
            Role::Script => return self.add_script(tag),
            Role::Noscript => return note(&mut self.fallbacks, tag.content),
            Role::Media => {
                self.items += 1;
                if let Some(part) = self.part(within) {
                    part.has_media = true;
                }
                return;
            }
            Role::Main => {
                self.main.get_or_insert_default();
                within = Within {
                    main: true,
                    ..Within::default()
                };
                slot_name = tag.attribute("id");
            }
            // Some sites put the article itself in one.
            Role::Furniture if within.main && tag.name.eq_ignore_ascii_case(b"aside") => {}
            Role::Furniture => within.furniture = true,
            Role::Heading => within.heading = true,
            Role::Link => within.link = true,
            Role::Container if within.furniture => {}
            Role::Container => slot_name = tag.attribute("id").or_else(|| other_name(tag)),
            Role::Phrase => match tag.attribute("id") {
                Some(id) => slot_name = Some(id),
                None => return,
            },
        }
        if self.open.len() < MAX_DEPTH {
            self.open.push(OpenElement {
                name: tag.name,
                role,
                within,
                slot_name,
                has_id: slot_name.is_some() && tag.attribute("id").is_some(),
                items_before: self.items,
            });
        }
    }

    fn close(&mut self, name: &[u8]) {
        // As in a browser, the end tag of any heading closes any other.
        let is_heading = matches!(name, [b'h' | b'H', b'1'..=b'6']);
        let position = self.open.iter().rposition(|open| {
            open.name.eq_ignore_ascii_case(name) || (is_heading && open.role == Role::Heading)
        });
        let Some(element) = position.and_then(|position| self.open.drain(position..).next()) else {
            return;
        };
        if element.items_before == self.items
            && let Some(slot_name) = element.slot_name.filter(|name| !name.is_empty())
            && let Some(part) = self.part(element.within)
        {
            note(&mut part.slots, slot_name);
            part.has_slot_with_id |= element.has_id;
        }
    }

    fn add_script(&mut self, tag: &Tag<'a>) {
        let script_type = tag.attribute("type").unwrap_or_default();
        let is_code = matches!(script_type, b"" | b"module") || script_type.ends_with(b"cript");
        match tag.attribute("src") {
            _ if !is_code => {}
            Some(url) => note(&mut self.script_urls, url),
            None => note(&mut self.inline_scripts, tag.content),
        }
    }
}

fn note<'a>(list: &mut Vec<&'a [u8]>, item: &'a [u8]) {
    if list.len() < MAX_NOTED {
        list.push(item);
    }
}

fn role_of(name: &[u8]) -> Role {
    let mut buffer = [0; 8];
    let lower = buffer.get_mut(..name.len()).map(|lower| {
        lower.copy_from_slice(name);
        lower.make_ascii_lowercase();
        &*lower
    });
    match lower.unwrap_or_default() {
        b"main" => Role::Main,
        b"nav" | b"header" | b"footer" | b"aside" | b"button" | b"dialog" => Role::Furniture,
        [b'h', b'1'..=b'6'] => Role::Heading,
        b"a" => Role::Link,
        b"div" | b"section" | b"article" | b"ul" | b"ol" | b"table" | b"tbody" | b"pre" => {
            Role::Container
        }
        b"p" | b"span" => Role::Phrase,
        b"img" | b"video" | b"audio" | b"iframe" | b"frame" | b"object" | b"embed" | b"input"
        | b"select" | b"textarea" => Role::Media,
        b"script" => Role::Script,
        b"noscript" => Role::Noscript,
        _ if name.contains(&b'-') => Role::Container,
        _ => Role::Other,
    }
}

/// Returns what marks an element without an ID as one that a script fills.
fn other_name<'a>(tag: &Tag<'a>) -> Option<&'a [u8]> {
    if tag.name.contains(&b'-') {
        return Some(tag.name);
    }
    let is_spinner = |class: &&[u8]| {
        let mut words = SPINNER_CLASSES.iter();
        words.any(|word| memmem::find(class, word.as_bytes()).is_some())
    };
    tag.attribute("class").filter(is_spinner)
}

/// Matches "Loading" and "Loading the prices…", but not "Loading docks".
fn is_placeholder(text: &[u8]) -> bool {
    if text.len() > MAX_PLACEHOLDER_BYTES {
        return false;
    }
    let trails_off = ["...", "…", "&hellip;", "&#8230;"]
        .iter()
        .any(|dots| text.ends_with(dots.as_bytes()));
    PLACEHOLDERS.iter().any(|words| {
        let compared = if trails_off { words.len() } else { text.len() };
        text.get(..compared)
            .is_some_and(|start| start.eq_ignore_ascii_case(words.as_bytes()))
    })
}
