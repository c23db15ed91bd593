//! Turns hrefs into links: resolved, fingerprinted, and marked with the way that led to them.

use std::borrow::Cow;
use std::sync::Arc;

use crawlhost_archive::secrets;
use crawlhost_model::link::{
    Link, LinkKind, MAX_URL_BYTES, Note, Partitioner, Provenance, TDMREP_PATH, UrlId, UrlParts,
    fetchable, join_plain,
};
use crawlhost_model::page::Outlink;
use crawlhost_model::response::Response;
use crawlhost_model::robots::RobotsFile;
use crawlhost_model::web::headers;
use crawlhost_model::web::headers::has_token;
use crawlhost_plugin::{PluginSet, RawLink};
use encoding_rs::{EncoderResult, Encoding, UTF_8};
use url::Url;

use super::{ContentConfig, ParseResult};

/// Adds each link's key, and the page that it is on.
pub fn identify(source: &Link, links: Vec<Link>, partitioner: &Partitioner) -> Vec<Outlink> {
    let (host, referrer) = (source.parts().host, Arc::<str>::from(source.url.as_str()));
    let host_id = partitioner.host_id(host);
    let identify = |link: Link| {
        let other = link.parts().host;
        let id = UrlId::on(
            if other == host {
                host_id
            } else {
                partitioner.host_id(other)
            },
            &link.url,
        );
        Outlink {
            id,
            link: Link {
                referrer: Some(referrer.clone()),
                ..link
            },
        }
    };
    links.into_iter().map(identify).collect()
}

struct Resolver<'a> {
    source: &'a Link,
    base: Url,
    /// The same, unless the page names another base.
    own_base: Option<UrlParts<'a>>,
    encoding: &'static Encoding,
    stale: u8,
}

impl<'a> Resolver<'a> {
    fn new(source: &'a Link, stale: u8) -> Option<Self> {
        Some(Self {
            source,
            base: Url::parse(&source.url).ok()?,
            own_base: Some(source.parts()),
            encoding: UTF_8,
            stale,
        })
    }

    fn join(&self, href: &str) -> Option<Url> {
        let encode: &dyn Fn(&str) -> Cow<[u8]> = &|query| encode_query(query, self.encoding).into();
        let legacy = Some(encode).filter(|_| self.encoding != UTF_8);
        Url::options()
            .base_url(Some(&self.base))
            .encoding_override(legacy)
            .parse(href)
            .ok()
    }

    fn resolve(&self, href: &str, kind: LinkKind) -> Option<Link> {
        let plain = self.own_base.and_then(|base| join_plain(&base, href));
        let mut url = plain.or_else(|| fetchable(self.join(href)?))?;
        // Enough of it to be refused by name.
        url.truncate(MAX_URL_BYTES + 1);
        let (from, stale) = (self.source.provenance, self.stale);
        let hop = Provenance {
            hops: from.hops.saturating_add(1),
            stale,
            ..from
        };
        let (kind, provenance) = match (kind, self.source.kind) {
            (LinkKind::Redirect, LinkKind::Seed) => (LinkKind::Redirect, hop),
            (LinkKind::Redirect, inherited) => (inherited, hop),
            (LinkKind::Asset, LinkKind::Asset) => (
                kind,
                Provenance {
                    from_seed: false,
                    ..hop
                },
            ),
            (LinkKind::Asset, _) => (
                kind,
                Provenance {
                    depth: from.depth,
                    ..Provenance::default()
                },
            ),
            _ => (
                kind,
                Provenance {
                    depth: from.depth.saturating_add(1),
                    stale,
                    ..Provenance::default()
                },
            ),
        };
        Some(Link {
            url,
            kind,
            provenance,
            ..Link::default()
        })
    }
}

/// As browsers do it: what the encoding lacks becomes a character reference, escaped so that its `&`
/// does not split the query.
fn encode_query(mut query: &str, encoding: &'static Encoding) -> Vec<u8> {
    let (mut encoder, mut bytes) = (encoding.new_encoder(), Vec::new());
    loop {
        bytes.reserve(4 * query.len() + 16);
        let (result, read) =
            encoder.encode_from_utf8_to_vec_without_replacement(query, &mut bytes, true);
        query = &query[read..];
        match result {
            EncoderResult::InputEmpty => return bytes,
            EncoderResult::Unmappable(c) => {
                bytes.extend(format!("%26%23{}%3B", u32::from(c)).bytes())
            }
            EncoderResult::OutputFull => {}
        }
    }
}

