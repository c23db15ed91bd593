//! A member's round: it reads the roster, moves partitions towards their assignment, exchanges mail and checkpoints.
//!
//! A round that fails is simply made again. Only one that succeeds keeps the gate open.

mod jobs;
mod partitions;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use crawlhost_core::{NodeActivity, Totals, UrlCounts};
use crawlhost_engine::control::Controller;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::{CrawlHandle, FetchPermit, NodeSnapshot, NodeStatus, Stopped};
use crawlhost_model::link::Partitions;
use crawlhost_store::RemoteStore;
use jobs::BackgroundJob;

use crate::checkpoint::Checkpoint;
use crate::lease::{FailureDetector, Lease};
use crate::membership::{ClusterState, FencingToken, Member};
use crate::segment::SegmentFile;
use crate::segment_list::Segment;
use crate::transport::Transport;
use crate::{Nats, SharedSettings, control, lease};

const ROUND: Duration = Duration::from_millis(200);
/// Longer with more nodes, which all write to the one roster.
const LEAST_INTERVAL: Duration = Duration::from_secs(3);
const INTERVAL_PER_NODE: Duration = Duration::from_millis(500);
const FILE_BYTES: u64 = 256 << 20;
/// How long fetching goes on after the last round that succeeded, and how much may be archived after a checkpoint.
const SLACK: Duration = Duration::from_secs(5);
const UNSHIPPED_BYTES: u64 = 4 * FILE_BYTES;
/// With this much in the mail, no node fetches until some of it is read.
const MAX_BACKLOG: u64 = 256 << 20;
const LEAVING_TIME: Duration = Duration::from_secs(20);

pub struct Node {
    nats: Nats,
    folder: CrawlDir,
    depot: Arc<RemoteStore>,
    gate: Arc<FetchPermit>,
    lease: Arc<Lease>,
    term: FencingToken,
    roster: ClusterState,
    /// The roster's counts when it joined.
    endings: u64,
    halts: u64,
    /// `--release`, which waits until it has taken the held URLs over.
    release: bool,
    cache_bytes: u64,
    quiet: bool,
    mail: Transport,
    watch: FailureDetector,
    /// The orders that the steward has carried out.
    heard: Arc<AtomicU64>,

    /// As the core has them, or will once a takeover ends.
    owned: Partitions,
    held: Partitions,
    takeover: Option<BackgroundJob<()>>,
    merge: Option<BackgroundJob<(Vec<Segment>, SegmentFile)>>,
    merged: Option<(Vec<Segment>, SegmentFile)>,
    checkpoint: Option<Checkpoint>,
    checkpointed: Instant,
    journal_shipped: u64,
    /// It was given up for dead, or cannot go on.
    fate: Option<Result<()>>,
}

pub enum NodeExit {
    /// With the whole crawl's totals, its counts of URLs and hosts, and whether it is at its page limit.
    Left(Box<Totals>, UrlCounts, bool),
    /// It has to start afresh. With the roster's count of halts when it joined.
    Evicted(u64),
}

impl Node {
    pub fn join(agreement: SharedSettings, gate: Arc<FetchPermit>) -> Result<Self> {
        let lease = Lease::take(&agreement.nats, gate.clone())?;
        let roster = agreement.enrol(lease.token)?;
        let term = roster
            .term_of(lease.token)
            .context("this node was dismissed as it joined; start it again")?;
        let SharedSettings {
            nats,
            folder,
            options,
            ..
        } = agreement;
        Ok(Self {
            depot: folder.store()?.clone(),
            endings: roster.endings,
            halts: roster.halts(),
            release: options.release,
            cache_bytes: options.cache_bytes(),
            quiet: options.quiet,
            mail: Transport::new(nats.clone()),
            watch: FailureDetector::default(),
            heard: Arc::new(roster.order_count.into()),
            owned: Partitions::default(),
            held: Partitions::default(),
            takeover: None,
            merge: None,
            merged: None,
            checkpoint: None,
            checkpointed: Instant::now(),
            journal_shipped: 0,
            fate: None,
            nats,
            folder,
            gate,
            lease,
            term,
            roster,
        })
    }

    fn member(&self) -> Result<&Member> {
        self.roster
            .members
            .get(&self.term)
            .context("this node is not on the roster")
    }

    pub fn first_file(&self) -> Result<u32> {
        Ok(self.member()?.files[0])
    }

    pub fn describe(&self) -> String {
        format!(
            "node {}, which makes {} in all",
            self.term,
            self.roster.members.len()
        )
    }

