//! The key under which a URL counts as seen. A URL is always sent as it was written.
//!
//! The key keeps path case, `%2F` and the trailing slash, because servers tell those apart.

use std::borrow::Cow;

use super::UrlParts;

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

pub fn key(url: &str) -> Cow<'_, str> {
    let parts = UrlParts::of(url);
    let rewritable = |byte: &u8| !is_plain(*byte) || matches!(byte, b'?' | b';' | b'(');
    if !parts.target.as_bytes().iter().any(rewritable)
        && !parts.origin.contains(".:")
        && !parts.origin.ends_with('.')
    {
        return Cow::Borrowed(url);
    }
    let mut key = String::with_capacity(url.len());
    key.extend([if parts.https { "https://" } else { "http://" }, parts.host]);
    key.extend(parts.port.map(|port| format!(":{port}")));
    let target = escapes(parts.target.as_bytes());
    let (path, query) = target.split_once('?').unwrap_or((&target, ""));
    // Without ColdFusion's token beside it, `cfid` is some other ID.
    let is_coldfusion = target
        .split(['?', '&', ';'])
        .any(|pair| starts_with(pair, "cftoken="));
    let is_kept = |pair: &&str| !(is_noise(pair) || is_coldfusion && starts_with(pair, "cfid="));
    let origin = key.len();
    for segment in path.split('/').skip(1) {
        let (start, mut pieces) = (key.len(), segment.split(';'));
        key.push('/');
        key.extend(pieces.next());
        key.extend(pieces.filter(is_kept).flat_map(|piece| [";", piece]));
        if is_session_segment(&key[start + 1..]) {
            key.truncate(start);
        }
    }
    key.extend((key.len() == origin).then_some('/'));
    // Some forums part their parameters with `;`, so a session's value ends there.
    let pairs = query.split('&').map(|pair| match pair.contains(';') {
        true => pair
            .split(';')
            .filter(is_kept)
            .collect::<Vec<_>>()
            .join(";")
            .into(),
        false => Some(pair).filter(is_kept).unwrap_or_default().into(),
    });
    let mut pairs: Vec<Cow<str>> = pairs.filter(|pair: &Cow<str>| !pair.is_empty()).collect();
    // Stable, since the order of one name's values can matter.
    pairs.sort_by(|a, b| a.split('=').next().cmp(&b.split('=').next()));
    for (n, pair) in pairs.iter().enumerate() {
        key.extend([if n == 0 { "?" } else { "&" }, pair]);
    }
    Cow::Owned(key)
}

fn starts_with(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

fn is_noise(pair: &str) -> bool {
    let Some((name, value)) = pair.split_once('=') else {
        return false;
    };
    let among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let starts = |prefix: &str| starts_with(name, prefix);
    let is_token = value.len() == 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    starts("utm_")
        || starts("aspsessionid")
        || among(TRACKING)
        || among(SESSION)
        || is_token && among(PERHAPS_SESSION)
}

/// ASP.NET's cookieless session, `(S(24 letters and digits))`.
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
            [high, low, ..] if *first == b'%' => {
                hex(*high).zip(hex(*low)).map(|(high, low)| high << 4 | low)
            }
            _ => None,
        };
        match escaped {
            Some(byte) if is_unreserved(byte) => out.push(byte.into()),
            None if is_plain(*first) => out.push((*first).into()),
            _ => out.push_str(percent_encoding::percent_encode_byte(
                escaped.unwrap_or(*first),
            )),
        }
        text = if escaped.is_some() { &rest[2..] } else { rest };
    }
    out
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use url::Url;

    use super::*;
    use crate::link::fetchable;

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

    /// Writes a page, given as its segments and parameters, in one of the many ways that mean the same.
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
        let (mut keys, mut pages) = (HashMap::new(), HashMap::new());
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
