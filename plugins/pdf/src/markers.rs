//! What a line's first word says: that it is an item, a numbered heading or a caption.

const BULLETS: &str = "•◦▪▫■□●○‣⁃∙·►▶▸➢➤✓✔❖◆";
/// These start items, but also lines of prose and of formulas.
const DASHES: &str = "-–—*";

#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    Bullet,
    Dash,
    /// As in `3.` or `3)`.
    Number(u32),
    /// One that Markdown lacks, such as `(a)` or `[12]`.
    Label,
}

/// Returns the marker that starts an item, and the text after it.
pub fn list_marker(text: &str) -> Option<(Marker, &str)> {
    if let Some(rest) = text.strip_prefix(|c| BULLETS.contains(c)) {
        let rest = rest.trim_start();
        let is_ellipsis = rest.starts_with(|c| BULLETS.contains(c));
        return (!rest.is_empty() && !is_ellipsis).then_some((Marker::Bullet, rest));
    }
    let (word, rest) = text.split_once([' ', '\t'])?;
    let is_count =
        |text: &str| (1..=3).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_digit());
    let is_ordinal = |text: &str| {
        is_count(text)
            || matches!(text.as_bytes(), [b'a'..=b'z'])
            || ((1..=4).contains(&text.len()) && text.bytes().all(|b| b"ivx".contains(&b)))
    };
    let bare = word.strip_suffix(['.', ')', ']']).unwrap_or_default();
    // Before a wide gap, a dash is a table's cell.
    let is_dash = word.parse().is_ok_and(|c: char| DASHES.contains(c));
    let marker = if is_dash && text[word.len()..].starts_with(' ') {
        Marker::Dash
    } else if is_count(bare) && !word.ends_with(']') {
        Marker::Number(bare.parse().ok()?)
    } else if is_ordinal(bare.trim_start_matches(['(', '['])) {
        Marker::Label
    } else {
        return None;
    };
    Some((marker, rest.trim_start()))
}

/// Returns how many parts the number before a heading has: 2 for `3.1 Tides` or `A.1 Tides`.
pub fn section_depth(text: &str) -> Option<usize> {
    let (word, rest) = text.split_once([' ', '\t'])?;
    let is_count =
        |part: &str| (1..=2).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_digit());
    let is_letter = |part: &str| {
        matches!(part.as_bytes(), [b'A'..=b'Z'])
            || (!part.is_empty() && part.bytes().all(|b| b"IVX".contains(&b)))
    };
    let mut parts = word.trim_end_matches('.').split('.');
    let first = parts.next()?;
    let is_number = (is_count(first) || (is_letter(first) && word.contains('.')))
        && parts.clone().all(is_count);
    (is_number && rest.contains(char::is_alphabetic)).then(|| 1 + parts.count())
}

/// Whether text starts as `Figure 2:` or `TABLE IV.` does.
pub fn is_caption(text: &str) -> bool {
    const NAMES: [&str; 14] = [
        "figure",
        "fig.",
        "table",
        "tab.",
        "listing",
        "algorithm",
        "abbildung",
        "abb.",
        "tabelle",
        "tableau",
        "figura",
        "tabla",
        "рис.",
        "таблица",
    ];
    let mut words = text.split_whitespace();
    let (Some(name), Some(number)) = (words.next(), words.next()) else {
        return false;
    };
    number.starts_with(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        && number.len() <= 7
        && NAMES.contains(&name.to_lowercase().as_str())
        // A sentence may start with "Figure 2 shows".
        && (number.ends_with(['.', ':']) || !words.next().is_some_and(|w| w.starts_with(char::is_lowercase)))
}

/// Whether text starts with the mark of a footnote.
pub fn is_note(text: &str) -> bool {
    text.starts_with(|c| "¹²³⁴⁵⁶⁷⁸⁹∗†‡¶".contains(c))
}

/// Whether a line has the dots that lead to a page number in a table of contents.
pub fn has_leader(text: &str) -> bool {
    text.contains(". . . . .") || text.contains("......")
}
