//! SURT, the canonical form under which replay tools look a URL up.
//!
//! It loses much of a URL, so the crawler never uses it to decide whether a URL has been seen.

use crawlhost_model::link::UrlParts;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');

/// Converts `https://www.Example.com/A/?b=2&a=1` to `com,example)/a?a=1&b=2`, as pywb does.
pub fn key(url: &str) -> String {
    let parts = UrlParts::of(url);
    let host = without_www(parts.host).trim_matches(['[', ']']);
    let mut key = reversed_authority(host, parts.port);
    key.push('/');
    key.push_str(&canonical_path(&canonical_escapes(parts.path)));
    let query = without_session_ids(&canonical_escapes(parts.query.unwrap_or_default()));
    if !query.is_empty() {
        key.push('?');
        key.push_str(&sorted_query(&query));
    }
    key
}

/// Converts `https://www.Example.com/A/?b=2&a=1` to `com,example)/a/?a=1&b=2`, as ReplayWeb.page
/// does. Unlike [`key`], this keeps slashes, escapes and session IDs.
pub fn replayweb_key(url: &str) -> String {
    let parts = UrlParts::of(url);
    let mut key = reversed_authority(without_www(parts.host), parts.port);
    key.push_str(&parts.path.to_ascii_lowercase());
    if let Some(query) = parts.query.filter(|query| !query.is_empty()) {
        let query = query.to_ascii_lowercase();
        let mut pairs: Vec<_> = query.split('&').collect();
        pairs.sort_unstable();
        key.push('?');
        key.push_str(&pairs.join("&"));
    }
    key
}

fn reversed_authority(host: &str, port: Option<u16>) -> String {
    let labels = host.rsplit('.').collect::<Vec<_>>().join(",");
    match port {
        Some(port) => format!("{labels}:{port})"),
        None => format!("{labels})"),
    }
}

/// Removes a first label such as `www` or `www2`.
fn without_www(host: &str) -> &str {
    if let Some((label, rest)) = host.split_once('.')
        && let Some(number) = label.strip_prefix("www")
        && number.bytes().all(|byte| byte.is_ascii_digit())
    {
        return rest;
    }
    host
}

fn sorted_query(query: &str) -> String {
    let mut pairs: Vec<_> = query.split('&').collect();
    pairs.sort_by_key(|pair| match pair.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (*pair, None),
    });
    pairs.join("&")
}

/// Undoes escapes however deeply they are nested, escapes only what must be, and lowers the case.
fn canonical_escapes(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    loop {
        let decoded: Vec<u8> = percent_decode(&bytes).collect();
        if decoded.len() == bytes.len() {
            return percent_encode(&bytes, ESCAPED)
                .to_string()
                .to_ascii_lowercase();
        }
        bytes = decoded;
    }
}

/// Removes a path's outer slashes, its empty and dot segments, and ASP.NET's session ID.
fn canonical_path(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        let is_session = is_aspnet_session(segment) && path.contains(".aspx");
        if segment == ".." && !kept.is_empty() {
            kept.pop();
        } else if segment != "." && !is_session {
            kept.push(segment);
        }
    }
    kept.retain(|segment| !segment.is_empty());
    kept.join("/")
}

/// Matches the path segments `(TOKEN)` and `(s(TOKEN))`.
fn is_aspnet_session(segment: &str) -> bool {
    fn in_parentheses(text: &str) -> Option<&str> {
        text.strip_prefix('(')?.strip_suffix(')')
    }
    let inner = in_parentheses(segment).unwrap_or(segment);
    let token = inner.get(1..).and_then(in_parentheses).unwrap_or(inner);
    segment.starts_with('(') && is_token(token, 24)
}

fn is_token(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Removes session IDs from a query. It cuts where pywb does, which may leave a part of a name or a
/// separator behind.
fn without_session_ids(query: &str) -> String {
    let mut query = query.to_owned();
    remove_session_id(&mut query, "jsessionid", 0, 32);
    remove_session_id(&mut query, "phpsessid", 0, 32);
    remove_session_id(&mut query, "sid", 0, 32);
    remove_session_id(&mut query, "aspsessionid", 8, 24);
    // ColdFusion's session is two parameters in a row.
    if let Some(start) = query.rfind("cfid=") {
        let mut pairs = query[start..].splitn(3, '&');
        let second_pair = pairs.nth(1).unwrap_or_default();
        let rest = pairs.next().unwrap_or_default();
        if second_pair.starts_with("cftoken=") {
            query = format!("{}{rest}", &query[..start]);
        }
    }
    query
}

/// Removes the last parameter that consists of `name`, `suffix_length` more bytes, `=` and a token.
fn remove_session_id(query: &mut String, name: &str, suffix_length: usize, token_length: usize) {
    let is_session_at = |start: &usize| {
        let after_name = &query[start + name.len()..];
        let parameter = after_name.split('&').next().unwrap_or_default();
        parameter.split_once('=').is_some_and(|(suffix, token)| {
            suffix.len() == suffix_length && is_token(token, token_length)
        })
    };
    let mut starts = query.rmatch_indices(name).map(|(start, _)| start);
    if let Some(start) = starts.find(is_session_at) {
        let end = start + name.len() + suffix_length + "=".len() + token_length + "&".len();
        query.replace_range(start..end.min(query.len()), "");
    }
}

#[cfg(test)]
mod tests {
    /// The keys are those of `getSurt` in warcio.js 2.4.
    #[test]
    fn replayweb_keeps_what_pywb_folds() {
        for (url, key) in [
            (
                "https://www2.example.com/A//b/?b=2&a=1&a-b",
                "com,example)/a//b/?a-b&a=1&b=2",
            ),
            ("http://[::1]:8080/", "[::1]:8080)/"),
            (
                "http://a.test/caf%C3%A9%2520%7E?",
                "test,a)/caf%c3%a9%2520%7e",
            ),
        ] {
            assert_eq!(super::replayweb_key(url), key);
        }
    }

    #[test]
    fn keys_are_folded_as_replay_tools_fold_them() {
        for (url, key) in [
            (
                "https://www2.example.com/A//b/?b=2&a=1&a",
                "com,example)/a/b?a&a=1&b=2",
            ),
            ("http://127.0.0.1:8080/", "1,0,0,127:8080)/"),
            ("http://a.test/caf%C3%A9%2520%7E?", "test,a)/caf%c3%a9%20~"),
            (
                "http://a.test/?PHPSESSID=0123456789abcdef0123456789abcdef&x=1",
                "test,a)/?x=1",
            ),
        ] {
            assert_eq!(super::key(url), key);
        }
    }
}
