//! Turns hrefs into links: resolves them, records their provenance, and computes their IDs.

use std::borrow::Cow;
use std::sync::Arc;

use crawlhost_archive::secrets;
use crawlhost_model::link::{
    Link, LinkKind, MAX_URL_BYTES, Note, Partitioner, Provenance, TDMREP_PATH, UrlId, UrlParts,
    fetchable, join_plain, names, normalise, route,
};
use crawlhost_model::page::Outlink;
use crawlhost_model::response::Response;
use crawlhost_model::robots::RobotsFile;
use crawlhost_model::web::headers;
use crawlhost_model::web::headers::has_token;
use crawlhost_plugin::{Output, PluginSet};
use encoding_rs::{EncoderResult, Encoding, UTF_8};
use url::Url;

use super::content_config::ContentConfig;
use super::parse::ParseResult;

/// A longer number is a time or a revision, and not that of a page.
const MAX_PAGE_DIGITS: usize = 6;

/// Gives each link its ID, and `source` as its referrer.
pub fn to_outlinks(source: &Link, links: Vec<Link>, partitioner: &Partitioner) -> Vec<Outlink> {
    let referrer = Arc::<str>::from(source.url.as_str());
    let source_host = source.parts().host;
    let source_host_id = partitioner.host_id(source_host);
    let to_outlink = |mut link: Link| {
        let host = link.parts().host;
        let host_id = if host == source_host {
            source_host_id
        } else {
            partitioner.host_id(host)
        };
        let id = UrlId::on_host(host_id, &link.url);
        link.referrer = Some(referrer.clone());
        Outlink {
            id,
            link,
            rank_share: None,
        }
    };
    links.into_iter().map(to_outlink).collect()
}

/// Resolves the hrefs of one page.
struct Resolver<'a> {
    source: &'a Link,
    base: Url,
    /// The base again, for the fast path. `None` if the page names a base other than its own URL.
    base_parts: Option<UrlParts<'a>>,
    /// The encoding of queries.
    encoding: &'static Encoding,
    /// The number of stale pages in a row, up to and including this one.
    stale: u8,
}

impl<'a> Resolver<'a> {
    fn new(source: &'a Link, stale: u8) -> Option<Self> {
        Some(Self {
            source,
            base: Url::parse(&source.url).ok()?,
            base_parts: Some(source.parts()),
            encoding: UTF_8,
            stale,
        })
    }

    /// Applies the page's `<base href>`, unless browsers would ignore it.
    fn set_base(&mut self, href: &str) {
        if let Some(base) = self.join(href)
            && !matches!(base.scheme(), "data" | "javascript")
        {
            self.base = base;
            self.base_parts = None;
        }
    }

    fn join(&self, href: &str) -> Option<Url> {
        let encode: &dyn Fn(&str) -> Cow<[u8]> = &|query| encode_query(query, self.encoding).into();
        let mut options = Url::options().base_url(Some(&self.base));
        if self.encoding != UTF_8 {
            options = options.encoding_override(Some(encode));
        }
        options.parse(href).ok()
    }

    fn resolve(&self, href: &str, kind: LinkKind) -> Option<Link> {
        let mut url = match self.base_parts.and_then(|base| join_plain(&base, href)) {
            Some(url) => url,
            None => fetchable(self.join(href)?)?,
        };
        // Keep just enough of an overlong URL for the core to refuse it, and name it.
        url.truncate(MAX_URL_BYTES + 1);
        let provenance = self.provenance(kind);
        // The target of a redirect is of the same kind as its source, unless that is a seed.
        let kind = if kind == LinkKind::Redirect && self.source.kind != LinkKind::Seed {
            self.source.kind
        } else {
            kind
        };
        Some(Link {
            url,
            kind,
            provenance,
            ..Link::default()
        })
    }

    /// Returns the provenance of a link of this kind on the page.
    fn provenance(&self, kind: LinkKind) -> Provenance {
        let parent = self.source.provenance;
        let one_more_hop = Provenance {
            hops: parent.hops.saturating_add(1),
            stale: self.stale,
            ..parent
        };
        match kind {
            LinkKind::Redirect => one_more_hop,
            LinkKind::Asset if self.source.kind == LinkKind::Asset => Provenance {
                from_seed: false,
                ..one_more_hop
            },
            LinkKind::Asset => Provenance {
                depth: parent.depth,
                ..Provenance::default()
            },
            _ => Provenance {
                depth: parent.depth.saturating_add(1),
                stale: self.stale,
                ..Provenance::default()
            },
        }
    }
}

