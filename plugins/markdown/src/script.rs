//! Writes superscripts and subscripts as plain text, so that 10 to the 6th does not become 106.

const LOWERED_DIGITS: [char; 10] = ['₀', '₁', '₂', '₃', '₄', '₅', '₆', '₇', '₈', '₉'];
/// The endings of ordinal numbers, and marks of trade, which read well on the line.
const ENDINGS: [&str; 12] = [
    "st", "nd", "rd", "th", "er", "re", "ère", "ème", "º", "ª", "TM", "SM",
];

/// Gives `^6` for `6`, and `^(n+1)` for what is no number.
///
/// Unicode's raised digits are not used, since the NFKC form that many tokenizers apply flattens them.
pub fn superscript(text: &str) -> String {
    with_core(text, |core| {
        let digits = core.trim_start_matches(['-', '−']);
        if ENDINGS.contains(&core) || core.starts_with('[') {
            core.into()
        } else if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            format!("^{core}")
        } else {
            format!("^({core})")
        }
    })
}

/// Gives `₂` for `2`, as in H₂O, and `_(max)` for what is no number.
pub fn subscript(text: &str) -> String {
    with_core(text, |core| {
        let lowered = |digit: char| Some(LOWERED_DIGITS[digit.to_digit(10)? as usize]);
        let digits: Option<String> = core.chars().map(lowered).collect();
        digits.unwrap_or_else(|| format!("_({core})"))
    })
}

/// Changes a text between its outer spaces.
fn with_core(text: &str, change: impl Fn(&str) -> String) -> String {
    let core = text.trim();
    // Signs such as † and ® cannot be taken for part of a word or a number.
    if !core.contains(char::is_alphanumeric) {
        return text.into();
    }
    let (before, rest) = text.split_at(text.len() - text.trim_start().len());
    [before, &change(core), &rest[core.len()..]].concat()
}
