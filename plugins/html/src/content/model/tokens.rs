//! Turns a line's text, and an element's names, into tokens. A token is the hash of a word.

use crate::tree::Node;

/// The most tokens of a line or an element. The start of a long line says enough.
const MAX_TOKENS: usize = 40;
/// A line of at most this size is also a token as a whole, as "Read more" is.
const MAX_PHRASE_BYTES: usize = 32;
const MAX_ATTRIBUTE_BYTES: usize = 400;
const FIRST_CJK: char = '\u{2e80}';

/// The state of a 32-bit FNV-1a hash. Weights are stored by hash, so it must never change.
#[derive(Clone, Copy)]
pub struct Hash(pub u32);

impl Hash {
    pub const START: Self = Self(0x811c_9dc5);

    pub fn with(self, value: u32) -> Self {
        Self((self.0 ^ value).wrapping_mul(0x0100_0193))
    }

    /// Adds a character in lower case. All digits are alike.
    fn with_character(self, character: char) -> Self {
        let folded = match character {
            '0'..='9' => '0',
            ..='\x7f' => character.to_ascii_lowercase(),
            _ => character.to_lowercase().next().unwrap_or(character),
        };
        self.with(folded.into())
    }

    pub fn with_text(self, text: &str) -> Self {
        text.chars().fold(self, Self::with_character)
    }
}

/// Returns the words of a text. A sign, or a character of a script without spaces, is a word.
pub fn words(text: &str) -> impl Iterator<Item = u32> {
    let is_in_word = |character: &char| *character < FIRST_CJK && character.is_alphanumeric();
    let mut characters = text.chars().peekable();
    std::iter::from_fn(move || {
        let first = characters.find(|&character| character != ' ')?;
        let mut hash = Hash::START.with_character(first);
        while is_in_word(&first)
            && let Some(next) = characters.next_if(is_in_word)
        {
            hash = hash.with_character(next);
        }
        Some(hash.0)
    })
}

pub fn text_tokens(text: &str) -> Vec<u32> {
    let mut tokens: Vec<_> = words(text).take(MAX_TOKENS).collect();
    if let Some(&first) = tokens.first() {
        tokens.push(Hash(first).with_text("^").0);
    }
    if text.len() <= MAX_PHRASE_BYTES {
        tokens.push(Hash::START.with_text("=").with_text(text).0);
    }
    distinct(tokens)
}

/// Returns the tokens of an element's name, of its labels, and of the address that it links to.
pub fn element_tokens(element: Node) -> Vec<u32> {
    let mut tokens = vec![Hash::START.with_text("<").with_text(element.name()).0];
    let [href, labels @ ..] = element.attributes([
        "href",
        "role",
        "itemprop",
        "id",
        "class",
        "rel",
        "aria-label",
        "data-testid",
        "data-component",
    ]);
    if element.name().contains('-') {
        push_name_words(".", element.name(), &mut tokens);
    }
    for labels in labels.iter().flatten() {
        for label in start_of(labels).split_ascii_whitespace() {
            // Such a label gives a topic, or is a utility class with a condition or a value.
            if label.starts_with("tag-")
                || label.starts_with("category-")
                || label.contains([':', '['])
            {
                continue;
            }
            tokens.push(Hash::START.with_text("#").with_text(label).0);
            push_name_words(".", label, &mut tokens);
        }
    }
    if let Some(href) = href {
        push_name_words("/", start_of(&href), &mut tokens);
    }
    tokens.truncate(MAX_TOKENS);
    distinct(tokens)
}

fn start_of(value: &str) -> &str {
    &value[..value.floor_char_boundary(MAX_ATTRIBUTE_BYTES)]
}

/// Adds the words of a name such as `post-footer` or `postFooter`, marked with their `kind`.
fn push_name_words(kind: &str, name: &str, tokens: &mut Vec<u32>) {
    let continues_word = |left: &u8, right: &u8| {
        left.is_ascii_alphabetic()
            && (right.is_ascii_lowercase()
                || (left.is_ascii_uppercase() && right.is_ascii_uppercase()))
    };
    let start = Hash::START.with_text(kind);
    for word in name.as_bytes().chunk_by(continues_word) {
        if word.len() > 1 {
            let letters = word.iter().map(|&byte| char::from(byte));
            tokens.push(letters.fold(start, Hash::with_character).0);
        }
    }
}

fn distinct(mut tokens: Vec<u32>) -> Vec<u32> {
    tokens.sort_unstable();
    tokens.dedup();
    tokens
}