    /// `sources` are the files that this node was given as plugins. It goes on until the driver ends.
    pub fn start(
        mut self,
        desk: Arc<Controller>,
        sources: Vec<std::path::PathBuf>,
    ) -> Result<JoinHandle<Self>> {
        let run = move || {
            // Here, since it waits for the driver, which the caller has yet to run.
            let (remote, nats, folder) =
                (desk.remote.clone(), self.nats.clone(), self.folder.clone());
            match control::start(
                nats,
                self.term,
                &self.roster,
                self.heard.clone(),
                folder,
                desk,
                sources,
            ) {
                Err(error) if !error.is::<Stopped>() => self.fate = Some(Err(error)),
                _ => {}
            }
            let mut is_failing = false;
            loop {
                let started = Instant::now();
                match self.round(&remote) {
                    _ if self.fate.is_some() => {
                        self.gate.lease_until(Duration::ZERO);
                        remote.fail(anyhow::anyhow!(Stopped));
                        return self;
                    }
                    Err(error) if error.is::<Stopped>() => return self,
                    Err(error) if !std::mem::replace(&mut is_failing, true) => {
                        tracing::warn!("{error:#}; this node stops fetching, and waits");
                    }
                    Ok(()) if std::mem::take(&mut is_failing) => {
                        tracing::info!("NATS and the store answer again.")
                    }
                    _ => {}
                }
                std::thread::sleep(ROUND.saturating_sub(started.elapsed()));
            }
        };
        Ok(std::thread::Builder::new().name("node".into()).spawn(run)?)
    }

    fn round(&mut self, remote: &CrawlHandle) -> Result<()> {
        // Also how it learns, while NATS is away, that the driver has ended.
        remote.file_size()?;
        self.roster = self.nats.roster()?.0;
        if self.lease.is_lost() || self.member().is_err() {
            self.fate = Some(Ok(()));
            return Ok(());
        }
        if self.roster.endings > self.endings {
            remote.conclude()?;
        }
        self.dismiss_the_dead()?;
        self.mail.reassure()?;
        self.finish_checkpoint(remote)?;
        self.move_partitions(remote)?;
        self.keep_chain_short()?;

        let mut glance = remote.glance()?;
        let slot = self.member()?.slot;
        self.mail
            .post(std::mem::take(&mut glance.letters), &self.roster, slot)?;
        self.mail.send()?;
        if self.is_checkpoint_due(&glance)? {
            self.begin_checkpoint(remote)?;
            self.finish_checkpoint(remote)?;
        }
        // Letters for partitions that are on their way here would only go round.
        if glance.has_room && self.takeover.is_none() && !self.member()?.is_leaving {
            let deliver = |letters| remote.tell(move |core, now| core.deliver(letters, now));
            self.mail.receive(&self.roster, self.term, deliver)?;
        }
        let backlog = self.mail.backlog()?;
        (backlog < MAX_BACKLOG).then(|| self.gate.allow_starts_for(SLACK));
        self.conclude_if_done(backlog)
    }

    fn is_checkpoint_due(
        &self,
        &NodeStatus {
            activity,
            has_changes,
            lacks_pages,
            file_size,
            ..
        }: &NodeStatus,
    ) -> Result<bool> {
        let activity = if self.takeover.is_some() {
            NodeActivity::Busy
        } else {
            activity
        };
        let (member, since) = (self.member()?, self.checkpointed.elapsed());
        let interval = LEAST_INTERVAL.max(INTERVAL_PER_NODE * self.roster.members.len() as u32);
        let has_news = has_changes
            || self.mail.has_unacknowledged()
            || member.activity != (activity, self.heard.load(SeqCst));
        let needs_pages =
            lacks_pages && (self.roster.max_pages.is_none() || self.roster.grant(self.term, 0) > 0);
        // Others are waiting for it: for partitions, for pages, or to know that the crawl is over.
        let is_urgent =
            self.held != self.owned || needs_pages || has_news && activity != NodeActivity::Busy;
        Ok(has_news && since >= interval
            || is_urgent && since >= interval / 6
            || file_size >= FILE_BYTES.min(self.cache_bytes / 4).max(1))
    }

    fn begin_checkpoint(&mut self, remote: &CrawlHandle) -> Result<()> {
        let (heard, next_file) = (self.heard.load(SeqCst), self.member()?.files[1]);
        let is_taking_over = self.takeover.is_some();
        let mut sealed = remote.seal(next_file)?;
        sealed.activity = if is_taking_over {
            NodeActivity::Busy
        } else {
            sealed.activity
        };
        self.adopt(sealed, heard);
        // If the driver has ended, it has committed everything.
        remote.commit_soon()
    }

