//! Groups a host's URLs into families, for the rules against traps.

use super::UrlParts;

/// The family that a URL belongs to on its host, such as `/blog/#/*` or `/search?q=*`.
pub fn pattern(parts: &UrlParts) -> String {
    let (fixed, name) = match parts.query {
        Some(query) => (
            parts.path,
            Some(query.split(['=', '&']).next().unwrap_or_default()),
        ),
        None => (
            parts
                .path
                .trim_end_matches('/')
                .trim_end_matches(|c| c != '/'),
            None,
        ),
    };
    let mut pattern = String::new();
    for c in fixed
        .chars()
        .chain(
            name.iter()
                .flat_map(|name| "?".chars().chain(name.chars()).chain("=".chars())),
        )
        .take(100)
    {
        if !c.is_ascii_digit() || !pattern.ends_with('#') {
            pattern.push(if c.is_ascii_digit() { '#' } else { c });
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
        assert_eq!(
            [of("/blog/2031/title"), of("/blog/2032/other/")],
            ["/blog/#/*"; 2]
        );
        assert_eq!([of("/search?q=1&x=2"), of("/a")], ["/search?q=*", "/*"]);
    }
}
