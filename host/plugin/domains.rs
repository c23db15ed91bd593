//! Counts a page's links to other domains, without the cost of resolving them.

use std::borrow::Cow;

use crawlhost_model::link::{LinkKind, UrlParts, domain_of};
use crawlhost_model::web::headers::has_token;
use foldhash::HashMap;

use crate::data::RawLink;

pub fn links_per_domain(page_url: &str, links: &[(LinkKind, RawLink)]) -> Vec<u32> {
    let page = UrlParts::of(page_url);
    let is_local = |href: &str| {
        href.strip_prefix(page.origin)
            .is_some_and(|rest| rest.starts_with('/'))
    };
    let hosts: Vec<_> = links
        .iter()
        .filter(|(kind, link)| *kind == LinkKind::Page && !is_local(&link.href))
        .filter_map(|(_, link)| host_of(&link.href).filter(|_| !is_nofollow(link)))
        .collect();
    let mut counts = HashMap::<&str, u32>::default();
    for host in &hosts {
        *counts.entry(domain_of(host)).or_default() += 1;
    }
    counts.remove(domain_of(page.host));
    counts.into_values().collect()
}

fn is_nofollow(link: &RawLink) -> bool {
    link.attributes
        .iter()
        .any(|(name, value)| name == "rel" && has_token(value, "nofollow"))
}

/// In lower case. `None` for a relative link, or another scheme than HTTP's.
fn host_of(href: &str) -> Option<Cow<'_, str>> {
    let after = |start: &str| {
        href.split_at_checked(start.len())
            .filter(|(head, _)| head.eq_ignore_ascii_case(start))
            .map(|(_, rest)| rest)
    };
    let authority = ["https://", "http://", "//"]
        .into_iter()
        .find_map(after)?
        .split(['/', '?', '#'])
        .next()?;
    let host = authority.rsplit('@').next()?;
    let host = host
        .rsplit_once(':')
        .filter(|_| !host.ends_with(']'))
        .map_or(host, |(host, _port)| host);
    let host = host.trim_end_matches('.');
    Some(if host.bytes().any(|byte| byte.is_ascii_uppercase()) {
        host.to_ascii_lowercase().into()
    } else {
        host.into()
    })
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
