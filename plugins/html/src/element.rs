//! The table of HTML elements, and how to look one up by its name.

use crate::simd::Chunk;
use crate::tag::Tag;

/// How an element is handled, beyond what its flags say. Most variants are named after their
/// element.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An element that is not in the table.
    Unknown,
    /// An element that its flags describe fully.
    Plain,
    Anchor,
    Area,
    Audio,
    Base,
    Embed,
    Font,
    Frame,
    Iframe,
    Image,
    Input,
    Link,
    Math,
    Meta,
    Object,
    Plaintext,
    Script,
    Source,
    Style,
    Svg,
    Template,
    Textarea,
    Title,
    Track,
    /// An element whose content is raw text that no browser shows.
    Unrendered,
    Video,
    Xmp,
}

/// Flag: the element's text has lines of its own.
pub const BLOCK: u8 = 1;
/// Flag: the element separates the words on either side of it.
pub const SPACED: u8 = 2;
/// Flag: the element's start tag opens nothing. Besides the standard's void elements, this is true
/// of `html`, `head` and `body`, which are always open.
pub const VOID: u8 = 4;
/// Flag: the element's start tag closes any SVG or MathML that was left open.
pub const ENDS_FOREIGN: u8 = 8;

/// Elements that have the same role and flags.
struct Group {
    element: Element,
    /// Their names, separated by spaces.
    names: &'static str,
}

const fn group(role: Role, flags: u8, names: &'static str) -> Group {
    Group {
        element: Element { role, flags },
        names,
    }
}

const GROUPS: &[Group] = &[
    group(Role::Plain, 0, "abbr cite label mark noscript picture time"),
    group(
        Role::Plain,
        BLOCK,
        "address article aside caption details dialog dir fieldset figcaption figure footer form \
         header hgroup legend main nav optgroup option search section summary tbody td tfoot th \
         thead tr",
    ),
    group(Role::Plain, BLOCK | VOID | ENDS_FOREIGN, "br hr"),
    group(
        Role::Plain,
        BLOCK | ENDS_FOREIGN,
        "blockquote center dd div dl dt h1 h2 h3 h4 h5 h6 li listing menu ol p pre table ul",
    ),
    group(
        Role::Plain,
        VOID,
        "basefont bgsound col html keygen param wbr",
    ),
    group(Role::Plain, VOID | ENDS_FOREIGN, "body head"),
    group(
        Role::Plain,
        ENDS_FOREIGN,
        "b big code em i nobr ruby s small span strike strong sub sup tt u var",
    ),
    group(Role::Plain, SPACED, "button rt select"),
    group(Role::Anchor, 0, "a"),
    group(Role::Area, VOID, "area"),
    group(Role::Audio, SPACED, "audio"),
    group(Role::Base, VOID, "base"),
    group(Role::Embed, VOID | ENDS_FOREIGN, "embed"),
    group(Role::Font, 0, "font"),
    group(Role::Frame, VOID, "frame"),
    group(Role::Iframe, SPACED, "iframe"),
    group(Role::Image, SPACED | VOID, "image"),
    group(Role::Image, SPACED | VOID | ENDS_FOREIGN, "img"),
    group(Role::Input, SPACED | VOID, "input"),
    group(Role::Link, VOID, "link"),
    group(Role::Math, 0, "math"),
    group(Role::Meta, VOID | ENDS_FOREIGN, "meta"),
    group(Role::Object, 0, "object"),
    group(Role::Plaintext, BLOCK, "plaintext"),
    group(Role::Script, 0, "script"),
    group(Role::Source, VOID, "source"),
    group(Role::Style, 0, "style"),
    group(Role::Svg, 0, "svg"),
    group(Role::Template, 0, "template"),
    group(Role::Textarea, BLOCK, "textarea"),
    group(Role::Title, 0, "title"),
    group(Role::Track, VOID, "track"),
    group(Role::Unrendered, 0, "noembed noframes"),
    group(Role::Video, SPACED, "video"),
    group(Role::Xmp, BLOCK, "xmp"),
];

