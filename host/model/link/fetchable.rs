//! Which URLs can be fetched, and in what form.

use url::Url;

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
}
