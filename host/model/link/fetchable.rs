//! Which URLs can be fetched, and in what form.

use url::Url;

use super::route;

/// A longer URL is refused.
pub const MAX_URL_BYTES: usize = 2048;

/// Returns a URL as it will be sent, without a fragment, a user name or a password. Returns `None`
/// unless it is HTTP or HTTPS.
pub fn fetchable(mut url: Url) -> Option<String> {
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        url.set_password(None).ok()?;
        url.set_username("").ok()?;
    }
    Some(url.into())
}

/// Like [`fetchable()`], but keeps a [hash route](super::route).
pub fn fetchable_with_route(url: Url) -> Option<String> {
    let route = url.fragment().and_then(route::in_fragment);
    let fragment = route.map(|route| format!("#{route}")).unwrap_or_default();
    Some(fetchable(url)? + &fragment)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_web_urls_are_fetchable_and_they_lose_their_secrets() {
        let check = |url| fetchable(Url::parse(url).unwrap());
        assert_eq!(
            check("HTTP://me:pw@Example.COM:80/a/../b?q#f").unwrap(),
            "http://example.com/b?q"
        );
        assert_eq!(check("mailto:a@example.com"), None);
    }

    #[test]
    fn a_route_is_kept_and_an_anchor_is_not() {
        for (fragment, kept) in [
            ("#/a?b=1", "#/a?b=1"),
            ("#!a", "#!a"),
            ("#/a#top", "#/a"),
            ("#/a#request-0123456789abcdef", "#/a"),
            ("#top", ""),
            ("#/", ""),
            ("#!", ""),
        ] {
            let url = Url::parse(&format!("http://a.test/{fragment}")).unwrap();
            assert_eq!(
                fetchable_with_route(url),
                Some(format!("http://a.test/{kept}"))
            );
        }
    }
}
