//! Turns the characters that glyphs stand for into those that a reader would type.

use unicode_bidi::{BidiInfo, Level};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::compose;

pub const SOFT_HYPHEN: char = '\u{ad}';

/// Appends a glyph's text, with its ligatures and presentation forms undone.
pub fn push_plain(text: &str, out: &mut String) {
    let start = out.len();
    for character in text.chars() {
        match character {
            '\u{2f00}'..='\u{2fdf}' | '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => {
                out.extend(character.nfkc());
            }
            // Word processors take their bullets from the private codes of symbol fonts.
            '\u{f0b7}' | '\u{f0a7}' | '\u{f0d8}' | '\u{f076}' | '\u{f0fc}' => out.push('•'),
            '\u{feff}' | '\u{200b}' => {}
            // The parts of tall brackets.
            '\u{f8e5}'..='\u{f8fe}' => {}
            _ if character.is_whitespace() => out.push(' '),
            _ if character.is_control() => {}
            _ => out.push(character),
        }
    }
    // A line is in visual order until `to_logical_order`, so a glyph's letters must be too.
    if text.len() > 1 && out[start..].starts_with(is_right_to_left) {
        let letters = out.split_off(start);
        out.extend(letters.chars().rev());
    }
}

/// Returns the letter that results from drawing `accent` over `letter`, as TeX does.
pub fn accented(letter: char, accent: char) -> Option<char> {
    let mark = match accent {
        '`' => '\u{300}',
        '´' => '\u{301}',
        'ˆ' | '^' => '\u{302}',
        '˜' | '~' => '\u{303}',
        '¯' => '\u{304}',
        '˘' => '\u{306}',
        '˙' => '\u{307}',
        '¨' => '\u{308}',
        '˚' => '\u{30a}',
        '˝' => '\u{30b}',
        'ˇ' => '\u{30c}',
        '¸' => '\u{327}',
        '˛' => '\u{328}',
        _ => return None,
    };
    compose(if letter == 'ı' { 'i' } else { letter }, mark)
}

/// Appends raised text so that it cannot be read as more digits of the number before it.
pub fn push_superscript(text: &str, out: &mut String) {
    let has_letters = text.contains(char::is_alphabetic);
    let is_ordinal = matches!(
        text,
        "st" | "nd" | "rd" | "th" | "e" | "er" | "re" | "o" | "a"
    ) && out.ends_with(|c: char| c.is_ascii_digit());
    // The A of the LaTeX logo is raised too.
    if is_ordinal || (text == "A" && out.ends_with('L')) {
        out.push_str(text);
    } else if !has_letters && !text.contains('.') {
        out.extend(text.chars().map(|c| shifted(c, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")));
    } else if text.chars().all(char::is_alphabetic)
        || (text.starts_with('(') && text.ends_with(')'))
    {
        out.extend(["^", text]);
    } else {
        out.extend(["^(", text, ")"]);
    }
}

pub fn push_subscript(text: &str, out: &mut String) {
    out.extend(text.chars().map(|c| shifted(c, "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎")));
}

fn shifted(character: char, forms: &str) -> char {
    let index = "0123456789+-−()".chars().position(|c| c == character);
    index
        .and_then(|index| forms.chars().nth(index))
        .unwrap_or(character)
}

/// Whether a character is Chinese or Japanese. Those break lines anywhere, and put no spaces
/// between words.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{9fff}' | '\u{ff01}'..='\u{ff60}')
}

/// Whether a character is Hebrew or Arabic.
pub fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8ff}')
}

/// Whether most of the letters are.
pub fn is_mostly_right_to_left(text: impl Iterator<Item = char>) -> bool {
    let letters = text.filter(|c| c.is_alphabetic());
    letters
        .map(|c| if is_right_to_left(c) { 1 } else { -1 })
        .sum::<i32>()
        > 0
}

/// Puts a line that was read from left to right into the order in which it is spoken.
pub fn to_logical_order(line: &mut String) {
    if line.is_ascii() || !line.contains(is_right_to_left) {
        return;
    }
    let level = if is_mostly_right_to_left(line.chars()) {
        Level::rtl()
    } else {
        Level::ltr()
    };
    // But for rare cases, the reordering for display is its own inverse.
    let info = BidiInfo::new(line, Some(level));
    let parts = info.paragraphs.iter();
    *line = parts
        .map(|part| info.reorder_line(part, part.range.clone()))
        .collect();
}

pub fn ends_sentence(text: &str) -> bool {
    let is_closing = |c| matches!(c, ')' | '"' | '”' | '’' | '»' | '¹' | '²' | '³' | '⁰'..='⁹');
    text.trim_end_matches(is_closing)
        .ends_with(['.', '!', '?', ':', '。', '！', '？', '：'])
}
