//! Groups a host's URLs into patterns, for the rules against traps.

use super::parts::UrlParts;

/// Only this many characters of a URL count towards its pattern.
const MAX_CHARS: usize = 100;

/// Returns the pattern of a URL on its host, such as `/blog/#/*` or `/search?q=*`.
///
/// A URL with a query keeps its path and its first parameter's name. Any other keeps its path
/// without the last segment. Each run of digits becomes `#`.
pub fn pattern(parts: &UrlParts) -> String {
    let pieces: &[&str] = match parts.query {
        Some(query) => {
            let first_name = query.split(['=', '&']).next().unwrap_or_default();
            &[parts.path, "?", first_name, "="]
        }
        None => &[parts
            .path
            .trim_end_matches('/')
            .trim_end_matches(|c| c != '/')],
    };
    let mut pattern = String::new();
    for c in pieces
        .iter()
        .flat_map(|piece| piece.chars())
        .take(MAX_CHARS)
    {
        if !c.is_ascii_digit() {
            pattern.push(c);
        } else if !pattern.ends_with('#') {
            pattern.push('#');
        }
    }
    pattern + "*"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_fall_into_patterns() {
        let of = |target: &str| pattern(&UrlParts::of(&format!("http://a.test{target}")));
        assert_eq!(of("/blog/2031/title"), "/blog/#/*");
        assert_eq!(of("/blog/2032/other/"), "/blog/#/*");
        assert_eq!(of("/search?q=1&x=2"), "/search?q=*");
        assert_eq!(of("/a"), "/*");
    }
}
