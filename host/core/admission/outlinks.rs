//! Passes the links of a parsed page to admission. Some get special treatment first: a seed's
//! redirect widens the scope, and detours and a site's own sitemaps may leave it.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, Note, UrlId, domain_of};
use crawlhost_model::page::{Outlink, ParsedPage};

use super::links::{Admission, mark_queued};
use crate::context::Context;
use crate::frontier::host::PendingUrl;
use crate::hosts::Hosts;
use crate::router::HostMessage;
use crate::tables::urls::UrlState;

/// Admits the links of `page`, which is the response to `source`.
pub fn follow(
    id: UrlId,
    source: &Link,
    page: ParsedPage,
    admission: &mut Admission,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    if page.is_unread {
        cx.rechecks.note_unread(cx.journal_offset());
        cx.events.push(JournalEvent::Unread {
            url: source.url.clone(),
            mime: page.unhandled_type,
        });
    }
    for mut target in page.links {
        if target.link.provenance.from_seed {
            follow_seed_redirect(id, source, page.status, &mut target, cx)?;
            admission.on_scope_grown(cx);
        }
        if page.is_redirect {
            // Many an old page has moved to HTTPS, or to another path.
            if source.note(Note::Imported).is_some()
                && domain_of(source.parts().host) == domain_of(target.link.parts().host)
            {
                target.link.add_note(Note::Imported, "");
            }
            let detours = admission.detours_mut();
            detours.mark_target(id.host, source, page.status, &mut target, cx)?;
        }
        if target.link.kind.is_sitemap() && is_own_sitemap(source, &target, page.is_redirect, cx)? {
            target.link.add_note(Note::OwnSitemap, "");
        }
        let is_sites_tdmrep = source.kind == LinkKind::Robots && target.link.is_tdmrep();
        if is_sites_tdmrep && cx.router.owns(target.id.host) {
            fetch_first(target, hosts, cx)?;
        } else {
            admission.add_link(target, hosts, cx)?;
        }
    }
    Ok(())
}

/// Widens the scope to the target, if the redirect allows that. Otherwise the target no longer
/// counts as the seed.
fn follow_seed_redirect(
    id: UrlId,
    source: &Link,
    status: u16,
    target: &mut Outlink,
    cx: &mut Context,
) -> Result<()> {
    let is_permanent = matches!(status, 301 | 308);
    let is_followed = cx.scope.follow_redirect(
        (id.host, &source.parts()),
        (target.id.host, &target.link.parts()),
        is_permanent,
    )?;
    target.link.provenance.from_seed = is_followed;
    if is_followed {
        // If another node owns the target's host, its scope must grow too.
        cx.router.route(target.id.host, &target.link.url, |url| {
            HostMessage::SeedRedirect(url.clone())
        });
    }
    Ok(())
}

/// Whether a sitemap outside the scope belongs to a site within it, as one on a CDN does.
fn is_own_sitemap(
    source: &Link,
    sitemap: &Outlink,
    is_redirect: bool,
    cx: &mut Context,
) -> Result<bool> {
    let is_our_guess = sitemap.link.kind == LinkKind::Guess && !is_redirect;
    if is_our_guess || cx.scope.covers(sitemap.id.host, &sitemap.link)? {
        return Ok(false);
    }
    // A sitemap index outside the scope may list sitemaps on its own host, but not on another.
    let is_same_host = source.parts().host == sitemap.link.parts().host;
    if source.kind.is_sitemap() && (is_redirect || is_same_host) {
        return Ok(true);
    }
    let site = if source.kind == LinkKind::Robots {
        source.first_robots_url()
    } else {
        &source.url
    };
    let site_host = cx.host_id_of_url(site);
    let site = Link::new(site.into(), LinkKind::Sitemap);
    cx.scope.covers(site_host, &site)
}

/// Puts a site's tdmrep.json ahead of its queue, so that the site's terms of use are known before a
/// page limit stops the crawl. Like robots.txt it is about the whole site, so no filter is asked.
fn fetch_first(tdmrep: Outlink, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
    let Outlink { id, link, .. } = tdmrep;
    let record = cx.record_or_new(id, &link)?;
    if record.state != UrlState::Dropped || !cx.scope.covers(id.host, &link)? {
        return Ok(());
    }
    mark_queued(id, &link, record, cx);
    let host = hosts.get_for_url(id.host, &link.url, cx)?;
    host.remove_pending(id.key);
    let pending = PendingUrl::new(id.key, link, cx.plugins.filters, cx.plugins.handlers);
    host.pending.insert(0, pending);
    hosts.wake(id.host, cx)
}
