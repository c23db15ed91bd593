//! The key under which a URL counts as seen. A URL is always sent as it was written.
//!
//! The key keeps path case, `%2F` and the trailing slash, because servers tell those apart.

use std::borrow::Cow;

use super::Parts;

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
const SESSION: &[&str] = &["phpsessid", "jsessionid", "cfid", "cftoken", "oscsid", "zenid"];
/// Names that some sites use for content, such as a conference's session 12. The value decides.
const PERHAPS_SESSION: &[&str] = &["sid", "s", "sessid", "session", "sessionid", "session_id", "session-id"];

pub fn key(url: &str) -> Cow<'_, str> {
    let parts = Parts::of(url);
    let rewritable = |byte: &u8| !is_plain(*byte) || matches!(byte, b'?' | b';' | b'(');
    if !parts.target.as_bytes().iter().any(rewritable) && !parts.origin.contains(".:") && !parts.origin.ends_with('.') {
        return Cow::Borrowed(url);
    }
    let mut key = String::with_capacity(url.len());
    key.extend([if parts.https { "https://" } else { "http://" }, parts.host]);
    key.extend(parts.port.map(|port| format!(":{port}")));
    for segment in parts.path.split('/').skip(1).filter(|segment| !is_session_segment(segment)) {
        let segment = escapes(segment.as_bytes());
        let mut pieces = segment.split(';');
        key.push('/');
        key.extend(pieces.next());
        key.extend(pieces.filter(|piece| !is_noise(piece)).flat_map(|piece| [";", piece]));
    }
    let query = escapes(parts.query.unwrap_or_default().as_bytes());
    let mut pairs: Vec<&str> = query.split('&').filter(|pair| !pair.is_empty() && !is_noise(pair)).collect();
    // Stable, since the order of one name's values can matter.
    pairs.sort_by_key(|pair| pair.split('=').next());
    for (n, pair) in pairs.into_iter().enumerate() {
        key.extend([if n == 0 { "?" } else { "&" }, pair]);
    }
    Cow::Owned(key)
}

fn is_noise(pair: &str) -> bool {
    let Some((name, value)) = pair.split_once('=') else { return false };
    let among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let starts = |prefix: &str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    let is_token = value.len() == 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    starts("utm_") || starts("aspsessionid") || among(TRACKING) || among(SESSION) || is_token && among(PERHAPS_SESSION)
}

/// ASP.NET's cookieless session, `(S(24 letters and digits))`.
fn is_session_segment(segment: &str) -> bool {
    let token = segment.strip_prefix("(S(").and_then(|rest| rest.strip_suffix("))"));
    token.is_some_and(|token| token.len() == 24 && token.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// Whether the byte stands for itself in the one spelling that [`escapes`] gives.
fn is_plain(byte: u8) -> bool {
    matches!(byte, b'!' | b'$' | b'&' | b'('..=b';' | b'=' | b'?'..=b'Z' | b'_' | b'a'..=b'z' | b'~')
}

/// One spelling for each way to escape the same text: unreserved bytes bare, hex in upper case, and
/// bytes that some clients escape and others do not always escaped.
pub fn escapes(mut text: &[u8]) -> String {
    let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let mut out = String::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let escaped = match rest {
            [high, low, ..] if *first == b'%' => hex(*high).zip(hex(*low)).map(|(high, low)| high << 4 | low),
            _ => None,
        };
        match escaped {
            Some(byte) if is_unreserved(byte) => out.push(byte.into()),
            None if is_plain(*first) => out.push((*first).into()),
            _ => out.push_str(percent_encoding::percent_encode_byte(escaped.unwrap_or(*first))),
        }
        text = if escaped.is_some() { &rest[2..] } else { rest };
    }
    out
}

#[cfg(test)]
mod tests {
    use url::Url;

    use super::*;
    use crate::link::fetchable;

    fn key_of(target: &str) -> String {
        key(&fetchable(Url::parse("http://a.test/").unwrap().join(target).unwrap()).unwrap()).into_owned()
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
            ("/a;v=1", "/a;v=2"),
            ("/", "https://a.test/"),
            ("/", "//a.test:81/"),
        ] {
            assert_ne!(key_of(a), key_of(b));
        }
    }

    fn random_text(rng: &mut fastrand::Rng, pieces: &[&str]) -> String {
        (0..rng.usize(..8)).map(|_| *rng.choice(pieces).unwrap()).collect()
    }

    #[test]
    fn a_key_is_its_own_key() {
        let pieces = ["a", "/", "%", "%2", "%41", "%2f", "%25", "é", "?", "&", "=", ";", "[", "'", " ", "utm_x=", "("];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let once = key_of(&format!("/x{}", random_text(&mut rng, &pieces)));
            assert_eq!(key_of(&once), once);
        }
    }

    #[test]
    fn order_escaping_and_tracking_never_change_a_key() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let mut pairs: Vec<_> =
                (0..rng.u8(1..6)).map(|n| format!("k{n}={}", random_text(&mut rng, &["a", "é", "%2F", "+"]))).collect();
            let before = key_of(&format!("/p?{}", pairs.join("&")));
            pairs.push("utm_medium=mail".into());
            rng.shuffle(&mut pairs);
            assert_eq!(key_of(&format!("/%70?{}#top", pairs.join("&").replace('k', "%6b"))), before);
        }
    }
}
