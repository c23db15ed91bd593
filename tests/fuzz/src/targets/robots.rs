//! The first line is a link to ask about, and the rest a robots.txt.

use std::time::Duration;

use crawlhost_model::link::{UrlParts, fetchable, normalise};
use crawlhost_model::robots::{Rules, parse};

pub fn robots(data: &[u8]) {
    let (href, body) = super::first_line(data);
    let file = parse(body, "crawlhost");
    assert!(file.delay <= Duration::from_hours(24));
    let rules = Rules::compile(&file.rules);
    assert!(
        !matches!(rules, Rules::DisallowAll),
        "the matcher refused {:?}",
        file.rules
    );

    if encoding_rs::Encoding::for_bom(body).is_none() {
        let other: Vec<_> = body
            .iter()
            .map(|byte| if *byte == b'\n' { b'\r' } else { *byte })
            .collect();
        let other = parse(&[b"\xef\xbb\xbf", &other[..]].concat(), "crawlhost");
        assert_eq!(
            (&file.rules, file.delay, &file.sitemaps),
            (&other.rules, other.delay, &other.sitemaps)
        );
    }

    let url = url::Url::parse(&format!("http://a.test/{}", String::from_utf8_lossy(href)))
        .ok()
        .and_then(fetchable);
    let Some(target) = url.as_deref().map(|url| UrlParts::of(url).target) else {
        return;
    };
    assert_eq!(
        rules.allows(target),
        target == "/robots.txt" || by_the_rfc(&file.rules, target),
        "{target}"
    );
}

/// The longest rule that matches decides, and a tie allows. `|` is how the rules spell the end.
fn by_the_rfc(rules: &str, target: &str) -> bool {
    let target = normalise::escapes(target.as_bytes())
        .replace('$', "%24")
        .replace('*', "%2A")
        + "|";
    let matching = rules
        .lines()
        .map(|line| line.split_once(": ").unwrap())
        .filter(|(_, pattern)| {
            let mut pieces = pattern.split('*');
            let rest = target.strip_prefix(pieces.next().unwrap());
            rest.and_then(|rest| {
                pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
            })
            .is_some()
        });
    matching
        .map(|(name, pattern)| (pattern.len(), name == "Allow"))
        .max()
        .is_none_or(|(_, allowed)| allowed)
}
