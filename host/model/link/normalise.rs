//! The key under which a URL counts as seen. A URL is always sent as it was written.
//!
//! The key keeps path case, `%2F` and the trailing slash, because servers tell those apart.

use std::borrow::Cow;

use super::parts::UrlParts;
use super::route;

/// Parameters that only track where a visitor came from.
const TRACKING: &[&str] = &[
    "fbclid",
    "gclid",
    "gclsrc",
    "dclid",
    "gbraid",
    "wbraid",
    "gad_source",
    "msclkid",
    "yclid",
    "twclid",
    "ttclid",
    "igshid",
    "srsltid",
    "mc_cid",
    "mc_eid",
    "_ga",
    "_gl",
    "_hsenc",
    "_hsmi",
    "mkt_tok",
    "pk_campaign",
    "pk_kwd",
];
/// Names that only ever hold a session.
const SESSION: &[&str] = &["phpsessid", "jsessionid", "cftoken", "oscsid", "zenid"];
/// Names that some sites use for content, such as a conference's session 12. The value decides.
const PERHAPS_SESSION: &[&str] = &[
    "sid",
    "s",
    "sessid",
    "session",
    "sessionid",
    "session_id",
    "session-id",
];

/// Returns the normalised form of a URL: with one spelling of each escape, without tracking and
/// session parameters, and with the query sorted by name.
pub fn key(url: &str) -> Cow<'_, str> {
    match route::split(url) {
        (address, "") => address_key(address),
        (address, fragment) => [&address_key(address), fragment].concat().into(),
    }
}

fn address_key(url: &str) -> Cow<'_, str> {
    let parts = UrlParts::of(url);
    if is_certainly_normal(&parts) {
        return Cow::Borrowed(url);
    }
    let mut key = String::with_capacity(url.len());
    key.push_str(if parts.https { "https://" } else { "http://" });
    key.push_str(parts.host);
    if let Some(port) = parts.port {
        key.push_str(&format!(":{port}"));
    }
    let target = escapes(parts.target.as_bytes());
    let (path, query) = target.split_once('?').unwrap_or((&target, ""));
    // Without ColdFusion's token beside it, `cfid` is some other ID.
    let is_coldfusion = target
        .split(['?', '&', ';'])
        .any(|pair| starts_with_ignore_case(pair, "cftoken="));
    let is_kept = |pair: &str| {
        let is_coldfusion_id = is_coldfusion && starts_with_ignore_case(pair, "cfid=");
        !is_tracking_or_session(pair) && !is_coldfusion_id
    };
    push_path(&mut key, path, is_kept);
    push_query(&mut key, query, is_kept);
    Cow::Owned(key)
}

/// A quick check that a URL is its own key, as most are.
fn is_certainly_normal(parts: &UrlParts) -> bool {
    let may_change = |byte: u8| !is_plain(byte) || matches!(byte, b'?' | b';' | b'(');
    !parts.target.bytes().any(may_change)
        && !parts.origin.contains(".:")
        && !parts.origin.ends_with('.')
}

/// Appends a path, without session segments and with only the `;` parameters that `is_kept`
/// accepts.
fn push_path(key: &mut String, path: &str, is_kept: impl Fn(&str) -> bool) {
    let path_start = key.len();
    for segment in path.split('/').skip(1) {
        let segment_start = key.len();
        let mut pieces = segment.split(';');
        key.push('/');
        key.push_str(pieces.next().unwrap_or_default());
        for parameter in pieces.filter(|parameter| is_kept(parameter)) {
            key.push(';');
            key.push_str(parameter);
        }
        if is_session_segment(&key[segment_start + 1..]) {
            key.truncate(segment_start);
        }
    }
    if key.len() == path_start {
        key.push('/');
    }
}

/// Appends the query parameters that `is_kept` accepts, sorted by name.
fn push_query(key: &mut String, query: &str, is_kept: impl Fn(&str) -> bool) {
    let mut pairs: Vec<Cow<str>> = Vec::new();
    for pair in query.split('&') {
        // Some forums separate their parameters with `;`, so a session's value ends there.
        if pair.contains(';') {
            let kept: Vec<_> = pair.split(';').filter(|piece| is_kept(piece)).collect();
            pairs.push(kept.join(";").into());
        } else if is_kept(pair) {
            pairs.push(pair.into());
        }
    }
    pairs.retain(|pair| !pair.is_empty());
    // The sort is stable, since the order of one name's values can matter.
    pairs.sort_by(|a, b| a.split('=').next().cmp(&b.split('=').next()));
    for (index, pair) in pairs.iter().enumerate() {
        key.push(if index == 0 { '?' } else { '&' });
        key.push_str(pair);
    }
}

