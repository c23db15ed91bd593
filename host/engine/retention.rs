//! Removes old captures from the archive.
//!
//! A file is rewritten in one step, and only after the journal says which URLs lose their last
//! capture. So the crawl goes on from an interrupted prune, and running it again finishes the work.
//! Until then, an old duplicate may have lost its body.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_archive::{Capture, Extent, Source, read_unless_lost};
use crawlhost_core::Frontier;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Key, LinkKind};
use crawlhost_state::{Db, TempMap};
use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

use crate::crawl_dir::CrawlDir;
use crate::export::{ArchiveScan, Corrections, ProgressDisplay};

/// How many events go to the journal at once.
const EVENTS_PER_BATCH: usize = 4096;

pub struct PruneOptions {
    /// Captures from before this time are removed.
    pub cutoff: Time,
    /// The number of the archive file that a running crawl is writing. It and later files stay.
    pub open_file: Option<u32>,
    pub dry_run: bool,
    pub progress: Option<Arc<dyn ProgressDisplay>>,
}

/// The totals of a prune.
#[derive(Default, Serialize, Deserialize)]
pub struct Pruning {
    /// The number of captures removed.
    pub removed: u64,
    /// The size of the captures removed.
    pub bytes: u64,
    /// The number of captures kept.
    pub kept: u64,
    /// Of those kept, the ones that are old, but hold the body of a newer one or set the scope.
    pub needed: u64,
    /// The number of URLs that have no capture left.
    pub emptied: u64,
}

impl Pruning {
    /// Removes the old captures. Meanwhile, no new capture may refer to one from before the cutoff.
    ///
    /// `db` must be up to date. A cluster passes `None`, because it is never repaired.
    ///
    /// `journal` must add events to the crawl's journal. `before_rewrite` is called before each file
    /// is changed, and must return only once all events so far are safely stored.
    pub fn run(
        dir: &CrawlDir,
        mut db: Option<&Db>,
        options: &PruneOptions,
        mut journal: impl FnMut(Vec<JournalEvent>) -> Result<()>,
        mut before_rewrite: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let mut planner = Planner::new(dir, options)?;
        let mut captures = ArchiveScan::new(dir, "Pruning", options.progress.clone())?;
        let mut next = captures.next()?;
        while let Some(first) = &next {
            let file = first.location.file;
            if options.open_file.is_some_and(|open| file >= open) {
                break;
            }
            let mut plan = FilePlan::default();
            while let Some(capture) = next.take_if(|capture| capture.location.file == file) {
                planner.add(capture, &mut plan)?;
                next = captures.next()?;
            }
            if options.dry_run || !plan.removes_any {
                continue;
            }

            // This is needed only once, before the first file is rewritten.
            if let Some(db) = db.take() {
                planner.journal_queued_links(db, &mut journal)?;
            }
            if !plan.events.is_empty() {
                journal(plan.events)?;
            }
            before_rewrite()?;
            let is_last_file = next.is_none();
            Source::open(&dir.archive(), file)?.keep_only(&plan.kept, is_last_file)?;
        }
        Ok(planner.totals)
    }
}

/// What a prune will do to one archive file.
#[derive(Default)]
struct FilePlan {
    /// The offset and extent of each capture to keep.
    kept: Vec<(u32, Extent)>,
    removes_any: bool,
    /// A `Pruned` event for each capture to remove that is the last of its URL.
    events: Vec<JournalEvent>,
}

/// Decides which captures to remove.
struct Planner {
    cutoff: Time,
    /// The locations of the captures that those from after the cutoff refer to.
    referenced: TempMap<()>,
    /// The keys of the URLs that have a capture from before the cutoff.
    old_urls: TempMap<()>,
    corrections: Corrections,
    totals: Pruning,
}

impl Planner {
    /// Makes a first pass over the archive and the journal.
    fn new(dir: &CrawlDir, options: &PruneOptions) -> Result<Self> {
        let cutoff = options.cutoff;
        let mut referenced = TempMap::new();
        let mut old_urls = TempMap::new();
        let mut captures =
            ArchiveScan::new(dir, "Reading", options.progress.clone())?.without_warnings();
        while let Some(capture) = captures.next()? {
            if capture.at() < cutoff {
                old_urls.put(Key::of_url(&capture.link.url), ())?;
                continue;
            }
            let Some(original) = capture.annotations.original else {
                continue;
            };
            // A 304 may confirm a capture that is itself a duplicate, whose body is in a third.
            if capture.is_unmodified()
                && let Some(confirmed) = read_unless_lost(&dir.archive(), original)?
                && let Some(payload) = confirmed.annotations.original
            {
                referenced.put(payload.key(), ())?;
            }
            referenced.put(original.key(), ())?;
        }
        // This clears the progress line before the journal is read.
        drop(captures);
        Ok(Self {
            cutoff,
            referenced,
            old_urls,
            corrections: Corrections::read(&dir.journal())?,
            totals: Pruning::default(),
        })
    }

    /// Decides whether to keep a capture, and records that in the plan of its file.
    fn add(&mut self, capture: Capture, plan: &mut FilePlan) -> Result<()> {
        let location = capture.location;
        let is_old = capture.at() < self.cutoff;
        if !is_old || self.is_needed(&capture)? {
            self.totals.kept += 1;
            self.totals.needed += u64::from(is_old);
            plan.kept.push((location.offset, capture.extent));
            return Ok(());
        }

        self.totals.removed += 1;
        self.totals.bytes += capture.extent.size();
        plan.removes_any = true;
        let link = capture.link;
        let was_result = link.kind != LinkKind::Robots && !capture.annotations.is_superseded;
        if was_result && !self.corrections.is_replaced(location)? {
            if !matches!(link.kind, LinkKind::Guess | LinkKind::Subresource) {
                self.totals.emptied += 1;
            }
            plan.events.push(JournalEvent::Pruned {
                link,
                place: location,
            });
        }
        Ok(())
    }

    /// Returns whether an old capture must stay.
    ///
    /// Besides the captures that newer ones refer to, a repair needs the redirects that showed
    /// where the seeds lead. Those hold no content.
    fn is_needed(&mut self, capture: &Capture) -> Result<bool> {
        let history = capture.annotations.history.as_ref();
        let is_new_or_changed = history.is_none_or(|history| history.latest().changed);
        let is_seed_redirect =
            capture.link.provenance.from_seed && capture.response.location().is_some();
        if is_seed_redirect && is_new_or_changed {
            return Ok(true);
        }
        Ok(self.referenced.get(capture.location.key())?.is_some())
    }

    /// Journals the queued links that were found on old pages.
    ///
    /// A repair finds a queued link again on its page. Without the page, it needs the link in the
    /// journal.
    fn journal_queued_links(
        &mut self,
        db: &Db,
        journal: &mut impl FnMut(Vec<JournalEvent>) -> Result<()>,
    ) -> Result<()> {
        let mut events = Vec::new();
        Frontier::for_each_queued(db, |link| {
            let (Some(referrer), None) = (&link.referrer, &link.previous) else {
                return Ok(());
            };
            if self.old_urls.get(Key::of_url(referrer))?.is_some() {
                events.push(JournalEvent::Queued { link });
            }
            if events.len() >= EVENTS_PER_BATCH {
                journal(std::mem::take(&mut events))?;
            }
            Ok(())
        })?;
        journal(events)
    }
}
