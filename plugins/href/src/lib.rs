//! Resolves references that the host cannot: those under an `xml:base`, and those written into
//! content.
//!
//! The `url` crate would bring its Unicode tables into each plugin. Here, host names and escapes
//! stay as written.

#[cfg(test)]
mod tests;

/// Resolves a reference against an absolute base. The scheme of the result is in lower case.
pub fn absolute(base: &str, href: &str) -> String {
    let url = join(base, &clean(href));
    let (scheme, rest) = url.split_at(scheme_length(&url));
    let scheme = scheme.to_ascii_lowercase();
    let Some(after_slashes) = rest.strip_prefix("//") else {
        return scheme + rest;
    };
    let (location, query_and_fragment) = split_after_path(after_slashes);
    let (authority, path) = location.split_once('/').unwrap_or((location, ""));
    let path = remove_dot_segments(path);
    [&scheme, "//", authority, "/", &path, query_and_fragment].concat()
}

/// Reads a reference as browsers do: they ignore padding, tabs and line breaks, and take a
/// backslash in a path for a slash.
fn clean(href: &str) -> String {
    let href = href
        .trim_matches(|character| character <= ' ')
        .replace(['\t', '\n', '\r'], "");
    let (path, query_and_fragment) = split_after_path(&href);
    path.replace('\\', "/") + query_and_fragment
}

/// Splits a URL where its query or fragment starts.
fn split_after_path(url: &str) -> (&str, &str) {
    url.split_at(url.find(['?', '#']).unwrap_or(url.len()))
}

/// Resolves the `.` and `..` in a path that is given without its leading slash.
fn remove_dot_segments(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "." => {}
            ".." => {
                segments.pop();
            }
            _ => segments.push(segment),
        }
    }
    // A path that ends in a dot segment names a folder, so it gets a final slash.
    if matches!(path.rsplit('/').next(), Some("." | "..")) {
        segments.push("");
    }
    segments.join("/")
}

/// Merges a reference with a base, as RFC 3986 does. The base may be relative, and then so is the
/// result; dot segments stay in it.
pub fn join(base: &str, href: &str) -> String {
    if scheme_length(href) > 0 {
        return href.into();
    }
    let without_fragment = base.split('#').next().unwrap_or_default();
    let without_query = without_fragment.split('?').next().unwrap_or_default();
    let scheme_end = scheme_length(without_fragment);
    let path_start = match without_query[scheme_end..].strip_prefix("//") {
        Some(rest) => scheme_end + "//".len() + rest.find('/').unwrap_or(rest.len()),
        None => scheme_end,
    };
    let path = &without_query[path_start..];
    let last_segment = path.rsplit('/').next().unwrap_or_default();
    let lacks_final_slash = last_segment == ".." || (path.is_empty() && path_start > 0);
    let prefix = match href.as_bytes() {
        [] | [b'#', ..] => without_fragment,
        [b'?', ..] => without_query,
        [b'/', b'/', ..] => &base[..scheme_end],
        [b'/', ..] => &base[..path_start],
        _ if lacks_final_slash => return [without_query, "/", href].concat(),
        _ => &without_query[..without_query.len() - last_segment.len()],
    };
    [prefix, href].concat()
}

/// The length of a URL's scheme with its colon, or 0 if it has none.
fn scheme_length(url: &str) -> usize {
    let name_length = url
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
        .count();
    let starts_with_letter = url.starts_with(|first: char| first.is_ascii_alphabetic());
    if starts_with_letter && url[name_length..].starts_with(':') {
        name_length + 1
    } else {
        0
    }
}
