//! What the next recheck should look for, and when it is due.
//!
//! These types are stored, so their fields must keep their order.

use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{Link, is_within};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::tables::urls::{UrlRecord, UrlTable};

/// The causes of refusal that a change of settings might lift.
pub const CAUSES_FROM_SETTINGS: [RefusalCause; 7] = [
    RefusalCause::Scope,
    RefusalCause::Nofollow,
    RefusalCause::Depth,
    RefusalCause::QueueFull,
    RefusalCause::Robots,
    RefusalCause::Private,
    RefusalCause::Requests,
];

/// A `ctl release`, which frees the URLs that the trap rules held up to then.
#[derive(Clone, Serialize, Deserialize)]
pub struct Release {
    /// `None` means every domain.
    domain: Option<String>,
    /// The journal's length at the time.
    journal_offset: u64,
}

impl Release {
    pub fn new(domain: Option<String>, journal_offset: u64) -> Self {
        Self {
            domain,
            journal_offset,
        }
    }

    pub fn covers(&self, link: &Link, record: &UrlRecord) -> bool {
        let domain = self.domain.as_deref();
        domain.is_none_or(|domain| is_within(link.parts().host, domain))
            && record.journal_offset() <= Some(self.journal_offset)
    }
}

/// What one pass over the journal looks for.
#[derive(Serialize, Deserialize)]
pub struct RecheckPass {
    /// The offset at which the pass starts.
    pub from: u64,
    pub causes: Vec<RefusalCause>,
    pub releases: Vec<Release>,
    pub retries_uncaptured: bool,
    /// Set if the pass parses again the pages whose depth was lowered.
    pub lowered_from: Option<u64>,
    /// Set if the pass parses again the pages that no handler has read.
    pub unread_from: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct WantedRechecks {
    causes: Vec<RefusalCause>,
    /// True if the pages that no handler has read are to be parsed again.
    wants_unread: bool,
    /// True if the URLs that never gave a response, or were pruned, are to be tried again.
    wants_uncaptured: bool,
    releases: Vec<Release>,
    /// When the recheck starts, unless the crawl runs out of other work sooner.
    due: Option<Time>,
    /// An offset before the first `Lowered` event that no pass has dealt with.
    lowered_from: Option<u64>,
    /// The same for `Unread` events.
    unread_from: Option<u64>,
}

impl WantedRechecks {
    pub fn due(&self) -> Option<Time> {
        self.due
    }

    /// Makes a recheck due at this time or sooner.
    pub fn bring_forward(&mut self, due: Time) {
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    pub fn add_causes(&mut self, causes: &[RefusalCause], due: Time) {
        self.causes.retain(|cause| !causes.contains(cause));
        self.causes.extend(causes);
        self.bring_forward(due);
    }

    pub fn has_cause(&self, cause: RefusalCause) -> bool {
        self.causes.contains(&cause)
    }

    pub fn remove_cause(&mut self, cause: RefusalCause) {
        self.causes.retain(|other| *other != cause);
    }

    pub fn add_release(&mut self, release: Release, due: Time) {
        self.releases.push(release);
        self.add_causes(&RefusalCause::RELEASABLE, due);
    }

    /// Asks for the unread pages to be parsed. With no `due`, they wait for the next recheck.
    pub fn add_unread(&mut self, due: Option<Time>) {
        self.wants_unread = true;
        if let Some(due) = due {
            self.bring_forward(due);
        }
    }

    /// Asks for the URLs without a capture to be tried again at once.
    pub fn add_uncaptured(&mut self) {
        self.wants_uncaptured = true;
        self.bring_forward(Time(0));
    }

    /// Notes that a `Lowered` event lies after this offset.
    pub fn note_lowered(&mut self, offset: u64) {
        self.lowered_from.get_or_insert(offset);
    }

    /// Notes that an `Unread` event lies after this offset.
    pub fn note_unread(&mut self, offset: u64) {
        self.unread_from.get_or_insert(offset);
    }

    /// Whether passing on the lowered depths might free a URL.
    pub fn may_lift_depth_limit(&self, urls: &UrlTable) -> bool {
        self.lowered_from.is_some() && urls.holds_any(RefusalCause::Depth)
    }

    /// Call after a replay. Drops the causes for which no URL is held, since any URL that is
    /// refused from now on is refused under the current settings.
    pub fn drop_needless(&mut self, urls: &UrlTable) {
        self.causes.retain(|cause| urls.holds_any(*cause));
        self.wants_unread &= self.unread_from.is_some();
    }

    /// Turns the pending requests into a pass. Returns `None` if the pass could find nothing.
    pub fn take(&mut self, urls: &UrlTable, has_uncaptured: bool) -> Option<RecheckPass> {
        let mut pass = RecheckPass {
            from: 0,
            causes: std::mem::take(&mut self.causes),
            releases: std::mem::take(&mut self.releases),
            retries_uncaptured: self.wants_uncaptured && has_uncaptured,
            lowered_from: None,
            unread_from: None,
        };
        if self.may_lift_depth_limit(urls) {
            pass.lowered_from = self.lowered_from.take();
        }
        if self.wants_unread {
            pass.unread_from = self.unread_from.take();
        }
        self.wants_unread = false;
        self.wants_uncaptured = false;
        self.due = None;

        // No offset is kept for the URLs without a capture, so they need the whole journal.
        if !pass.retries_uncaptured {
            let refusals = urls.refusals();
            let held = refusals.filter(|refusal| pass.causes.contains(&refusal.cause));
            pass.from = held
                .map(|refusal| refusal.since)
                .chain(pass.lowered_from)
                .chain(pass.unread_from)
                .min()?;
        }
        Some(pass)
    }

    /// Takes back a pass that was cut short, so that it starts over at once.
    pub fn put_back(&mut self, pass: RecheckPass) {
        self.add_causes(&pass.causes, Time(0));
        self.releases.extend(pass.releases);
        self.wants_uncaptured |= pass.retries_uncaptured;
        self.wants_unread |= pass.unread_from.is_some();
        self.lowered_from = pass.lowered_from.or(self.lowered_from);
        self.unread_from = pass.unread_from.or(self.unread_from);
    }
}
