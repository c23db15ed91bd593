//! Parses the small languages inside attribute values.

/// Whether a space-separated list, such as a `rel`, contains `token`, ignoring ASCII case.
pub fn has_token(list: &str, token: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|item| item.eq_ignore_ascii_case(token))
}

/// Returns the value that a `style` attribute gives a property, without any `!important`.
pub fn style_value<'a>(style: &'a str, property: &str) -> Option<&'a str> {
    style.rsplit(';').find_map(|declaration| {
        let (name, value) = declaration.split_once(':')?;
        let value = value.split('!').next()?.trim();
        name.trim().eq_ignore_ascii_case(property).then_some(value)
    })
}

/// Splits the content of a robots `<meta>` into its directives.
///
/// Commas and semicolons separate them. So do spaces, except in a directive with a value, such as
/// `max-snippet: 20`.
pub fn robots_directives(content: &str) -> impl Iterator<Item = &str> {
    let parts = content.split([',', ';']).flat_map(|part| {
        let has_value = part.contains(':');
        part.split(move |character: char| !has_value && character.is_ascii_whitespace())
    });
    parts
        .map(str::trim_ascii)
        .filter(|directive| !directive.is_empty())
}

/// Returns the URL of a `<meta>` refresh, by the standard's "shared declarative refresh steps".
///
/// The URL is empty for a reload, and `None` if a browser would ignore the value.
pub fn refresh_url(content: &str) -> Option<&str> {
    let rest = strip_delay(content)?;
    let url = strip_url_label(rest).unwrap_or(rest);
    match url.chars().next() {
        Some(quote @ ('"' | '\'')) => url[1..].split(quote).next(),
        _ => Some(url),
    }
}

/// Returns what follows the delay of a refresh and its separator, if the delay is valid.
fn strip_delay(content: &str) -> Option<&str> {
    let content = content.trim_ascii_start();
    let rest = content.trim_start_matches(|character| matches!(character, '0'..='9' | '.'));
    let has_delay = rest.len() < content.len();
    let is_separated = rest
        .chars()
        .next()
        .is_none_or(|next| matches!(next, ';' | ',') || next.is_ascii_whitespace());
    if !has_delay || !is_separated {
        return None;
    }
    let rest = rest.trim_ascii_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest);
    Some(rest.trim_ascii_start())
}

/// Returns what follows a leading `url=`.
fn strip_url_label(text: &str) -> Option<&str> {
    let (label, rest) = text.split_at_checked("url".len())?;
    if !label.eq_ignore_ascii_case("url") {
        return None;
    }
    let url = rest.trim_ascii_start().strip_prefix('=')?;
    Some(url.trim_ascii_start())
}

pub fn srcset_urls(srcset: &str) -> impl Iterator<Item = &str> {
    srcset_candidates(srcset).map(|(url, _)| url)
}

/// Returns each URL of a `srcset` with its descriptors, such as `2x`. A URL may contain commas, and
/// so may parentheses in its descriptors.
pub fn srcset_candidates(srcset: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = srcset;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character: char| {
            character == ',' || character.is_ascii_whitespace()
        });
        let url = rest.split_ascii_whitespace().next()?;
        rest = &rest[url.len()..];
        let after_url = rest;
        if !url.ends_with(',') {
            rest = skip_descriptors(rest);
        }
        let descriptors = &after_url[..after_url.len() - rest.len()];
        Some((url.trim_end_matches(','), descriptors.trim_ascii()))
    })
}

/// Skips to the first comma that is outside parentheses.
fn skip_descriptors(text: &str) -> &str {
    let mut in_parentheses = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => in_parentheses = true,
            b')' => in_parentheses = false,
            b',' if !in_parentheses => return &text[at..],
            _ => {}
        }
    }
    ""
}
