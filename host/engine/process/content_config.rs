//! Which kinds of content a crawl fetches, and how much of each.

use crawlhost_model::link::{LinkKind, Partitioner};
use crawlhost_model::robots;
use crawlhost_model::web::mime;
use crawlhost_plugin::{PluginSet, Wants};

use super::discovery::Discovery;
use super::render_rules::RenderRules;

/// A handler that takes this MIME type is a parser of sitemaps.
const SITEMAP_TYPE: &str = "application/x-sitemap+xml";
/// A handler that takes this MIME type is a parser of feeds.
const FEED_TYPE: &str = "application/rss+xml";
/// The size limit that the sitemap protocol sets.
const MAX_SITEMAP_BYTES: usize = 52_428_800;

/// The settings that say what to fetch besides pages, and how to parse it.
#[derive(Clone)]
pub struct ContentConfig {
    pub partitioner: Partitioner,
    /// True on a node of a cluster.
    pub is_node: bool,
    /// The crawler's product token, as robots.txt and robots directives name it.
    pub agent: String,
    /// The size limit of a body, in bytes.
    pub max_size: usize,
    pub assets: bool,
    pub sitemaps: bool,
    pub render: RenderRules,
    pub discovery: Discovery,
}

impl ContentConfig {
    /// Returns the size limit, in bytes, for the body behind a link of this kind.
    pub fn max_size_of(&self, kind: LinkKind) -> usize {
        match kind {
            LinkKind::Robots => robots::MAX_BYTES,
            LinkKind::Sitemap | LinkKind::Guess => self.max_size.max(MAX_SITEMAP_BYTES),
            _ => self.max_size,
        }
    }

    /// Returns whether to download a body, given its headers.
    ///
    /// Only a link to a page is abandoned, if it leads to media that no handler takes. Whatever the
    /// user named or the crawl needs is always downloaded.
    pub fn wants_body(
        &self,
        kind: LinkKind,
        headers: &http::HeaderMap,
        plugins: &PluginSet,
    ) -> bool {
        if !matches!(kind, LinkKind::Page | LinkKind::Canonical) {
            return true;
        }
        match mime::content_type(headers).mime {
            Some(mime) => !mime::is_media(&mime) || plugins.keeps(&mime),
            None => true,
        }
    }

    /// Returns the kinds of link that handlers should extract during a crawl.
    pub fn wants(&self, plugins: &PluginSet) -> Wants {
        let handles_media = ["image", "video", "audio", "font"]
            .iter()
            .any(|major_type| plugins.handles_major_type(major_type));
        let handles_assets =
            handles_media || plugins.handles("text/css") || plugins.handles("application/pdf");
        Wants {
            content: false,
            records: false,
            pages: true,
            assets: self.assets || handles_assets,
            sitemaps: plugins.handles(SITEMAP_TYPE),
            feeds: plugins.handles(FEED_TYPE),
        }
    }
}
