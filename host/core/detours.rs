//! Redirects that leave the scope only to come back, as a visit by a sign-on or a consent host does.
//!
//! Each step is requested under all other rules. If the way ends outside the scope, that last reply is thrown away
//! and its URL is held. So the other host adds no page to the crawl, and none of its links.

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{HostId, Link, Note, domain_of};
use crawlhost_model::page::Outlink;
use crawlhost_model::request::{ActiveRequest, ResponseMeta};
use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use crate::Core;
use crate::admit::UrlRecord;

/// A host that has kept so many in a row is not tried again in this run.
const MAX_DEAD_ENDS: u8 = 3;
const MAX_HOSTS: usize = 100_000;

/// For each host, the detours in a row that ended there.
#[derive(Default)]
pub(super) struct DeadEnds(HashMap<HostId, u8>);

impl Core {
    /// Call for the target of each redirect. It marks those that start a detour or go on with one.
    pub(super) fn mark_detour(
        &mut self,
        from: (HostId, &Link),
        status: u16,
        target: &mut Outlink,
    ) -> Result<()> {
        let (source_host, source) = from;
        if let Some(home) = source.note(Note::Detour) {
            if domain_of(target.link.parts().host) == domain_of(home) {
                self.dead_ends.0.remove(&source_host);
            }
            target.link.add_note(Note::Detour, home);
            return Ok(());
        }
        let is_temporary = matches!(status, 302 | 303 | 307);
        let may_return = source.provenance.from_seed || names_the_way_back(&target.link, source);
        if is_temporary
            && may_return
            && source.kind.is_page()
            && !self.scope.covers(target.id.host, &target.link)?
        {
            target.link.add_note(Note::Detour, source.parts().host);
        }
        Ok(())
    }

    pub(super) fn may_make_detour(&self, host: HostId, link: &Link) -> bool {
        link.note(Note::Detour).is_some()
            && self
                .dead_ends
                .0
                .get(&host)
                .is_none_or(|count| *count < MAX_DEAD_ENDS)
    }

    pub(super) fn is_outside_on_detour(
        &mut self,
        host: HostId,
        link: &Link,
        known: &UrlRecord,
    ) -> Result<bool> {
        Ok(link.note(Note::Detour).is_some()
            && !known.is(UrlRecord::SEED)
            && !self.scope.covers(host, link)?)
    }

    /// Holds the URL if this reply is the end of a detour that has not come back. Returns whether it did.
    pub(super) fn end_detour(
        &mut self,
        ticket: &ActiveRequest,
        reply: &ResponseMeta,
    ) -> Result<bool> {
        let ActiveRequest { id, link, .. } = ticket;
        if reply.location.is_some() || link.note(Note::Detour).is_none() {
            return Ok(false);
        }
        let Some(known) = self.seen.get(id.key)? else {
            return Ok(false);
        };
        if !self.is_outside_on_detour(id.host, link, &known)? {
            return Ok(false);
        }
        if self.dead_ends.0.len() >= MAX_HOSTS {
            self.dead_ends.0.clear();
        }
        let count = self.dead_ends.0.entry(id.host).or_default();
        *count = count.saturating_add(1);
        self.untake(*id)?;
        self.hold(
            *id,
            Link {
                attributes: Vec::new(),
                ..link.clone()
            },
            known,
            RefusalCause::Scope,
            None,
        );
        Ok(true)
    }
}

/// Whether the target's query has the host or the path of the page that redirects to it.
fn names_the_way_back(target: &Link, source: &Link) -> bool {
    let Some(query) = target.parts().query else {
        return false;
    };
    let query = percent_decode_str(query).decode_utf8_lossy();
    let source = source.parts();
    query.contains(source.host) || source.path != "/" && query.contains(source.path)
}
