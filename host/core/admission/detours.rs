//! Detours: redirects that leave the scope only to come back, such as those through a sign-on or
//! a consent host.
//!
//! Each step is requested under all the other rules. If the chain ends outside the scope, that
//! last response is thrown away and its URL is held. So the other host adds no page to the crawl,
//! and none of its links.

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, Note, domain_of};
use crawlhost_model::page::Outlink;
use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use crate::context::Context;
use crate::tables::urls::UrlRecord;

/// A host where this many detours in a row have ended is not tried again in this run.
const MAX_DEAD_ENDS: u8 = 3;
const MAX_HOSTS: usize = 100_000;

#[derive(Default)]
pub struct Detours {
    /// For each host, how many detours in a row have ended there.
    dead_ends: HashMap<HostId, u8>,
}

impl Detours {
    /// Marks the target of a redirect if it starts a detour or goes on with one.
    pub fn mark_target(
        &mut self,
        source_host: HostId,
        source: &Link,
        status: u16,
        target: &mut Outlink,
        cx: &mut Context,
    ) -> Result<()> {
        if let Some(home) = source.note(Note::Detour) {
            let has_returned = domain_of(target.link.parts().host) == domain_of(home);
            if has_returned {
                self.dead_ends.remove(&source_host);
            }
            target.link.add_note(Note::Detour, home);
            return Ok(());
        }
        let is_temporary = matches!(status, 302 | 303 | 307);
        let may_return = source.provenance.from_seed || names_the_way_back(&target.link, source);
        if is_temporary
            && may_return
            && source.kind.is_page()
            // A plugin could otherwise reach any host, by way of an open redirect.
            && !source.is_request()
            && !cx.scope.covers(target.id.host, &target.link)?
        {
            target.link.add_note(Note::Detour, source.parts().host);
        }
        Ok(())
    }

    /// Whether the link is a step of a detour, and its host has not had too many dead ends.
    pub fn allows(&self, host: HostId, link: &Link) -> bool {
        link.note(Note::Detour).is_some()
            && self
                .dead_ends
                .get(&host)
                .is_none_or(|count| *count < MAX_DEAD_ENDS)
    }

    pub fn count_dead_end(&mut self, host: HostId) {
        if self.dead_ends.len() >= MAX_HOSTS {
            self.dead_ends.clear();
        }
        let count = self.dead_ends.entry(host).or_default();
        *count = count.saturating_add(1);
    }
}

/// Whether the link is a step of a detour that lies outside the scope.
pub fn is_outside_scope(
    host: HostId,
    link: &Link,
    record: &UrlRecord,
    cx: &mut Context,
) -> Result<bool> {
    if link.note(Note::Detour).is_none() || record.has(UrlRecord::SEED) {
        return Ok(false);
    }
    Ok(!cx.scope.covers(host, link)?)
}

/// Whether the target's query has the host or the path of the page that redirects to it.
fn names_the_way_back(target: &Link, source: &Link) -> bool {
    let Some(query) = target.parts().query else {
        return false;
    };
    let query = percent_decode_str(query).decode_utf8_lossy();
    let source = source.parts();
    query.contains(source.host) || (source.path != "/" && query.contains(source.path))
}
