//! A link, from its text to its key.

use url::Url;

use crawlhost_model::link::{Key, UrlParts, fetchable, normalise};

pub fn url(data: &[u8]) {
    let spelt = normalise::escapes(data);
    assert_eq!(normalise::escapes(spelt.as_bytes()), spelt);
    assert!(
        percent_encoding::percent_decode_str(&spelt).eq(percent_encoding::percent_decode(data))
    );

    let href = String::from_utf8_lossy(data);
    // Text that is no URL can come from a damaged archive, and must not panic.
    Key::of_url(&href);

    let Some(text) = Url::parse("http://a.test/x/y")
        .unwrap()
        .join(&href)
        .ok()
        .and_then(fetchable)
    else {
        return;
    };
    // The crawl cuts URLs at any byte.
    assert!(text.is_ascii());
    let parts = UrlParts::of(&text);
    let Ok(url) = Url::parse(&text) else {
        panic!("{text} cannot be parsed again")
    };
    let host = url.host_str().unwrap();
    assert_eq!(
        (parts.host, parts.port, parts.path, parts.query),
        (
            host.strip_suffix('.').unwrap_or(host),
            url.port(),
            url.path(),
            url.query()
        )
    );
    if parts.host.ends_with('.') {
        return;
    }

    let key = normalise::key(&text);
    assert_eq!(normalise::key(&key), key, "{text}");
    let of_key = UrlParts::of(&key);
    assert_eq!(
        (of_key.https, of_key.host, of_key.port),
        (parts.https, parts.host, parts.port)
    );
    let with = |pair: &str| {
        format!(
            "{text}{}{pair}",
            if parts.query.is_some() { '&' } else { '?' }
        )
    };
    assert_eq!(normalise::key(&with("utm_source=x")), key, "{text}");
    assert_ne!(
        normalise::key(&with("page=1")),
        normalise::key(&with("page=2"))
    );
    assert_ne!(
        normalise::key(&format!("{text};page=1")),
        normalise::key(&format!("{text};page=2"))
    );
}
