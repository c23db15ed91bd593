//! The driver's side of the disk: it appends captures and journal events, and starts commits.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use crawlhost_archive::journal::{JournalEncoder, JournalWriter};
use crawlhost_archive::{EncodedCapture, WarcWriter};
use crawlhost_core::{CaptureInfo, CommitPoint, Core};
use crawlhost_model::journal::{JournalEntry, JournalEvent};
use crawlhost_model::link::CaptureLocation;
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::page::ParsedPage;
use crawlhost_model::request::ActiveRequest;
use crawlhost_store::RemoteStore;
use crawlhost_store::url_index::IndexEntry;
use crawlhost_util::clock::{Time, timestamp};

use super::capture_feed::{CaptureFeed, FeedWriter};
use super::committer::{Commit, Committer};
use super::config::DriverRole;
use super::message::{OriginalsRead, Processed};
use super::outbox::Outbox;
use super::request::{ArchiveBoundary, Reply};
use super::trace;
use crate::config::ResolvedConfig;
use crate::crawl_dir::CrawlDir;
use crate::status::Report;

const COMMIT_INTERVAL: Duration = Duration::from_secs(1);
/// If the disk takes longer than this over a commit, fetching waits for it.
const SLOW_COMMIT: Duration = Duration::from_secs(10);
/// How often the link ranks are saved. A kill loses the updates since then, which affects only the
/// order of fetching.
const RANKS_INTERVAL: Duration = Duration::from_mins(5);

pub struct Storage {
    archive: WarcWriter,
    store: Option<Arc<RemoteStore>>,
    /// How often a prune has begun or ended.
    prune_count: u64,
    /// The captures since the last boundary. `None` unless the store keeps an index of URLs.
    captures: Option<Vec<IndexEntry>>,
    journal: JournalEncoder,
    committer: Committer,
    feed: FeedWriter,
    ranks: Arc<Ranks>,
    ranks_due: Instant,
    /// True if the state may have changed since the last commit began.
    has_changed: bool,
    last_commit: Instant,
    is_committing: bool,
    /// To be told when the next commit is on disk.
    waiting_for_next: Vec<Reply<()>>,
    /// To be told when the commit that is under way is on disk.
    waiting_for_current: Vec<Reply<()>>,
}

impl Storage {
    pub fn open(
        dir: &CrawlDir,
        settings: &ResolvedConfig,
        role: &DriverRole,
        committed: CommitPoint,
        ranks: Arc<Ranks>,
        outbox: &Outbox,
    ) -> Result<Self> {
        let mut journal = JournalWriter::open(&dir.journal_for_writing())?;
        let is_durable = !matches!(role, DriverRole::Temporary);
        if !is_durable {
            journal = journal.without_syncs();
        }
        let archive = match role {
            DriverRole::Node { first_file, .. } => {
                WarcWriter::for_file(&dir.archive(), settings.codec, *first_file)?
            }
            DriverRole::Standalone | DriverRole::Temporary => {
                WarcWriter::open(&dir.archive(), settings.codec, committed.archive)?
            }
        };
        // Like a seed, a refresh reaches the core by the replay of the journal.
        if settings.refresh {
            let first_file = archive.end().file;
            journal.append_events(vec![JournalEvent::Refresh { first_file }])?;
        }
        let has_url_index = dir.store.is_some() && matches!(role, DriverRole::Standalone);
        Ok(Self {
            archive,
            store: dir.store.clone(),
            prune_count: 0,
            captures: has_url_index.then(Vec::new),
            journal: JournalEncoder::new(dir.journal_len())?,
            committer: Committer::start(journal, is_durable.then(|| dir.clone()), outbox)?,
            feed: FeedWriter::default(),
            ranks,
            ranks_due: Instant::now() + RANKS_INTERVAL,
            has_changed: true,
            last_commit: Instant::now(),
            is_committing: false,
            waiting_for_next: Vec::new(),
            waiting_for_current: Vec::new(),
        })
    }