/// What is known about a kind of element.
#[derive(Clone, Copy)]
pub struct Element {
    pub role: Role,
    pub flags: u8,
}

impl Element {
    const UNKNOWN: Self = Self {
        role: Role::Unknown,
        flags: 0,
    };

    /// Looks up the element of a tag, ignoring ASCII case.
    #[inline(always)]
    pub fn of(bytes: &[u8], tag: Tag) -> Self {
        let length = tag.name_end - tag.name_start;
        let first_eight = u128::from_le_bytes(Chunk::load(bytes, tag.name_start).bytes()) as u64;
        let key = key_of(first_eight, length);
        let slot = &TABLE[slot_of(key)];
        let is_match = slot.key == key
            && slot.name.len() == length
            && (length <= 8 || tag.name(bytes).eq_ignore_ascii_case(slot.name));
        if is_match {
            slot.element
        } else {
            Self::UNKNOWN
        }
    }

    /// Whether the element has any of `flags`.
    #[inline(always)]
    pub fn has(self, flags: u8) -> bool {
        self.flags & flags != 0
    }
}

/// An element with its name, in lower case.
#[derive(Clone, Copy)]
pub struct NamedElement {
    pub name: &'static [u8],
    pub element: Element,
}

/// Every element of [`GROUPS`], followed by unused entries whose names are empty.
pub const ELEMENTS: [NamedElement; 128] = {
    let unused = NamedElement {
        name: b"",
        element: Element::UNKNOWN,
    };
    let mut elements = [unused; 128];
    let mut count = 0;
    let mut group_index = 0;
    while group_index < GROUPS.len() {
        let Group { element, names } = GROUPS[group_index];
        let mut names = names.as_bytes();
        while !names.is_empty() {
            let mut length = 0;
            while length < names.len() && names[length] != b' ' {
                length += 1;
            }
            let (name, rest) = names.split_at(length);
            elements[count] = NamedElement { name, element };
            count += 1;
            names = rest.trim_ascii_start();
        }
        group_index += 1;
    }
    elements
};

#[derive(Clone, Copy)]
struct Slot {
    key: u64,
    name: &'static [u8],
    element: Element,
}

/// A perfect hash table of the elements, indexed by [`slot_of`].
static TABLE: [Slot; 512] = {
    let empty = Slot {
        key: 0,
        name: b"",
        element: Element::UNKNOWN,
    };
    let mut table = [empty; 512];
    let mut index = 0;
    while !ELEMENTS[index].name.is_empty() {
        let NamedElement { name, element } = ELEMENTS[index];
        let key = key_of(first_eight_bytes(name), name.len());
        let slot = slot_of(key);
        assert!(
            table[slot].name.is_empty(),
            "two names share a slot; try another multiplier"
        );
        table[slot] = Slot { key, name, element };
        index += 1;
    }
    table
};

/// Returns the key of a name: its first eight bytes, with their letters in lower case. Any bytes of
/// `first_eight` past `length` are ignored.
#[inline(always)]
const fn key_of(first_eight: u64, length: usize) -> u64 {
    let name = if length < 8 {
        first_eight & ((1 << (8 * length)) - 1)
    } else {
        first_eight
    };
    // Every letter has bit 6 set, and bit 5 makes it lower case.
    name | ((name & 0x4040_4040_4040_4040) >> 1)
}

/// Hashes a key to its index in [`TABLE`]. Any odd multiplier will do that gives each name a slot
/// of its own, which is checked at compile time.
#[inline(always)]
const fn slot_of(key: u64) -> usize {
    (key.wrapping_mul(0x241f_5ca9_14bf_1d23) >> 55) as usize
}

/// Returns the first eight bytes of a name as a little-endian number, padded with zeros.
pub const fn first_eight_bytes(name: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    let mut at = 0;
    while at < name.len() && at < 8 {
        bytes[at] = name[at];
        at += 1;
    }
    u64::from_le_bytes(bytes)
}
