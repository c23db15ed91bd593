//! All that the core has on one URL.

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{Link, LinkKind, OriginId, UrlId, UrlParts};
use crawlhost_model::robots::Rules;
use crawlhost_state::Db;

use super::hosts::HostView;
use crate::admission::holding::refusal_detail;
use crate::admission::{Admission, rules};
use crate::context::Context;
use crate::dispatch::guard;
use crate::frontier::queue::HostQueue;
use crate::hosts::Hosts;
use crate::tables::urls::{RefusalCount, UrlRecord};

pub struct UrlStatus {
    pub record: Option<UrlRecord>,
    pub held_for: Option<RefusalCount>,
    /// The shape of each kind of view on its host, with the URLs of its samples.
    pub views: Vec<(String, Vec<String>)>,
    pub is_in_flight: bool,
    pub host: HostView,
    /// The rules of its robots.txt, or `None` if that has not been read.
    pub robots: Option<String>,
    /// What would stop the URL now, apart from the filters, with the detail of that refusal.
    pub blocker: Option<(RefusalCause, String)>,
    /// The name under which its host is blocked, or else empty.
    pub blocked_as: String,
    /// The URL's link, if that is being scored or has left its queue.
    unqueued_link: Option<Link>,
    queue: HostQueue,
    db: Db,
}

impl UrlStatus {
    /// The link by which the URL is queued. This may read the host's whole queue, so do not call
    /// it on the core's thread.
    pub fn find_link(&mut self, url: &str) -> Option<Link> {
        match &self.unqueued_link {
            Some(link) => Some(link.clone()),
            None => self.queue.find(&mut self.db, url),
        }
    }
}

pub fn status(
    url: &str,
    host: HostView,
    admission: &Admission,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<UrlStatus> {
    let id = cx.url_id(url);
    let parts = UrlParts::of(url);
    let record = cx.urls.get(id.key)?;
    let mut status = hosts
        .frontier()
        .peek(&cx.db, id.host, |stored| -> Result<_> {
            let pending = stored.pending(id.key);
            let link = pending.map(|url| &url.link);
            let robots = match stored.known_origin(OriginId::of(&parts)) {
                Some(origin) => origin.rules_text(&cx.db, id.host)?,
                None => None,
            };
            Ok(UrlStatus {
                record,
                held_for: record.and_then(|record| cx.urls.refusal_of(record.state).cloned()),
                views: stored.shapes.views_with_samples(),
                is_in_flight: pending.is_some_and(|url| url.in_flight),
                host,
                robots,
                blocker: None,
                blocked_as: cx
                    .controls
                    .blocked_as(parts.host)
                    .unwrap_or_default()
                    .into(),
                unqueued_link: link.or_else(|| admission.scoring().find(id)).cloned(),
                queue: stored.queue.clone(),
                db: cx.db.view()?,
            })
        })??;
    let link = link_from_home_page(url, record);
    let cause = blocker(id, &link, &status, admission, hosts, cx)?;
    status.blocker = cause.map(|cause| (cause, refusal_detail(cause, &link, cx)));
    Ok(status)
}

/// The link that the URL's home page would have to it, if that were a seed.
fn link_from_home_page(url: &str, record: Option<UrlRecord>) -> Link {
    let is_asset = record.is_some_and(|record| record.has(UrlRecord::ASSET));
    let kind = if is_asset {
        LinkKind::Asset
    } else {
        LinkKind::Page
    };
    let mut link = Link::new(url.into(), kind);
    link.provenance.depth = 1;
    // A link has a shape only if it has a referrer.
    link.referrer = Some(format!("{}/", UrlParts::of(url).origin).into());
    link
}

/// What would stop the link now.
fn blocker(
    id: UrlId,
    link: &Link,
    status: &UrlStatus,
    admission: &Admission,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Option<RefusalCause>> {
    let record = status.record.unwrap_or(UrlRecord::new(link));
    if let Some(cause) = rules::refusal(id, link, &record, admission.detours(), hosts, cx)? {
        return Ok(Some(cause));
    }
    if guard::refuses_literal(id.host, &link.parts(), cx)? {
        return Ok(Some(RefusalCause::Private));
    }
    match &status.robots {
        Some(rules) if !Rules::compile(rules).allows(link.parts().target) => {
            Ok(Some(RefusalCause::Robots))
        }
        _ => Ok(None),
    }
}
