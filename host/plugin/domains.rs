//! Counts a page's links to other domains, without the cost of resolving them.

use std::borrow::Cow;

use crawlhost_model::link::{LinkKind, UrlParts, domain_of};
use crawlhost_model::web::headers::has_token;
use foldhash::HashMap;

use crate::output::RawLink;

/// Returns how many links go to each registrable domain but the page's own, in no particular order.
/// Only links to pages count, and not those marked `nofollow`.
pub fn links_per_domain(page_url: &str, links: &[(LinkKind, RawLink)]) -> Vec<u32> {
    let page = UrlParts::of(page_url);
    let is_local = |href: &str| {
        href.strip_prefix(page.origin)
            .is_some_and(|rest| rest.starts_with('/'))
    };
    let hosts: Vec<_> = links
        .iter()
        .filter(|(kind, link)| *kind == LinkKind::Page && !is_local(&link.href))
        .filter_map(|(_, link)| followed_host(link))
        .collect();
    let mut counts = HashMap::<&str, u32>::default();
    for host in &hosts {
        *counts.entry(domain_of(host)).or_default() += 1;
    }
    counts.remove(domain_of(page.host));
    counts.into_values().collect()
}

/// Returns the host that a link names, unless the link is `nofollow`.
fn followed_host(link: &RawLink) -> Option<Cow<'_, str>> {
    let host = host_of(&link.href)?;
    if is_nofollow(link) {
        return None;
    }
    Some(host)
}

fn is_nofollow(link: &RawLink) -> bool {
    link.attributes
        .iter()
        .any(|(name, value)| name == "rel" && has_token(value, "nofollow"))
}

/// Returns a link's host in lower case, or `None` if the link is relative or is not for HTTP.
fn host_of(href: &str) -> Option<Cow<'_, str>> {
    let after_scheme = ["https://", "http://", "//"]
        .into_iter()
        .find_map(|prefix| strip_prefix_ignoring_case(href, prefix))?;
    let authority = after_scheme.split(['/', '?', '#']).next()?;
    let host_and_port = authority.rsplit('@').next()?;
    let host = match host_and_port.rsplit_once(':') {
        // The colons in an IPv6 address do not start a port.
        Some((host, _port)) if !host_and_port.ends_with(']') => host,
        _ => host_and_port,
    };
    let host = host.trim_end_matches('.');
    if host.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Some(host.to_ascii_lowercase().into())
    } else {
        Some(host.into())
    }
}

fn strip_prefix_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn followed_links_are_counted_by_registrable_domain() {
        let link = |href: &str, rel: &str| {
            (
                LinkKind::Page,
                RawLink {
                    href: href.into(),
                    text: String::new(),
                    attributes: vec![("rel".into(), rel.into())],
                },
            )
        };
        let own = [
            "/a",
            "https://www.a.co.uk/b",
            "//shop.a.co.uk",
            "mailto:me@z.test",
        ];
        let others = [
            "http://b.co.uk",
            "HTTPS://me@x.B.co.uk.:8/?q",
            "//b.co.uk#top",
            "https://www.a.co.uk.c.test/",
        ];
        let mut links: Vec<_> = own
            .iter()
            .chain(&others)
            .map(|href| link(href, ""))
            .collect();
        links.push(link("http://d.test/", "ugc NoFollow"));
        let mut counts = links_per_domain("https://www.a.co.uk/", &links);
        counts.sort_unstable();
        assert_eq!(counts, [1, 3]);
    }
}