    /// What is sealed exists nowhere else, so a node that cannot keep it has to start afresh.
    fn adopt(&mut self, mut sealed: NodeSnapshot, heard: u64) {
        let mut adopt = || {
            let Member {
                slot,
                files: [number, _],
                ..
            } = *self.member()?;
            self.mail
                .post(std::mem::take(&mut sealed.letters), &self.roster, slot)?;
            self.mail.seal();
            anyhow::Ok(number)
        };
        match adopt().and_then(|number| {
            Checkpoint::new(sealed, number, self.journal_shipped, heard, &self.folder)
        }) {
            Ok(checkpoint) => self.checkpoint = Some(checkpoint),
            Err(error) => self.fate = Some(Err(error)),
        }
    }

    /// Returns the most pages that the core may now have in all, if a checkpoint was made.
    fn commit(&mut self) -> Result<Option<Option<u64>>> {
        let Some(checkpoint) = &mut self.checkpoint else {
            return Ok(None);
        };
        let Some(roster) = checkpoint.commit(
            self.term,
            &self.nats,
            &mut self.mail,
            &self.folder,
            &self.depot,
        )?
        else {
            self.fate = Some(Ok(()));
            return Err(anyhow!("this node was given up for dead"));
        };
        (self.held, self.journal_shipped) = (
            self.held - checkpoint.handover.released,
            checkpoint.journal_end(),
        );
        let Totals {
            pages,
            archive_bytes,
            ..
        } = checkpoint.totals;
        (self.roster, self.checkpoint, self.checkpointed) = (roster, None, Instant::now());
        self.gate
            .allow_archive(archive_bytes + UNSHIPPED_BYTES.min(self.cache_bytes / 2));
        let Member {
            allowance, files, ..
        } = *self.member()?;
        if let Err(error) = self
            .folder
            .trim_cache(self.cache_bytes / 2, |number| !files.contains(&number))
        {
            tracing::warn!("cannot trim the cache: {error:#}");
        }
        Ok(Some(self.roster.max_pages.map(|_| pages + allowance)))
    }

    fn finish_checkpoint(&mut self, remote: &CrawlHandle) -> Result<()> {
        let Some(limit) = self.commit()? else {
            return Ok(());
        };
        remote
            .tell(move |core, now| core.allow_pages(limit, now))
            .map(drop)
    }

    /// The roster is read, then the mail is seen to be empty, and then that same roster is changed. A node that had
    /// read a letter in between would have changed it by a checkpoint, or else not have acknowledged the letter.
    fn conclude_if_done(&mut self, backlog: u64) -> Result<()> {
        if backlog == 0 && self.roster.is_at_rest() {
            self.roster = self.nats.amend(|roster| {
                let is_done = roster.endings == self.endings
                    && roster.is_at_rest()
                    && self.mail.backlog()? == 0;
                if is_done {
                    (roster.endings, roster.has_ended, roster.refresh_since) =
                        (roster.endings + 1, true, None);
                    roster
                        .members
                        .values_mut()
                        .for_each(|member| member.is_leaving = true);
                }
                Ok(is_done)
            })?;
        }
        Ok(())
    }

    /// Call once the driver has ended, with what it left if it ended well.
    pub fn leave(mut self, sealed: Result<NodeSnapshot>) -> Result<NodeExit> {
        if let Some(fate) = self.fate.take() {
            return fate.map(|()| NodeExit::Evicted(self.halts));
        }
        let mut sealed = Some(sealed?);
        let is_quiet = sealed.as_ref().is_some_and(|sealed| sealed.is_quiet);
        self.gate.lease_until(Duration::ZERO);
        let start = Instant::now();
        while let Err(error) = self.hand_over(&mut sealed, is_quiet) {
            if self.fate.is_some() || start.elapsed() > LEAVING_TIME {
                tracing::warn!(
                    "{error:#}; what this node fetched since its last checkpoint will be fetched again"
                );
                break;
            }
            std::thread::sleep(ROUND);
        }
        let counts = self.roster.lots().map(|lot| lot.counts).sum();
        Ok(NodeExit::Left(
            Box::new(self.roster.totals(|_| true)),
            counts,
            self.roster.is_at_page_limit(),
        ))
    }

    /// With requests under way it keeps its partitions, until its lease has run out.
    fn hand_over(&mut self, sealed: &mut Option<NodeSnapshot>, is_quiet: bool) -> Result<()> {
        self.commit()?;
        if let Some(sealed) = sealed.take() {
            self.adopt(
                NodeSnapshot {
                    activity: NodeActivity::Busy,
                    ..sealed
                },
                0,
            );
            anyhow::ensure!(self.fate.is_none(), "cannot write a last checkpoint");
        }
        self.commit()?;
        if is_quiet {
            self.roster = self.nats.amend(|roster| {
                Ok(roster
                    .members
                    .contains_key(&self.term)
                    .then(|| roster.dismiss(self.term))
                    .is_some())
            })?;
            lease::forget(&self.nats, self.lease.token)?;
        }
        Ok(())
    }
}
