//! The crawler's built-in rules for which URLs may be fetched. Filter plugins come after these.

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{Link, LinkKind, MAX_URL_BYTES, Note, UrlId, shape};

use super::detours::Detours;
use crate::context::Context;
use crate::frontier::traps;
use crate::hosts::Hosts;
use crate::tables::urls::UrlRecord;

const MAX_HOPS: u8 = 10;

/// The first rule that keeps the URL from being fetched, if any does.
///
/// This is asked when a URL is met, and again just before it is fetched. So new settings also
/// apply to what is already queued.
pub fn refusal(
    id: UrlId,
    link: &Link,
    record: &UrlRecord,
    detours: &Detours,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Option<RefusalCause>> {
    let url = link.parts();
    if cx.controls.blocked_as(url.host).is_some() {
        return Ok(Some(RefusalCause::Blocked));
    }
    if record.has(UrlRecord::SEED) {
        return Ok(None);
    }
    if link.nofollow && cx.config.obeys_nofollow {
        return Ok(Some(RefusalCause::Nofollow));
    }
    if !may_leave_scope(id, link, detours, cx) && !cx.scope.covers(id.host, link)? {
        return Ok(Some(RefusalCause::Scope));
    }
    if link.address().len() > MAX_URL_BYTES {
        return Ok(Some(RefusalCause::TooLong));
    }
    if link.provenance.hops > MAX_HOPS {
        return Ok(Some(RefusalCause::Redirects));
    }
    if record.depth > cx.config.max_depth {
        return Ok(Some(RefusalCause::Depth));
    }
    // The rules on traps and views do not apply to what the user has released, or to a revisit.
    // Nor do they to a plugin's request, since the pages of an API all look alike.
    if record.has(UrlRecord::RELEASED) || link.is_request() || link.previous.is_some() {
        return Ok(None);
    }
    if traps::repeats_itself(url.path) {
        return Ok(Some(RefusalCause::RepeatingPath));
    }
    if record.stale > 0 && hosts.get(id.host, cx)?.trap_stats.holds(&url, record.stale) {
        return Ok(Some(RefusalCause::Stale));
    }
    Ok(is_view(id, link, hosts, cx)?.then_some(RefusalCause::View))
}

fn is_view(id: UrlId, link: &Link, hosts: &mut Hosts, cx: &mut Context) -> Result<bool> {
    let shapes = &hosts.get(id.host, cx)?.shapes;
    if !shapes.has_views() || cx.plugins.lacks_classifier {
        return Ok(false);
    }
    let Some(shape) = shape::of(link) else {
        return Ok(false);
    };
    let is_held_anywhere = || {
        let general = shape::of_url(&link.parts());
        general.is_some_and(|general| shapes.holds(&general, id.key))
    };
    if shapes.holds(&shape, id.key) || is_held_anywhere() {
        return Ok(true);
    }
    let Some((plain_url, query)) = link.url.split_once('?') else {
        return Ok(false);
    };
    // Some sites carry a page's own query over to every link on it.
    let referrer = link.referrer.as_deref().unwrap_or_default();
    let is_carried_over = referrer
        .split_once('?')
        .is_some_and(|(_, own)| own == query);
    let is_suspect = is_carried_over || link.note(Note::OnView).is_some();
    if !is_suspect || !shapes.holds_combination(&shape, id.key) {
        return Ok(false);
    }
    let plain = UrlId::on_host(id.host, plain_url);
    Ok(cx.urls.get(plain.key)?.is_some())
}

fn may_leave_scope(id: UrlId, link: &Link, detours: &Detours, cx: &Context) -> bool {
    match link.kind {
        _ if link.note(Note::Imported).is_some() => true,
        LinkKind::Asset => cx.config.fetches_assets,
        // The link of a revisit has lost its `OwnSitemap` note, but its first visit was allowed.
        LinkKind::Sitemap | LinkKind::Guess => {
            link.note(Note::OwnSitemap).is_some() || link.previous.is_some()
        }
        _ => detours.allows(id.host, link),
    }
}

/// Whether the link is to an asset that the browser has already fetched. An asset is wanted only
/// for replay, and that capture serves as well.
pub fn is_archived_asset(link: &Link, record: &UrlRecord, cx: &Context) -> bool {
    cx.config.fetches_assets && link.kind == LinkKind::Asset && record.has(UrlRecord::SUBRESOURCE)
}
