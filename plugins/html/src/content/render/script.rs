//! Writes superscripts, subscripts and struck text so that plain text still says what the page did.

use crate::microsyntax::style_value;
use crate::tree::Node;

const SUBSCRIPT_DIGITS: [char; 10] = ['₀', '₁', '₂', '₃', '₄', '₅', '₆', '₇', '₈', '₉'];
const ORDINAL_ENDINGS: [&str; 12] = [
    "st", "nd", "rd", "th", "er", "re", "ère", "ème", "nde", "º", "ª", "o",
];
const STRUCK_CLASSES: [&str; 6] = [
    "line-through",
    "text-decoration-line-through",
    "strike",
    "strikethrough",
    "strike-through",
    "a-text-strike",
];

/// What goes before and after the text of a `<sup>` or a `<sub>`.
pub type Marks = (&'static str, &'static str);

/// Returns the marks for a superscript that says `text`. `touches_word` is true if a letter or a
/// digit follows it directly.
pub fn superscript_marks(node: Node, text: &str, touches_word: bool) -> Marks {
    let is_link = |node: Node| node.name() == "a";
    let is_note = node.parent().is_some_and(is_link) || node.descendants().any(is_link);
    // A sign such as ® or †, or a note in brackets, cannot be taken for a part of the word before it.
    if !text.contains(char::is_alphanumeric) || text.starts_with('[') || matches!(text, "TM" | "SM")
    {
        ("", "")
    } else if is_note {
        ("[", "]")
    } else if ORDINAL_ENDINGS.contains(&text) {
        ("", "")
    } else if is_simple(text) && !touches_word {
        ("^", "")
    } else {
        ("^(", ")")
    }
}

pub fn subscript_marks(text: &str, touches_word: bool) -> Marks {
    if !text.contains(char::is_alphanumeric) {
        ("", "")
    } else if is_simple(text) && !touches_word {
        ("_", "")
    } else {
        ("_(", ")")
    }
}

/// Whether a reader can tell where a script ends without brackets.
fn is_simple(text: &str) -> bool {
    text.trim_start_matches(['-', '−'])
        .chars()
        .all(char::is_alphanumeric)
}

/// Returns a number in Unicode's subscript digits, as in H₂O.
pub fn subscript_digits(text: &str) -> Option<String> {
    text.chars()
        .map(|digit| Some(SUBSCRIPT_DIGITS[digit.to_digit(10)? as usize]))
        .collect()
}

/// Whether an element's text is struck out, as an old price is.
pub fn is_struck(node: Node) -> bool {
    if matches!(node.name(), "del" | "s" | "strike") {
        return true;
    }
    let [class, style] = node
        .attributes(["class", "style"])
        .map(Option::unwrap_or_default);
    let mut decorations = ["text-decoration", "text-decoration-line"].into_iter();
    decorations.any(|property| {
        style_value(&style, property).is_some_and(|value| value.contains("line-through"))
    }) || class
        .split_ascii_whitespace()
        .any(|class| STRUCK_CLASSES.contains(&class))
}
