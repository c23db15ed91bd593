//! Which sources of links a crawl uses. A crawl from the command line uses them all, and the HTTP
//! API lets its callers choose.

use crawlhost_model::link::{Link, LinkKind, domain_of};

#[derive(Clone, Default)]
pub struct Discovery {
    pub page_links: PageLinks,
    pub sitemap_entries: SitemapEntries,
}

/// Whose links to other pages are followed. Redirects and assets always are.
#[derive(Clone, Default)]
pub enum PageLinks {
    #[default]
    Followed,
    /// Only those on pages of this registrable domain. Other sites' sitemaps are not read either.
    FollowedOn(String),
    Ignored,
}

/// What becomes of the pages that a sitemap lists.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SitemapEntries {
    /// They are links like any other, and so is the sitemap.
    #[default]
    AsLinks,
    /// They have depth 0, so that no limit on depth holds them.
    AsDeepAsSeeds,
    /// The sitemaps are archived, and their pages are not queued.
    Ignored,
}

impl Discovery {
    /// Applies the rules to the links that a page or a sitemap gave.
    pub(super) fn apply(&self, source: &Link, is_sitemap: bool, links: &mut Vec<Link>) {
        let leads_to_pages = |link: &Link| {
            matches!(
                link.kind,
                LinkKind::Page | LinkKind::Canonical | LinkKind::Feed
            )
        };
        if self.is_foreign(source) {
            links.retain(|link| !leads_to_pages(link) && !link.kind.is_sitemap());
        }
        let ignores_pages = match is_sitemap {
            true => self.sitemap_entries == SitemapEntries::Ignored,
            false => matches!(self.page_links, PageLinks::Ignored),
        };
        if ignores_pages {
            links.retain(|link| !leads_to_pages(link));
        }
        if self.sitemap_entries != SitemapEntries::AsLinks {
            for link in links
                .iter_mut()
                .filter(|link| is_sitemap || link.kind.is_sitemap())
            {
                link.provenance.depth = 0;
            }
        }
    }

    /// Applies the rules to the sitemaps and the tdmrep.json that a robots.txt leads to.
    pub(super) fn apply_to_site_files(&self, robots: &Link, links: &mut Vec<Link>) {
        if self.sitemap_entries == SitemapEntries::Ignored {
            links.retain(|link| !link.is_tdmrep());
        }
        self.apply(robots, false, links);
    }

    /// A sitemap is never foreign, since a site may keep its own on another domain.
    fn is_foreign(&self, source: &Link) -> bool {
        match &self.page_links {
            PageLinks::FollowedOn(domain) => {
                !source.provenance.from_seed
                    && !source.kind.is_sitemap()
                    && domain_of(source.parts().host) != domain
            }
            PageLinks::Followed | PageLinks::Ignored => false,
        }
    }
}