    /// Releases whoever waits for a commit or for more captures, since neither will come.
    pub fn close(&mut self) {
        self.waiting_for_next.clear();
        self.waiting_for_current.clear();
        self.feed.close();
    }

    // The archive.

    pub fn end(&self) -> CaptureLocation {
        self.archive.end()
    }

    /// The size of the file that captures go to now.
    pub fn file_size(&self) -> u64 {
        self.archive.end().offset.into()
    }

    pub fn capture_feed(&self) -> Arc<CaptureFeed> {
        self.feed.feed()
    }

    /// Returns the request records that appending a response would have to wait for the object
    /// store for. Once they are cached, there may be one more.
    pub fn reads_needed_for(
        &mut self,
        processed: &Processed,
        near_duplicate: Option<CaptureLocation>,
    ) -> Result<Option<OriginalsRead>> {
        let original = processed.page.annotations.original;
        let mut locations = Vec::new();
        for location in [near_duplicate, original].into_iter().flatten() {
            if self.archive.needs_remote_read(location)? {
                locations.push(location);
            }
        }
        if processed.encoded.not_modified
            && let Some(payload) =
                original.and_then(|confirmed| self.archive.cached_payload_location(confirmed))
            && self.archive.needs_remote_read(payload)?
        {
            locations.push(payload);
        }
        Ok((!locations.is_empty()).then(|| OriginalsRead {
            requests: locations
                .into_iter()
                .map(|location| (location, None))
                .collect(),
            prune_count: self.prune_count,
        }))
    }

    pub fn cache_originals(&mut self, read: OriginalsRead) {
        // What was read before a prune ended may be gone.
        if read.prune_count == self.prune_count {
            for (location, request) in read.requests {
                self.archive.cache_request(location, request);
            }
        }
    }

    pub fn set_prune_cutoff(&mut self, cutoff: Option<Time>) {
        self.prune_count += 1;
        self.archive.set_prune_cutoff(cutoff);
        if let Some(store) = &self.store {
            store.set_being_pruned(cutoff.is_some());
        }
    }

    /// Whether the response is a 304 for a capture that is gone, or may soon be.
    pub fn confirms_lost_capture(
        &mut self,
        encoded: &EncodedCapture,
        page: &ParsedPage,
    ) -> Result<bool> {
        match page.annotations.original {
            Some(confirmed) if encoded.not_modified => Ok(!self.archive.can_confirm(confirmed)?),
            _ => Ok(false),
        }
    }

    /// Appends a capture. It can be read back, and survives a kill, after [`Self::flush`].
    pub fn append(
        &mut self,
        request: &ActiveRequest,
        encoded: EncodedCapture,
        page: &mut ParsedPage,
        near_duplicate: Option<CaptureLocation>,
    ) -> Result<CaptureInfo> {
        let link = &request.link;
        let similar_url = match near_duplicate {
            Some(location) => self.archive.url_at(location)?,
            None => None,
        };
        page.annotations.near_duplicate_of = similar_url.filter(|url| *url != link.url);
        let payload = encoded.payload_key;
        let at = encoded.at;
        let (location, size) = self.archive.append(link, encoded, &mut page.annotations)?;
        self.feed.push(location, size);
        if let Some(captures) = &mut self.captures {
            captures.extend(IndexEntry::new(link, request.id.key, location));
        }
        Ok(CaptureInfo {
            location,
            size,
            payload,
            at,
        })
    }

    pub fn flush(&mut self) -> Result<()> {
        self.archive.flush()?;
        self.feed.publish();
        Ok(())
    }

    /// Like [`Self::flush`], but does not wait for a large write.
    pub fn flush_in_background(&mut self) -> Result<()> {
        if !self.archive.has_unwritten() {
            // The archive flushes itself when it has to read a recent capture.
            return match self.feed.has_unpublished() {
                true => self.flush(),
                false => Ok(()),
            };
        }
        self.archive.flush_in_background(self.feed.publish_later())
    }

