//! Resolves the plainest links, which are most, several times faster than the full URL parser.

use std::net::Ipv4Addr;

use super::parts::UrlParts;

/// Whether each byte can appear unescaped in both a path and a query.
static IS_PLAIN: [bool; 256] = {
    let mut is_plain = [false; 256];
    let mut byte = 0u8;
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

/// Resolves `href` against `base` as the URL standard does, provided that it has nothing to escape,
/// decode or normalise. Returns `None` if it needs the full parser.
pub fn join_plain(base: &UrlParts, href: &str) -> Option<String> {
    let base_scheme = if base.https { "https:" } else { "http:" };
    let scheme = ["https:", "http:"]
        .into_iter()
        .find(|scheme| href.starts_with(scheme));
    let after_scheme = &href[scheme.map_or(0, str::len)..];
    let Some(absolute) = after_scheme.strip_prefix("//") else {
        let (folder, rest) = resolve_path(base, href)?;
        return Some([base.origin, folder, rest].concat());
    };
    let path_start = absolute.bytes().position(|byte| byte == b'/')?;
    let (authority, target) = absolute.split_at(path_start);
    let scheme = scheme.unwrap_or(base_scheme);
    let is_base_origin =
        scheme == base_scheme && base.origin.get(scheme.len() + 2..) == Some(authority);
    if (is_base_origin || is_canonical(authority)) && is_plain_target(target) {
        Some([scheme, "//", authority, target].concat())
    } else {
        None
    }
}

/// Resolves a link that has no host. Returns the part of the base's path that is kept, and the part
/// of `href` that follows it.
fn resolve_path<'a>(base: &UrlParts<'a>, href: &'a str) -> Option<(&'a str, &'a str)> {
    if href.is_empty() || href.starts_with('?') {
        return None;
    }
    let mut folder = if href.starts_with('/') {
        ""
    } else {
        base.folder()
    };
    let mut rest = href.strip_prefix("./").unwrap_or(href);
    while let Some(after_dots) = rest.strip_prefix("../") {
        let without_slash = &folder[..folder.len().checked_sub(1)?];
        let parent_len = without_slash.rfind('/').map_or(1, |slash| slash + 1);
        // The parser will not go up past what looks like a Windows drive.
        if folder[parent_len..].contains([':', '|']) {
            return None;
        }
        folder = &folder[..parent_len];
        rest = after_dots;
    }
    is_plain_target(rest).then_some((folder, rest))
}

/// Whether the parser would leave a path and query as they are. The loop has no branches, for
/// speed.
fn is_plain_target(target: &str) -> bool {
    let mut is_plain = true;
    let mut previous = b'/';
    for byte in target.bytes() {
        // A segment that starts with a dot may be `.` or `..`.
        let starts_dot_segment = (previous == b'/') & (byte == b'.');
        is_plain &= IS_PLAIN[usize::from(byte)] & !starts_dot_segment;
        previous = byte;
    }
    is_plain
}

/// Whether the parser would leave a host and port as they are.
fn is_canonical(authority: &str) -> bool {
    match authority.split_once(':') {
        Some((host, port)) => is_canonical_port(port) && is_canonical_host(host),
        None => is_canonical_host(authority),
    }
}

fn is_canonical_port(port: &str) -> bool {
    port.starts_with(|first| ('1'..='9').contains(&first))
        && port.parse::<u16>().is_ok()
        && !matches!(port, "80" | "443")
}

fn is_canonical_host(host: &str) -> bool {
    // A host whose last label starts with a digit may be some spelling of an address.
    let last_label = host.rsplit('.').next().unwrap_or_default();
    if last_label.starts_with(|first: char| first.is_ascii_lowercase()) {
        host.split('.').all(is_canonical_label)
    } else {
        host.parse::<Ipv4Addr>().is_ok()
    }
}

fn is_canonical_label(label: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !label.is_empty() && !label.starts_with("xn--") && label.bytes().all(is_plain)
}

#[cfg(test)]
mod tests {
    use url::Url;

    use super::*;
    use crate::link::fetchable::fetchable;

    /// Joins fewer than `limit` random pieces.
    fn random_text(rng: &mut fastrand::Rng, pieces: &[&str], limit: usize) -> String {
        (0..rng.usize(..limit))
            .map(|_| *rng.choice(pieces).unwrap())
            .collect()
    }

    #[test]
    fn it_agrees_with_the_parser_whenever_it_answers() {
        let origins = ["http://a.test", "https://[::1]:8080", "http://a.test."];
        let schemes = ["http://", "https://", "//", "http:", "https:/"];
        let path_pieces = "/ / a B.html .. ../ ../ ./ . ? x=1&y ; %2e c: \\ # @";
        let path_pieces: Vec<_> = path_pieces.split(' ').collect();
        let host_pieces = "a b- xn-- xn--a B . . . 0 1 01 0x1 256 1.2.3 test test \
                           : :0 :80 :443 :81 :081 :+1 :99999 _ @";
        let host_pieces: Vec<_> = host_pieces.split(' ').collect();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut answers = 0;
        for _ in 0..50_000 {
            let origin = rng.choice(origins).unwrap();
            let path = random_text(&mut rng, &path_pieces, 7);
            let href = random_text(&mut rng, &path_pieces, 5);
            let host = random_text(&mut rng, &host_pieces, 5);
            let href = match rng.u8(..8) {
                0 => format!("{origin}{href}"),
                1..4 => format!("{}{host}{href}", rng.choice(schemes).unwrap()),
                _ => href,
            };
            let base = fetchable(Url::parse(&format!("{origin}/{path}")).unwrap()).unwrap();
            if let Some(joined) = join_plain(&UrlParts::of(&base), &href) {
                let expected = Url::parse(&base).unwrap().join(&href).unwrap();
                assert_eq!(joined, expected.as_str(), "{href} on {base}");
                answers += 1;
            }
        }
        assert!(answers > 5000, "{answers}");
    }
}