/// Encodes a query as browsers do. A character that the encoding lacks becomes a character
/// reference, escaped so that its `&` does not split the query.
fn encode_query(mut query: &str, encoding: &'static Encoding) -> Vec<u8> {
    let mut encoder = encoding.new_encoder();
    let mut bytes = Vec::new();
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

/// Returns the target of an HTTP redirect, if it should be followed.
pub fn redirect(source: &Link, response: &Response, stale: u8) -> Option<Link> {
    let href = headers::location(response.location()?);
    let mut target = Resolver::new(source, stale)?.resolve(&href, LinkKind::Redirect)?;
    // Many hosts redirect any unknown path to their home page, whose one fetch must not be spent on
    // a guessed URL.
    if source.kind == LinkKind::Guess && !could_be_probed_file(source, &target) {
        return None;
    }
    // As in a browser, a route outlasts a redirect that names no fragment.
    if let Some(route) = route::of(&source.url).filter(|_| !href.contains('#')) {
        target.url.push_str(route);
    }
    target.inherit_request(source, response.status);
    target.provenance.cookie |= secrets::sets_cookie(&response.headers);
    let first_referrer = source.referring_page().unwrap_or_default();
    target.add_note(Note::FirstReferrer, first_referrer);
    Some(target)
}

/// Returns whether `target` has a path like that of the file that `probe` is looking for.
fn could_be_probed_file(probe: &Link, target: &Link) -> bool {
    let path = target.parts().path.to_ascii_lowercase();
    if probe.is_tdmrep() {
        path.contains("/tdmrep.json")
    } else {
        path.contains("sitemap") || path.contains(".xml")
    }
}

/// Returns a link to the tdmrep.json in which the site of a robots.txt may reserve its rights. No
/// limit on depth applies to that link.
pub fn tdmrep(robots: &Link) -> Link {
    let origin = UrlParts::of(robots.first_robots_url()).origin;
    Link::new(format!("{origin}{TDMREP_PATH}"), LinkKind::Guess)
}

/// Returns the sitemaps that a robots.txt names, or else a probe of the usual path.
pub fn sitemaps(robots: &Link, file: &RobotsFile) -> Vec<Link> {
    let Some(resolver) = Resolver::new(robots, 0) else {
        return Vec::new();
    };
    if file.sitemaps.is_empty() {
        let origin = UrlParts::of(robots.first_robots_url()).origin;
        let probe = resolver.resolve(&format!("{origin}/sitemap.xml"), LinkKind::Guess);
        return Vec::from_iter(probe);
    }
    file.sitemaps
        .iter()
        .filter_map(|href| resolver.resolve(href, LinkKind::Sitemap))
        .collect()
}

/// Returns the links in a page's headers and body, of the kinds that the crawl wants, and then the
/// requests that plugins ask for.
pub fn on_page(
    source: &Link,
    result: ParseResult,
    stale: u8,
    config: &ContentConfig,
    plugins: &PluginSet,
) -> Vec<Link> {
    let Some(mut resolver) = Resolver::new(source, stale) else {
        return Vec::new();
    };
    let page = result.page;
    let output = result.handled.output;
    let is_nofollow_page = output
        .directives
        .iter()
        .any(|directive| directive == "nofollow" || directive == "none");
    let mut links = Vec::with_capacity(output.links.len());
    add_header_links(&mut links, &resolver, &page.headers, is_nofollow_page);

    // The body's encoding and base do not apply to the headers.
    resolver.encoding = page.query_encoding();
    if let Some(href) = &output.base {
        resolver.set_base(href);
    }
    let quality = output.quality.map(|quality| (quality * 255.0) as u8);
    let is_sitemap = page.mime.contains("sitemap");
    for (kind, raw) in output.links {
        // Where a body breaks off, so may the last URL in it.
        if result.incomplete.is_some() && page.body.ends_with(raw.href.as_bytes()) {
            continue;
        }
        let Some(mut link) = resolver.resolve(&raw.href, kind) else {
            continue;
        };
        link.text = raw.text;
        link.attributes = raw.attributes;
        link.attributes.retain(|(name, _)| !Note::reserves(name));
        link.quality = quality;
        let is_listed = (is_sitemap && link.url.contains('?')) || turns_a_page(&link, source);
        if is_listed && kind == LinkKind::Page {
            link.add_note(Note::Listed, "");
        }
        let obeys_nofollow = !matches!(kind, LinkKind::Asset | LinkKind::Redirect);
        link.nofollow = obeys_nofollow && (is_nofollow_page || has_rel_nofollow(&link));
        let is_wanted = match kind {
            LinkKind::Asset => config.assets || is_asset_for_plugin(&link, plugins),
            // The parts of a sitemap index are wanted even when sitemaps are not looked for.
            LinkKind::Sitemap => config.sitemaps || is_sitemap,
            _ => true,
        };
        if is_wanted {
            links.push(link);
        }
    }
    for found in result.routes {
        links.push(Link {
            provenance: resolver.provenance(LinkKind::Page),
            text: found.text,
            nofollow: is_nofollow_page || found.nofollow,
            quality,
            ..Link::new(found.url, LinkKind::Page)
        });
    }
    for raw in output.requests.as_slice() {
        if let Some(mut link) = resolver.resolve(&raw.href, LinkKind::Page) {
            link.set_request(&raw.request);
            link.quality = quality;
            link.nofollow = is_nofollow_page;
            links.push(link);
        }
    }
    links
}

/// Adds the links in the `Refresh` and `Link` headers.
fn add_header_links(
    links: &mut Vec<Link>,
    resolver: &Resolver,
    page_headers: &http::HeaderMap,
    is_nofollow_page: bool,
) {
    if let Some(href) = headers::refresh(page_headers)
        && let Some(link) = resolver.resolve(&href, LinkKind::Redirect)
    {
        links.push(link);
    }
    for (href, relations) in headers::links(page_headers) {
        let has_relation = |relation| has_token(relations, relation);
        let kind = if ["next", "prev", "previous"].into_iter().any(has_relation) {
            LinkKind::Page
        } else if has_relation("canonical") {
            LinkKind::Canonical
        } else {
            continue;
        };
        if let Some(mut link) = resolver.resolve(&href, kind) {
            link.nofollow = is_nofollow_page;
            links.push(link);
        }
    }
}

/// Returns whether a link with a query leads to another page of a list. It may say so in its `rel`,
/// be a page number, or step one value of its own page's query on.
fn turns_a_page(link: &Link, source: &Link) -> bool {
    if !link.url.contains('?') {
        return false;
    }
    let (url, from) = (link.parts(), source.parts());
    let is_number = |text: &str| text.len() <= MAX_PAGE_DIGITS && text.parse::<u32>().is_ok();
    let is_next = link
        .attribute("rel")
        .is_some_and(|relations| has_token(relations, "next"));
    if is_next
        || (is_number(&link.text) && names::parameters(&url).any(|(_, value)| is_number(value)))
    {
        return true;
    }
    if url.path != from.path || names::parameters(&url).count() != names::parameters(&from).count()
    {
        return false;
    }
    let pairs = names::parameters(&from).zip(names::parameters(&url));
    let mut steps = pairs.filter(|(old, new)| old != new);
    let (Some(((old_name, old), (new_name, new))), None) = (steps.next(), steps.next()) else {
        return false;
    };
    // A cursor is no number, but each link of its chain has the same text.
    let is_chain = !link.text.is_empty() && link.text == source.text && !names::is_hash(new);
    old_name == new_name && ((is_number(old) && is_number(new)) || is_chain)
}

/// Returns the URL that a page names as its canonical one, if that is not its own.
pub fn other_canonical(source: &Link, output: &Output) -> Option<String> {
    let mut links = output.links.iter();
    let (_, raw) = links.find(|(kind, _)| *kind == LinkKind::Canonical)?;
    if raw.href == source.url {
        return None;
    }
    let mut resolver = Resolver::new(source, 0)?;
    if let Some(href) = &output.base {
        resolver.set_base(href);
    }
    let url = resolver.resolve(&raw.href, LinkKind::Canonical)?.url;
    // A site that is crawled under another name or scheme still names its own pages.
    let target = |url| UrlParts::of(&normalise::key(url)).target.to_owned();
    // Some sites name their home page on every page, which says nothing.
    let is_home = UrlParts::of(&url).target == "/" && source.parts().path != "/";
    (!is_home && target(&url) != target(&source.url)).then_some(url)
}

/// Returns the other URL that a page sends its reader to, by a refresh or a script.
pub fn refresh_target(source: &Link, result: &ParseResult) -> Option<String> {
    let output = &result.handled.output;
    let mut links = output.links.iter();
    let in_body = links.find(|(kind, _)| *kind == LinkKind::Redirect);
    let in_header = headers::refresh(&result.page.headers);
    let href = in_header.as_ref().or(in_body.map(|(_, raw)| &raw.href))?;
    let mut resolver = Resolver::new(source, 0)?;
    if let (None, Some(base)) = (&in_header, &output.base) {
        resolver.set_base(base);
    }
    let url = resolver.resolve(href, LinkKind::Redirect)?.url;
    (normalise::key(&url) != normalise::key(&source.url)).then_some(url)
}

fn has_rel_nofollow(link: &Link) -> bool {
    link.attribute("rel")
        .is_some_and(|relations| has_token(relations, "nofollow"))
}

/// Returns whether a handler takes this asset, going by its URL or its `as` attribute.
fn is_asset_for_plugin(link: &Link, plugins: &PluginSet) -> bool {
    plugins.claims(&link.url)
        || link
            .attribute("as")
            .is_some_and(|major_type| plugins.handles_major_type(major_type))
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