pub fn redirect(source: &Link, response: &Response, stale: u8) -> Vec<Link> {
    let target = || {
        Resolver::new(source, stale)?
            .resolve(&headers::location(response.location()?), LinkKind::Redirect)
    };
    let Some(mut target) = target() else {
        return Vec::new();
    };
    // Many hosts send any unknown path to their home page, which must not be spent on a guess.
    let hints: &[&str] = if source.is_tdmrep() {
        &["/tdmrep.json"]
    } else {
        &["sitemap", ".xml"]
    };
    if source.kind == LinkKind::Probe
        && !hints
            .iter()
            .any(|hint| target.parts().path.to_ascii_lowercase().contains(hint))
    {
        return Vec::new();
    }
    target.provenance.cookie |= secrets::sets_cookie(&response.headers);
    target.add_note(
        Note::FirstReferrer,
        source.referring_page().unwrap_or_default(),
    );
    vec![target]
}

/// The file in which the site of a robots.txt may reserve its rights. No limit on depth applies to it.
pub fn tdmrep(source: &Link) -> Link {
    Link::new(
        format!(
            "{}{TDMREP_PATH}",
            UrlParts::of(source.first_robots_url()).origin
        ),
        LinkKind::Probe,
    )
}

/// The sitemaps that a robots.txt names, or else the usual place for one.
pub fn sitemaps(source: &Link, file: &RobotsFile) -> Vec<Link> {
    let Some(resolver) = Resolver::new(source, 0) else {
        return Vec::new();
    };
    if file.sitemaps.is_empty() {
        let origin = UrlParts::of(source.first_robots_url()).origin;
        return resolver
            .resolve(&format!("{origin}/sitemap.xml"), LinkKind::Probe)
            .into_iter()
            .collect();
    }
    file.sitemaps
        .iter()
        .filter_map(|href| resolver.resolve(href, LinkKind::Sitemap))
        .collect()
}

pub fn on_page(
    source: &Link,
    reading: ParseResult,
    stale: u8,
    appetite: &ContentConfig,
    lineup: &PluginSet,
) -> Vec<Link> {
    let Some(mut resolver) = Resolver::new(source, stale) else {
        return Vec::new();
    };
    let (page, output) = (reading.page, reading.handled.output);
    let closed = output
        .directives
        .iter()
        .any(|directive| directive == "nofollow" || directive == "none");
    let mut links = Vec::with_capacity(output.links.len());

    links.extend(
        headers::refresh(&page.headers)
            .and_then(|href| resolver.resolve(&href, LinkKind::Redirect)),
    );
    for (href, relations) in headers::links(&page.headers) {
        let kind = ["next", "prev", "previous"]
            .map(|relation| (relation, LinkKind::Page))
            .into_iter()
            .chain([("canonical", LinkKind::Canonical)])
            .find_map(|(relation, kind)| has_token(relations, relation).then_some(kind));
        links.extend(
            kind.and_then(|kind| resolver.resolve(&href, kind))
                .map(|link| Link {
                    nofollow: closed,
                    ..link
                }),
        );
    }

    resolver.encoding = page.query_encoding();
    let base = output.base.and_then(|href| resolver.join(&href));
    if let Some(base) = base.filter(|base| !matches!(base.scheme(), "data" | "javascript")) {
        (resolver.base, resolver.own_base) = (base, None);
    }
    let quality = output.quality.map(|quality| (quality * 255.0) as u8);
    for (
        kind,
        RawLink {
            href,
            text,
            mut attributes,
        },
    ) in output.links
    {
        // Where a body breaks off, so may the last URL in it.
        if reading.incomplete.is_some() && page.body.ends_with(href.as_bytes()) {
            continue;
        }
        attributes.retain(|(name, _)| !Note::reserves(name));
        let Some(mut link) = resolver.resolve(&href, kind) else {
            continue;
        };
        (link.text, link.attributes, link.quality) = (text, attributes, quality);
        let wanted = match kind {
            LinkKind::Asset => {
                appetite.assets
                    || lineup.claims(&link.url)
                    || link
                        .attribute("as")
                        .is_some_and(|role| lineup.handles_any(role))
            }
            // An index's parts are wanted even when sitemaps are not looked for.
            LinkKind::Sitemap => appetite.sitemaps || page.mime.contains("sitemap"),
            _ => true,
        };
        let marked = link
            .attribute("rel")
            .is_some_and(|relations| has_token(relations, "nofollow"));
        link.nofollow = (closed || marked) && !matches!(kind, LinkKind::Asset | LinkKind::Redirect);
        links.extend(wanted.then_some(link));
    }
    links
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_in_the_pages_encoding_and_a_path_in_utf8() {
        let source = Link::new("http://a.test/".into(), LinkKind::Page);
        let resolver = Resolver {
            encoding: encoding_rs::WINDOWS_1251,
            ..Resolver::new(&source, 0).unwrap()
        };
        let found = resolver.resolve("/д?q=д☃&n=1", LinkKind::Page).unwrap();
        assert_eq!(found.url, "http://a.test/%D0%B4?q=%E4%26%239731%3B&n=1");
    }
}
