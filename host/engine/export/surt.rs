//! The key under which replay tools look a URL up. It loses much, so it never decides what is seen.

use crawlhost_model::link::UrlParts;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');

/// `https://www.Example.com/A/?b=2&a=1` as `com,example)/a?a=1&b=2`.
pub fn key(url: &str) -> String {
    let parts = UrlParts::of(url);
    let is_www = |label: &str| {
        label
            .strip_prefix("www")
            .is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()))
    };
    let host = parts
        .host
        .split_once('.')
        .filter(|(label, _)| is_www(label))
        .map_or(parts.host, |(_, rest)| rest);
    let mut key = host
        .trim_matches(['[', ']'])
        .rsplit('.')
        .collect::<Vec<_>>()
        .join(",");
    key.extend(parts.port.map(|port| format!(":{port}")));
    key.push_str(")/");
    key.push_str(&path(&respell(parts.path)));
    let query = without_session(&respell(parts.query.unwrap_or_default()));
    if !query.is_empty() {
        let mut pairs: Vec<_> = query.split('&').collect();
        pairs.sort_by_key(|pair| {
            pair.split_once('=')
                .map_or((*pair, None), |(name, value)| (name, Some(value)))
        });
        key.extend(["?", &pairs.join("&")]);
    }
    key
}

/// In lower case, with escapes undone however deep they go, and redone only where they must be.
fn respell(text: &str) -> String {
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

/// Without slashes at its ends, dot segments or ASP.NET's session.
fn path(path: &str) -> String {
    let is_session = |segment: &str| {
        let token = segment
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .unwrap_or(segment);
        let token = token
            .get(1..)
            .and_then(|rest| rest.strip_prefix('(')?.strip_suffix(')'))
            .unwrap_or(token);
        segment.starts_with('(')
            && token.len() == 24
            && token.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." if kept.pop().is_some() => {}
            _ if is_session(segment) && path.contains(".aspx") => {}
            _ => kept.push(segment),
        }
    }
    kept.retain(|segment| !segment.is_empty());
    kept.join("/")
}

/// Cuts where pywb does, which may leave a part of a name or a separator behind.
fn without_session(query: &str) -> String {
    let mut query = query.to_owned();
    for (name, suffix, length) in [
        ("jsessionid", 0, 32),
        ("phpsessid", 0, 32),
        ("sid", 0, 32),
        ("aspsessionid", 8, 24),
    ] {
        let is_session = |(start, _): &(usize, &str)| {
            let pair = query[start + name.len()..]
                .split('&')
                .next()
                .and_then(|pair| pair.split_once('='));
            let is_token = |token: &str| {
                token.len() == length && token.bytes().all(|it| it.is_ascii_alphanumeric())
            };
            pair.is_some_and(|(rest, token)| rest.len() == suffix && is_token(token))
        };
        if let Some((start, _)) = query.rmatch_indices(name).find(is_session) {
            query.replace_range(
                start..query.len().min(start + name.len() + suffix + length + 2),
                "",
            );
        }
    }
    if let Some(start) = query.rfind("cfid=") {
        let mut pairs = query[start..].splitn(3, '&').skip(1);
        if pairs
            .next()
            .is_some_and(|pair| pair.starts_with("cftoken="))
        {
            query = format!("{}{}", &query[..start], pairs.next().unwrap_or_default());
        }
    }
    query
}

#[cfg(test)]
mod tests {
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