    /// Ends the current file. A cluster gives the number of the next.
    pub fn finish_file(
        &mut self,
        next_file: Option<u32>,
        core: &mut Core,
        now: Time,
    ) -> Result<ArchiveBoundary> {
        self.journal_events(core, now)?;
        self.archive.finish_file(next_file)?;
        Ok(ArchiveBoundary {
            next_file: self.archive.end().file,
            journal: self.journal.end()?,
            archive_bytes: core.view().totals().archive_bytes,
            captures: self
                .captures
                .as_mut()
                .map(std::mem::take)
                .unwrap_or_default(),
        })
    }

    // The journal.

    /// Timestamps the core's events, and adds them to the journal. They reach the disk with the
    /// next commit.
    pub fn journal_events(&mut self, core: &mut Core, now: Time) -> Result<()> {
        if !core.view().has_journal_events() {
            return Ok(());
        }
        self.has_changed = true;
        let at = timestamp(SystemTime::now());
        let events = core.take_journal_events();
        let mut partitioning = core.partitioning(now);
        for event in events {
            trace::event(&event);
            let entry = JournalEntry {
                at: at.clone(),
                event,
            };
            partitioning.note_journal_entry(&entry)?;
            self.journal.push_entry(&entry)?;
        }
        Ok(())
    }

    /// Adds an entry that another node wrote.
    pub fn journal_entry(&mut self, entry: &JournalEntry) -> Result<()> {
        self.journal.push_entry(entry)
    }

    // Commits, of which one is under way at a time.

    pub fn mark_changed(&mut self) {
        self.has_changed = true;
    }

    pub fn notify_of_next_commit(&mut self, reply: Reply<()>) {
        self.waiting_for_next.push(reply);
    }

    pub fn save_ranks_with_next_commit(&mut self) {
        self.ranks_due = Instant::now();
    }

    pub fn is_committing(&self) -> bool {
        self.is_committing
    }

    pub fn is_slow(&self) -> bool {
        self.is_committing && self.last_commit.elapsed() > SLOW_COMMIT
    }

    pub fn is_commit_due(&self) -> bool {
        !self.waiting_for_next.is_empty() || self.last_commit.elapsed() >= COMMIT_INTERVAL
    }

    pub fn needs_commit(&self) -> bool {
        self.has_changed || !self.waiting_for_next.is_empty()
    }

    /// Starts a commit. While the state is catching up, `recovered_to` says how far it has come.
    pub fn commit(
        &mut self,
        core: &mut Core,
        recovered_to: Option<CommitPoint>,
        report: Report,
        now: Time,
    ) -> Result<()> {
        debug_assert!(!self.is_committing);
        self.journal_events(core, now)?;
        let (journal_frames, journal_len) = self.journal.take()?;
        let point = recovered_to.unwrap_or(CommitPoint {
            archive: self.archive.end(),
            journal: journal_len,
        });
        let mut commit = Commit {
            state: core.commit(point)?,
            archive_files: self.archive.take_unsynced()?,
            journal_frames,
            point,
            report,
            ranks: None,
        };
        self.feed.publish();
        if self.ranks_due <= Instant::now() {
            self.ranks_due = Instant::now() + RANKS_INTERVAL;
            commit.ranks = Some(self.ranks.clone());
        }
        self.committer.submit(commit)?;
        self.waiting_for_current = std::mem::take(&mut self.waiting_for_next);
        self.last_commit = Instant::now();
        self.is_committing = true;
        self.has_changed = false;
        Ok(())
    }

    pub fn on_committed(&mut self, result: Result<()>) -> Result<()> {
        self.is_committing = false;
        result?;
        for waiter in self.waiting_for_current.drain(..) {
            let _ = waiter.send(Ok(()));
        }
        Ok(())
    }
}