fn starts_with_ignore_case(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// Whether a `name=value` pair only tracks a visitor or holds a session.
fn is_tracking_or_session(pair: &str) -> bool {
    let Some((name, value)) = pair.split_once('=') else {
        return false;
    };
    let is_among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let is_token = value.len() == 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    starts_with_ignore_case(name, "utm_")
        || starts_with_ignore_case(name, "aspsessionid")
        || is_among(TRACKING)
        || is_among(SESSION)
        || (is_token && is_among(PERHAPS_SESSION))
}

/// Whether a path segment is ASP.NET's cookieless session, `(S(24 letters and digits))`.
fn is_session_segment(segment: &str) -> bool {
    let token = segment
        .strip_prefix("(S(")
        .and_then(|rest| rest.strip_suffix("))"));
    token.is_some_and(|token| {
        token.len() == 24 && token.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// Whether [`escapes`] leaves this byte as it is.
fn is_plain(byte: u8) -> bool {
    matches!(byte, b'!' | b'$' | b'&' | b'('..=b';' | b'=' | b'?'..=b'Z' | b'_' | b'a'..=b'z' | b'~')
}

/// Normalises percent-encoding: unreserved bytes are unescaped, hex digits are in upper case, and
/// bytes that only some clients escape are always escaped.
pub fn escapes(mut text: &[u8]) -> String {
    let mut out = String::with_capacity(text.len());
    while let Some(&first) = text.first() {
        let (byte, stays_bare, length) = match leading_escape(text) {
            Some(byte) => (byte, is_unreserved(byte), "%00".len()),
            None => (first, is_plain(first), 1),
        };
        if stays_bare {
            out.push(byte.into());
        } else {
            out.push_str(percent_encoding::percent_encode_byte(byte));
        }
        text = &text[length..];
    }
    out
}

/// Decodes the `%XX` that `text` starts with, if it does.
fn leading_escape(text: &[u8]) -> Option<u8> {
    let &[b'%', high, low, ..] = text else {
        return None;
    };
    let hex = |digit: u8| char::from(digit).to_digit(16);
    Some((hex(high)? * 16 + hex(low)?) as u8)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use url::Url;

    use super::*;
    use crate::link::fetchable::fetchable;

    fn key_of(target: &str) -> String {
        key(&fetchable(Url::parse("http://a.test/").unwrap().join(target).unwrap()).unwrap())
            .into_owned()
    }

    #[test]
    fn spellings_of_one_page_share_a_key() {
        let token = "0123456789abcdef0123456789abcdef";
        for (a, b) in [
            ("/a~b", "/a%7eb"),
            ("/café", "/caf%c3%a9"),
            ("/a[1]|", "/a%5B1%5D%7c"),
            ("/?b=2&a=1", "/?a=1&&b=2&"),
            ("/", "/?"),
            ("/?a=1", "/?UTM_source=x&a=1&fbclid=y"),
            ("/a", "/a;JSESSIONID=1?PHPSESSID=2"),
            ("/a", &format!("/a?sid={token}")),
            ("/a", "/(S(abcdefghijklmnopqrstuv12))/a"),
            ("/", "/(%53(abcdefghijklmnopqrstuv12));jsessionid=1"),
            ("/?topic=1", "/?PHPSESSID=2;topic=1"),
            ("/?topic=1;all", "/?topic=1;PHPSESSID=2;all"),
            ("/", "/?CFID=1&CFTOKEN=2"),
            ("/a", "//A.test.:80/b/../a#part"),
            ("//a.test:81/", "//a.test.:81/"),
        ] {
            assert_eq!(key_of(a), key_of(b));
        }
    }

    #[test]
    fn different_pages_keep_different_keys() {
        for (a, b) in [
            ("/Case", "/case"),
            ("/a%2Fb", "/a/b"),
            ("/a%252Fb", "/a%2Fb"),
            ("/a", "/a/"),
            ("/a//b", "/a/b"),
            ("/?x=1&x=2", "/?x=2&x=1"),
            ("/?q=a%26b", "/?q=a&b"),
            ("/?sid=1", "/?sid=2"),
            ("/?session=keynote", "/?session=lunch"),
            ("/?PHPSESSID=1;topic=1", "/?PHPSESSID=1;topic=2"),
            ("/?cfid=1", "/?cfid=2"),
            ("/a;v=1", "/a;v=2"),
            ("/", "https://a.test/"),
            ("/", "//a.test:81/"),
        ] {
            assert_ne!(key_of(a), key_of(b));
        }
    }

    fn random_text(rng: &mut fastrand::Rng, pieces: &[&str]) -> String {
        (0..rng.usize(..8))
            .map(|_| *rng.choice(pieces).unwrap())
            .collect()
    }

    #[test]
    fn a_key_is_its_own_key_and_stays_on_its_origin() {
        let pieces = "a / / % %2 %41 %2f %25 %3B é ? ? & = ; [ ' \\ ( . utm_x= jsessionid=1 cfid=1 cftoken=2 \
                      (S(abcdefghijklmnopqrstuv12)) (%53(abcdefghijklmnopqrstuv12))";
        let pieces: Vec<_> = pieces.split(' ').collect();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let origin = *rng
                .choice(&["http://a.test", "https://a.test:80", "http://[::1]:81"])
                .unwrap();
            let once = key_of(&format!("{origin}/{}", random_text(&mut rng, &pieces)));
            assert_eq!(key(&once), once);
            assert!(once.starts_with(&format!("{origin}/")), "{once}");
        }
    }

    #[test]
    fn escaping_keeps_the_bytes_and_settles_at_once() {
        let mut rng = fastrand::Rng::with_seed(3);
        let decoded = |text: &[u8]| percent_encoding::percent_decode(text).collect::<Vec<_>>();
        for _ in 0..5000 {
            let byte = |_| {
                if rng.bool() {
                    rng.u8(..)
                } else {
                    *rng.choice(b"%%%257eF").unwrap()
                }
            };
            let text: Vec<_> = (0..8).map(byte).collect();
            let spelt = escapes(&text);
            assert_eq!(decoded(spelt.as_bytes()), decoded(&text));
            assert_eq!(escapes(spelt.as_bytes()), spelt);
        }
    }

    /// Writes a page, given as its segments and parameters, in one of the many ways that mean the
    /// same.
    fn spell(rng: &mut fastrand::Rng, segments: &[String], pairs: &[(String, String)]) -> String {
        let escape = |rng: &mut fastrand::Rng, text: &str| -> String {
            let byte = |byte: u8| match rng.u8(..3) {
                0 if is_unreserved(byte) => char::from(byte).into(),
                1 => format!("%{byte:02x}"),
                _ => format!("%{byte:02X}"),
            };
            text.bytes().map(byte).collect()
        };
        let mut url = String::from(
            *rng.choice(&["//a.test", "//A.TEST.", "//me@a.test:80/x/.."])
                .unwrap(),
        );
        for segment in segments {
            url += &format!(
                "/{}{}",
                escape(rng, segment),
                rng.choice(&["", "", ";jsessionid=7"]).unwrap()
            );
        }
        url.push('?');
        for (name, value) in pairs {
            url += *rng.choice(&["", "&", "gclid=1&", "PHPSESSID=7;"]).unwrap();
            url += &format!("{}={}&", escape(rng, name), escape(rng, value));
        }
        url
    }

    #[test]
    fn two_urls_share_a_key_exactly_when_they_name_one_page() {
        let mut rng = fastrand::Rng::with_seed(4);
        // So few words that most pages come up again, and most differ from another in one place.
        let words = [
            "", "a", "A", "é", "/", "%2F", "?", "&", "=", ";", "+", " ", "sid",
        ];
        let word = |rng: &mut fastrand::Rng| rng.choice(words).unwrap().to_owned();
        let mut keys = HashMap::new();
        let mut pages = HashMap::new();
        for _ in 0..10_000 {
            let segments: Vec<_> = (0..rng.u8(1..3)).map(|_| word(&mut rng)).collect();
            let mut pairs: Vec<_> = (0..rng.u8(..3))
                .map(|_| (word(&mut rng), word(&mut rng)))
                .collect();
            let key = key_of(&spell(&mut rng, &segments, &pairs));
            pairs.sort_by(|a, b| a.0.cmp(&b.0));
            let page = (segments, pairs);
            assert_eq!(*keys.entry(page.clone()).or_insert(key.clone()), key);
            assert_eq!(*pages.entry(key).or_insert(page.clone()), page);
        }
        assert!((2000..8000).contains(&keys.len()));
    }

    #[test]
    fn order_escaping_and_tracking_never_change_a_key() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let mut pairs: Vec<_> = (0..rng.u8(1..6))
                .map(|n| format!("k{n}={}", random_text(&mut rng, &["a", "é", "%2F", "+"])))
                .collect();
            let before = key_of(&format!("/p?{}", pairs.join("&")));
            pairs.push("utm_medium=mail".into());
            rng.shuffle(&mut pairs);
            assert_eq!(
                key_of(&format!("/%70?{}#top", pairs.join("&").replace('k', "%6b"))),
                before
            );
        }
    }
}
