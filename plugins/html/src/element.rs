//! What each HTML element means to the scan, looked up by name.

use crate::simd::Chunk;
use crate::tag::Tag;

/// Elements that need more than their flags say.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Unknown,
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
    Unrendered,
    Video,
    Xmp,
}

/// Its text has lines of its own.
pub const BLOCK: u8 = 1;
/// It parts the words on either side.
pub const SPACED: u8 = 2;
/// Its start tag opens nothing.
pub const EMPTY: u8 = 4;
/// Its start tag closes any SVG or MathML that was left open.
pub const ENDS_FOREIGN: u8 = 8;

const ELEMENTS: &[(Role, u8, &str)] = &[
    (Role::Plain, 0, "abbr cite label mark noscript picture time"),
    (
        Role::Plain,
        BLOCK,
        "address article aside caption details dialog dir fieldset figcaption figure footer form header \
         hgroup legend main nav optgroup option search section summary tbody td tfoot th thead tr",
    ),
    (Role::Plain, BLOCK | EMPTY | ENDS_FOREIGN, "br hr"),
    (
        Role::Plain,
        BLOCK | ENDS_FOREIGN,
        "blockquote center dd div dl dt h1 h2 h3 h4 h5 h6 li listing menu ol p pre table ul",
    ),
    (
        Role::Plain,
        EMPTY,
        "basefont bgsound col html keygen param wbr",
    ),
    (Role::Plain, EMPTY | ENDS_FOREIGN, "body head"),
    (
        Role::Plain,
        ENDS_FOREIGN,
        "b big code em i nobr ruby s small span strike strong sub sup tt u var",
    ),
    (Role::Plain, SPACED, "button rt select"),
    (Role::Anchor, 0, "a"),
    (Role::Area, EMPTY, "area"),
    (Role::Audio, SPACED, "audio"),
    (Role::Base, EMPTY, "base"),
    (Role::Embed, EMPTY | ENDS_FOREIGN, "embed"),
    (Role::Font, 0, "font"),
    (Role::Frame, EMPTY, "frame"),
    (Role::Iframe, SPACED, "iframe"),
    (Role::Image, SPACED | EMPTY, "image"),
    (Role::Image, SPACED | EMPTY | ENDS_FOREIGN, "img"),
    (Role::Input, SPACED | EMPTY, "input"),
    (Role::Link, EMPTY, "link"),
    (Role::Math, 0, "math"),
    (Role::Meta, EMPTY | ENDS_FOREIGN, "meta"),
    (Role::Object, 0, "object"),
    (Role::Plaintext, BLOCK, "plaintext"),
    (Role::Script, 0, "script"),
    (Role::Source, EMPTY, "source"),
    (Role::Style, 0, "style"),
    (Role::Svg, 0, "svg"),
    (Role::Template, 0, "template"),
    (Role::Textarea, BLOCK, "textarea"),
    (Role::Title, 0, "title"),
    (Role::Track, EMPTY, "track"),
    (Role::Unrendered, 0, "noembed noframes"),
    (Role::Video, SPACED, "video"),
    (Role::Xmp, BLOCK, "xmp"),
];

#[derive(Clone, Copy)]
pub struct Element {
    pub role: Role,
    flags: u8,
}

impl Element {
    const UNKNOWN: Self = Self {
        role: Role::Unknown,
        flags: 0,
    };

    #[inline(always)]
    pub fn of(bytes: &[u8], tag: Tag) -> Self {
        let length = tag.name_end - tag.name_start;
        let first = u128::from_le_bytes(Chunk::load(bytes, tag.name_start).bytes()) as u64;
        let key = key(first, length);
        let slot = &TABLE[slot_of(key)];
        let same_tail = || length <= 8 || tag.name(bytes).eq_ignore_ascii_case(slot.name);
        if slot.key == key && slot.name.len() == length && same_tail() {
            slot.element
        } else {
            Self::UNKNOWN
        }
    }

    #[inline(always)]
    pub fn is(self, flags: u8) -> bool {
        self.flags & flags != 0
    }
}

