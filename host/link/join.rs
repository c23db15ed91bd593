//! Resolves the plainest links, which are most, several times faster than the full URL parser.

use super::Parts;

/// What the URL standard makes of `href` on the page `base`, if it stays on that origin and has nothing to
/// escape or decode. `None` leaves it to the parser.
pub fn join_plain(base: &Parts, href: &str) -> Option<String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~?=&+,;".contains(&byte);
    let local = href.strip_prefix(base.origin).filter(|rest| rest.starts_with('/'));
    let mut rest = local.unwrap_or(href);
    if rest.is_empty()
        || rest.starts_with(['?'])
        || local.is_none() && rest.starts_with("//")
        || !rest.bytes().all(is_plain)
    {
        return None;
    }
    let mut folder = base.folder();
    if rest.starts_with('/') {
        folder = "";
    } else {
        rest = rest.strip_prefix("./").unwrap_or(rest);
        while let Some(below) = rest.strip_prefix("../") {
            // The parser will not go up past what looks like a Windows drive.
            let parent = folder[..folder.len().checked_sub(1)?].rfind('/').map_or(1, |slash| slash + 1);
            if folder[parent..].contains([':', '|']) {
                return None;
            }
            (folder, rest) = (&folder[..parent], below);
        }
    }
    let has_dot_segment = rest.starts_with('.') || rest.as_bytes().windows(2).any(|pair| pair == b"/.");
    (!has_dot_segment).then(|| [base.origin, folder, rest].concat())
}

#[cfg(test)]
mod tests {
    use url::Url;

    use super::*;

    #[test]
    fn it_agrees_with_the_parser_whenever_it_answers() {
        let (mut rng, mut answers) = (fastrand::Rng::with_seed(1), 0);
        let pieces =
            ["/", "/", "a", "B.html", "..", "../", "../", "./", ".", "?", "x=1&y", ";", "%2e", "c:", "\\", "#", "@"];
        for _ in 0..50_000 {
            let origin = *rng.choice(&["http://a.test", "https://[::1]:8080", "http://a.test."]).unwrap();
            let mut some = |most| (0..rng.usize(..most)).map(|_| *rng.choice(&pieces).unwrap()).collect::<String>();
            let (path, href) = (some(7), some(5));
            let href = if rng.u8(..5) == 0 { format!("{origin}{href}") } else { href };
            let base = crate::link::fetchable(Url::parse(&format!("{origin}/{path}")).unwrap()).unwrap();
            if let Some(joined) = join_plain(&Parts::of(&base), &href) {
                assert_eq!(joined, Url::parse(&base).unwrap().join(&href).unwrap().as_str(), "{href} on {base}");
                answers += 1;
            }
        }
        assert!(answers > 5000, "{answers}");
    }
}
