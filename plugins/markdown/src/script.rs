//! Writes superscripts and subscripts as plain text, so that 10 to the 6th does not become 106.

const PLAIN: &str = "0123456789+-−=()";
const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾";
const LOWERED: &str = "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎";
/// The endings of ordinal numbers, which read well on the line.
const ORDINALS: [&str; 8] = ["st", "nd", "rd", "th", "er", "re", "ère", "ème"];

/// Gives `⁶` for `6`, and `^(n+1)` where Unicode lacks a raised form.
pub fn superscript(text: &str) -> String {
    let core = text.trim();
    if ORDINALS.contains(&core) || (core.starts_with('[') && core.ends_with(']')) {
        return text.into();
    }
    shift(text, RAISED, '^')
}

/// Gives `₂` for `2`, and `_(max)` where Unicode lacks a lowered form.
pub fn subscript(text: &str) -> String {
    shift(text, LOWERED, '_')
}

fn shift(text: &str, forms: &str, sign: char) -> String {
    let core = text.trim();
    let (before, rest) = text.split_at(text.len() - text.trim_start().len());
    let after = &rest[core.len()..];
    let form = |character| {
        forms
            .chars()
            .nth(PLAIN.chars().position(|c| c == character)?)
    };
    match core.chars().map(form).collect::<Option<String>>() {
        Some(shifted) => [before, &shifted, after].concat(),
        // Signs such as † and ® cannot be taken for part of a word or a number.
        None if !core.contains(char::is_alphanumeric) => text.into(),
        None => format!("{before}{sign}({core}){after}"),
    }
}
