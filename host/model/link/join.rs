//! Resolves the plainest links, which are most, several times faster than the full URL parser.

use super::UrlParts;

/// Bytes that stand for themselves in a path and in a query.
static IS_PLAIN: [bool; 256] = {
    let (mut is_plain, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        is_plain[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(
                byte,
                b'/' | b'-' | b'.' | b'_' | b'~' | b'?' | b'=' | b'&' | b'+' | b',' | b';'
            );
        byte += 1;
    }
    is_plain
};

/// What the URL standard makes of `href` on the page `base`, if it has nothing to escape, decode or respell.
/// `None` leaves it to the parser.
pub fn join_plain(base: &UrlParts, href: &str) -> Option<String> {
    let own_scheme = if base.https { "https:" } else { "http:" };
    let scheme = ["https:", "http:"]
        .into_iter()
        .find(|scheme| href.starts_with(scheme));
    let (start, origin, mut rest) = match href[scheme.map_or(0, str::len)..].strip_prefix("//") {
        Some(absolute) => {
            let (authority, rest) =
                absolute.split_at(absolute.bytes().position(|byte| byte == b'/')?);
            let scheme = scheme.unwrap_or(own_scheme);
            let is_own =
                scheme == own_scheme && base.origin.get(scheme.len() + 2..) == Some(authority);
            (is_own || is_canonical(authority)).then_some(([scheme, "//"], authority, rest))?
        }
        None => (["", ""], base.origin, href),
    };
    if rest.is_empty() || rest.starts_with('?') {
        return None;
    }
    let mut folder = base.folder();
    if rest.starts_with('/') {
        folder = "";
    } else {
        rest = rest.strip_prefix("./").unwrap_or(rest);
        while let Some(below) = rest.strip_prefix("../") {
            // The parser will not go up past what looks like a Windows drive.
            let parent = folder[..folder.len().checked_sub(1)?]
                .rfind('/')
                .map_or(1, |slash| slash + 1);
            if folder[parent..].contains([':', '|']) {
                return None;
            }
            (folder, rest) = (&folder[..parent], below);
        }
    }
    let (mut is_plain, mut before) = (true, b'/');
    for byte in rest.bytes() {
        // A segment that starts with a dot may be `.` or `..`.
        (is_plain, before) = (
            is_plain & IS_PLAIN[usize::from(byte)] & ((before != b'/') | (byte != b'.')),
            byte,
        );
    }
    is_plain.then(|| [start[0], start[1], origin, folder, rest].concat())
}

/// Whether the parser would leave a host and port as they are.
fn is_canonical(authority: &str) -> bool {
    let (host, port) = authority
        .split_once(':')
        .map_or((authority, None), |(host, port)| (host, Some(port)));
    let is_number = |port: &str| {
        port.starts_with(|first| ('1'..='9').contains(&first)) && port.parse::<u16>().is_ok()
    };
    let is_label = |label: &str| {
        let is_plain =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        !label.is_empty() && !label.starts_with("xn--") && label.bytes().all(is_plain)
    };
    // A name whose last label starts with a digit may be some spelling of an address.
    let is_name = host
        .rsplit('.')
        .next()
        .is_some_and(|last| last.starts_with(|first: char| first.is_ascii_lowercase()));
    port.is_none_or(|port| is_number(port) && !matches!(port, "80" | "443"))
        && if is_name {
            host.split('.').all(is_label)
        } else {
            host.parse::<std::net::Ipv4Addr>().is_ok()
        }
}

#[cfg(test)]
mod tests {
    use url::Url;

    use super::*;

    #[test]
    fn it_agrees_with_the_parser_whenever_it_answers() {
        let (mut rng, mut answers) = (fastrand::Rng::with_seed(1), 0);
        let pieces = [
            "/", "/", "a", "B.html", "..", "../", "../", "./", ".", "?", "x=1&y", ";", "%2e", "c:",
            "\\", "#", "@",
        ];
        for _ in 0..50_000 {
            let origin = *rng
                .choice(&["http://a.test", "https://[::1]:8080", "http://a.test."])
                .unwrap();
            let mut some = |most| {
                (0..rng.usize(..most))
                    .map(|_| *rng.choice(&pieces).unwrap())
                    .collect::<String>()
            };
            let (path, href) = (some(7), some(5));
            let hosts = "a|b-|xn--|xn--a|B|.|.|.|0|1|01|0x1|256|1.2.3|test|test|:|:0|:80|:443|:81|:081|:+1|:99999|_|@";
            let host: String = (0..rng.usize(..5))
                .map(|_| rng.choice(hosts.split('|').collect::<Vec<_>>()).unwrap())
                .collect();
            let href = match rng.u8(..8) {
                0 => format!("{origin}{href}"),
                1..4 => {
                    format!(
                        "{}{host}{href}",
                        rng.choice(["http://", "https://", "//", "http:", "https:/"])
                            .unwrap()
                    )
                }
                _ => href,
            };
            let base =
                crate::link::fetchable(Url::parse(&format!("{origin}/{path}")).unwrap()).unwrap();
            if let Some(joined) = join_plain(&UrlParts::of(&base), &href) {
                assert_eq!(
                    joined,
                    Url::parse(&base).unwrap().join(&href).unwrap().as_str(),
                    "{href} on {base}"
                );
                answers += 1;
            }
        }
        assert!(answers > 5000, "{answers}");
    }
}
