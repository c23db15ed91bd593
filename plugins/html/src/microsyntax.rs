//! The small languages inside attribute values.

/// Whether a space-separated list, such as a `rel`, holds a token in any case.
pub fn has_token(list: &str, token: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|item| item.eq_ignore_ascii_case(token))
}

/// Commas part robots directives, and so do spaces, except in one with a value such as `max-snippet: 20`.
pub fn directives(content: &str) -> impl Iterator<Item = &str> {
    let parts = content.split([',', ';']).flat_map(|part| {
        let has_value = part.contains(':');
        part.split(move |character: char| !has_value && character.is_ascii_whitespace())
    });
    parts
        .map(str::trim_ascii)
        .filter(|directive| !directive.is_empty())
}

/// The URL of a refresh, by the standard's "shared declarative refresh steps". It is empty for a
/// reload, and `None` if a browser would ignore the value.
pub fn refresh(content: &str) -> Option<&str> {
    let content = content.trim_ascii_start();
    let rest = content.trim_start_matches(|character| matches!(character, '0'..='9' | '.'));
    let parted = rest
        .chars()
        .next()
        .is_none_or(|next| matches!(next, ';' | ',') || next.is_ascii_whitespace());
    if rest.len() == content.len() || !parted {
        return None;
    }
    let rest = rest.trim_ascii_start();
    let rest = rest
        .strip_prefix([';', ','])
        .unwrap_or(rest)
        .trim_ascii_start();
    let labelled = rest
        .split_at_checked(3)
        .filter(|(label, _)| label.eq_ignore_ascii_case("url"));
    let url = labelled
        .and_then(|(_, rest)| rest.trim_ascii_start().strip_prefix('='))
        .map_or(rest, str::trim_ascii_start);
    match url.chars().next() {
        Some(quote @ ('"' | '\'')) => url[1..].split(quote).next(),
        _ => Some(url),
    }
}

/// The URLs of a `srcset`. A URL may hold commas, and so may parentheses in its descriptors.
pub fn srcset(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character: char| {
            character == ',' || character.is_ascii_whitespace()
        });
        let url = rest.split_ascii_whitespace().next()?;
        rest = &rest[url.len()..];
        if !url.ends_with(',') {
            let mut enclosed = false;
            let end = rest.bytes().position(|byte| {
                enclosed = byte == b'(' || enclosed && byte != b')';
                byte == b',' && !enclosed
            });
            rest = &rest[end.unwrap_or(rest.len())..];
        }
        Some(url.trim_end_matches(','))
    })
}