#[derive(Clone, Copy)]
struct Slot {
    key: u64,
    name: &'static [u8],
    element: Element,
}

/// The first eight bytes of a name, with its letters in lower case.
#[inline(always)]
const fn key(first: u64, length: usize) -> u64 {
    let name = if length < 8 {
        first & ((1 << (8 * length)) - 1)
    } else {
        first
    };
    name | (name & 0x4040_4040_4040_4040) >> 1
}

/// Any odd multiplier will do that gives each name a slot of its own, which `TABLE` checks.
#[inline(always)]
const fn slot_of(key: u64) -> usize {
    (key.wrapping_mul(0x241f_5ca9_14bf_1d23) >> 55) as usize
}

/// Every name, with its element.
const NAMES: [(&[u8], Element); 128] = {
    let (mut all, mut count, mut row) = ([(b"".as_slice(), Element::UNKNOWN); 128], 0, 0);
    while row < ELEMENTS.len() {
        let (role, flags, names) = ELEMENTS[row];
        let mut names = names.as_bytes();
        while !names.is_empty() {
            let mut length = 0;
            while length < names.len() && names[length] != b' ' {
                length += 1;
            }
            let (name, rest) = names.split_at(length);
            (all[count], count, names) = (
                (name, Element { role, flags }),
                count + 1,
                rest.trim_ascii_start(),
            );
        }
        row += 1;
    }
    all
};

const fn first_bytes(name: &[u8]) -> u64 {
    let (mut first, mut at) = ([0; 8], 0);
    while at < name.len() && at < 8 {
        (first[at], at) = (name[at], at + 1);
    }
    u64::from_le_bytes(first)
}

static TABLE: [Slot; 512] = {
    let (mut table, mut index) = (
        [Slot {
            key: 0,
            name: b"",
            element: Element::UNKNOWN,
        }; 512],
        0,
    );
    while let (name @ [_, ..], element) = NAMES[index] {
        let key = key(first_bytes(name), name.len());
        assert!(
            table[slot_of(key)].name.is_empty(),
            "two names share a slot; try another multiplier"
        );
        (table[slot_of(key)], index) = (Slot { key, name, element }, index + 1);
    }
    table
};

/// Knows a [`Role::Plain`] element by the eight bytes after the `<` of either of its tags, if its name is in lower
/// case and fits in them. Gives the length of the name with any `/`, and the flags that part words.
#[inline(always)]
pub fn plain(bytes: u64) -> Option<(usize, u8)> {
    // From the second byte on, bit 6 marks those that are neither letters nor low digits.
    let others = !(bytes | bytes << 2 & !(bytes << 3)) & 0x4040_4040_4040_4000;
    let key = bytes & ((others & others.wrapping_neg()) >> 6).wrapping_sub(1);
    let (keys, flags) = &PLAIN;
    (keys[plain_slot_of(key)] == key).then(|| {
        (
            others.trailing_zeros() as usize / 8,
            flags[plain_slot_of(key)],
        )
    })
}

#[inline(always)]
const fn plain_slot_of(key: u64) -> usize {
    (key.wrapping_mul(0xb940_67ed_fe17_5331) >> 53) as usize
}

static PLAIN: ([u64; 2048], [u8; 2048]) = {
    let (mut keys, mut flags, mut index) = ([0; 2048], [0; 2048], 0);
    // Or a NUL would match an empty slot.
    keys[0] = 1 << 63 | 1 << 55;
    while let (name @ [_, ..], element) = NAMES[index / 2] {
        let is_end = index % 2;
        if matches!(element.role, Role::Plain) && name.len() + is_end <= 8 {
            let key = first_bytes(name) << (8 * is_end) | (b'/' as usize * is_end) as u64;
            assert!(
                keys[plain_slot_of(key)] == 0,
                "two names share a slot; try another multiplier"
            );
            (keys[plain_slot_of(key)], flags[plain_slot_of(key)]) =
                (key, element.flags & (BLOCK | SPACED));
        }
        index += 1;
    }
    (keys, flags)
};
