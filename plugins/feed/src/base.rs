//! Applies `xml:base`, which the host cannot, since it may differ from one link to the next.

/// Merges a reference with a base, as RFC 3986 does. The base may be relative, and then so is the
/// result; the host finishes the job, and removes dot segments.
pub fn join(base: &str, href: &str) -> String {
    if scheme_length(href) > 0 {
        return href.into();
    }
    let base = base.split('#').next().unwrap_or_default();
    let without_query = base.split('?').next().unwrap_or_default();
    let scheme = scheme_length(base);
    let origin = match without_query[scheme..].strip_prefix("//") {
        Some(rest) => scheme + 2 + rest.find('/').unwrap_or(rest.len()),
        None => scheme,
    };
    let path = &without_query[origin..];
    let last_segment = path.rsplit('/').next().unwrap_or_default();
    let kept = match href.as_bytes() {
        [] | [b'#', ..] => base,
        [b'?', ..] => without_query,
        [b'/', b'/', ..] => &base[..scheme],
        [b'/', ..] => &base[..origin],
        _ if last_segment == ".." || path.is_empty() && origin > 0 => return [without_query, "/", href].concat(),
        _ => &without_query[..without_query.len() - last_segment.len()],
    };
    [kept, href].concat()
}

/// With its colon; 0 if there is none.
fn scheme_length(url: &str) -> usize {
    let name = url.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    if url.starts_with(|first: char| first.is_ascii_alphabetic()) && url[name..].starts_with(':') {
        name + 1
    } else {
        0
    }
}
