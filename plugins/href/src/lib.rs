//! Resolves references that the host cannot: those under an `xml:base`, and those written into content.
//!
//! The `url` crate would bring its Unicode tables into each plugin. Here, host names and escapes stay as written.

#[cfg(test)]
mod tests;

/// Resolves a reference against an absolute base. The scheme of the result is in lower case.
pub fn absolute(base: &str, href: &str) -> String {
    // Browsers ignore padding and line breaks, and read a backslash in a path as a slash.
    let href = href
        .trim_matches(|character| character <= ' ')
        .replace(['\t', '\n', '\r'], "");
    let (path, rest) = split_after_path(&href);
    let url = join(base, &(path.replace('\\', "/") + rest));

    let (scheme, rest) = url.split_at(scheme_length(&url));
    let scheme = scheme.to_ascii_lowercase();
    let Some((location, rest)) = rest.strip_prefix("//").map(split_after_path) else {
        return scheme + rest;
    };
    let (authority, path) = location.split_once('/').unwrap_or((location, ""));
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    if matches!(path.rsplit('/').next(), Some("." | "..")) {
        segments.push("");
    }
    [&scheme, "//", authority, "/", &segments.join("/"), rest].concat()
}

fn split_after_path(url: &str) -> (&str, &str) {
    url.split_at(url.find(['?', '#']).unwrap_or(url.len()))
}

/// Merges a reference with a base, as RFC 3986 does. The base may be relative, and then so is the
/// result; dot segments stay in it.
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
        _ if last_segment == ".." || path.is_empty() && origin > 0 => {
            return [without_query, "/", href].concat();
        }
        _ => &without_query[..without_query.len() - last_segment.len()],
    };
    [kept, href].concat()
}

/// With its colon; 0 if there is none.
fn scheme_length(url: &str) -> usize {
    let name = url
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
        .count();
    if url.starts_with(|first: char| first.is_ascii_alphabetic()) && url[name..].starts_with(':') {
        name + 1
    } else {
        0
    }
}
