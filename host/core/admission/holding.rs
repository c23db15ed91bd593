//! Holds a URL that a rule refuses, with what is needed to take it up again.

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{Link, LinkKind, Note, UrlId, domain_of, pattern, shape};
use crawlhost_model::request::{ActiveRequest, ResponseMeta};

use super::detours;
use super::links::Admission;
use crate::context::Context;
use crate::hosts::Hosts;
use crate::tables::urls::{UrlRecord, UrlState};

impl Admission {
    /// Keeps the URL from being fetched. The journal gets what is needed to take it up again.
    pub fn hold(
        &mut self,
        id: UrlId,
        link: Link,
        record: UrlRecord,
        cause: RefusalCause,
        cx: &mut Context,
    ) {
        if cx.urls.cause_of(record.state) != Some(cause) {
            let detail = refusal_detail(cause, &link, cx);
            self.hold_with_detail(id, link, record, cause, detail, cx);
        }
    }

    pub(super) fn hold_with_detail(
        &mut self,
        id: UrlId,
        link: Link,
        mut record: UrlRecord,
        cause: RefusalCause,
        detail: String,
        cx: &mut Context,
    ) {
        // The crawler guessed this URL (see `LinkKind::Guess`), so its refusal is not reported.
        if link.kind == LinkKind::Guess && cause != RefusalCause::Depth {
            cx.urls.set_state(id.key, record, UrlState::Dropped);
            return;
        }
        self.seeds.on_refusal(&link, &record, cause, &detail);
        let offset = cx.journal_offset();
        let state = cx.urls.held_state(cause, &detail, &link.url, offset);
        record.set_journal_offset(offset);
        cx.urls.set_state(id.key, record, state);
        cx.events.push(JournalEvent::Refused {
            link,
            cause,
            detail,
        });
    }

    /// Holds the URL if this response ends a detour that has not come back into the scope.
    /// Returns whether it did.
    pub fn hold_if_dead_end(
        &mut self,
        request: &ActiveRequest,
        response: &ResponseMeta,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<bool> {
        let ActiveRequest { id, link, .. } = request;
        if response.location.is_some() || link.note(Note::Detour).is_none() {
            return Ok(false);
        }
        let Some(record) = cx.urls.get(id.key)? else {
            return Ok(false);
        };
        if !detours::is_outside_scope(id.host, link, &record, cx)? {
            return Ok(false);
        }
        self.detours.count_dead_end(id.host);
        hosts.remove_pending(*id, cx)?;
        let without_notes = Link {
            attributes: Vec::new(),
            ..link.clone()
        };
        self.hold(*id, without_notes, record, RefusalCause::Scope, cx);
        Ok(true)
    }
}

/// What the summary groups a refusal by, besides its cause.
pub fn refusal_detail(cause: RefusalCause, link: &Link, cx: &Context) -> String {
    let url = link.parts();
    match cause {
        RefusalCause::Stale => format!("{}{}", domain_of(url.host), pattern(&url)),
        RefusalCause::View => format!("{}{}", url.host, shape::of(link).unwrap_or_default()),
        RefusalCause::RepeatingPath | RefusalCause::QueueFull => url.host.into(),
        RefusalCause::Blocked => cx.controls.blocked_as(url.host).unwrap_or_default().into(),
        _ => String::new(),
    }
}
