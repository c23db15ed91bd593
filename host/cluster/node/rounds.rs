//! A node's loop. In each round it reads the cluster's state, moves partitions, exchanges messages
//! and perhaps makes a checkpoint.
//!
//! A round that fails is simply made again. Only one that succeeds renews the permit to fetch.

use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use crawlhost_core::{Event, NodeActivity};
use crawlhost_engine::control::Controller;
use crawlhost_engine::crawl_dir::CacheSize;
use crawlhost_engine::driver::{
    DriverConfig, DriverHandle, DriverRole, PartitionChange, SharedDedup,
};
use crawlhost_engine::error::Stopped;
use crawlhost_engine::launch::Seeds;
use crawlhost_engine::status::StopReason;
use crawlhost_plugin::Registry;
use crawlhost_util::sync::lock;

use super::checkpointer::Checkpointer;
use super::heartbeat::Heartbeat;
use super::merger::SegmentMerger;
use super::partitions::PartitionMover;
use super::saved_values::SavedValuesSync;
use super::seeds;
use super::session::{Fatal, Session};
use crate::control::ControlService;
use crate::dedup::{self, ShardMap, SharedShardMap};
use crate::eviction::FailureDetector;
use crate::mail::QueueState;
use crate::mail::transit::{self, TransitReport};
use crate::member::Progress;
use crate::membership::Prune;
use crate::objects::ONE_TRY;
use crate::roster::RolledBack;

pub const ROUND: Duration = Duration::from_millis(200);
/// How long fetching goes on after the last round that succeeded.
const PERMIT_TIME: Duration = Duration::from_secs(5);
/// With this many bytes of messages unread, no node fetches until some are read.
const MAX_BACKLOG: u64 = 256 << 20;
/// With this many, seeds and other logs wait in the store.
const MAX_BACKLOG_FOR_LOGS: u64 = 16 << 20;

pub struct Node {
    pub(super) session: Session,
    pub(super) partitions: PartitionMover,
    pub(super) checkpointer: Checkpointer,
    pub(super) saved_values: SavedValuesSync,
    pub(super) registry: Arc<Registry>,
    failure_detector: FailureDetector,
    merger: SegmentMerger,
    heartbeat: Heartbeat,
    shards: SharedShardMap,
    has_whole_index: Arc<AtomicBool>,
    transit: Arc<Mutex<TransitReport>>,
    /// How many actions of the cluster's log the control service has applied.
    actions_applied: Arc<AtomicU64>,
    /// The prune that the driver has been told of.
    prune: Option<Prune>,
    finishes_at_join: u64,
    pub(super) halts_at_join: u64,
}

impl Node {
    /// Sets up a node that has just become a member, and gives its driver the role of one.
    pub(crate) fn new(
        session: Session,
        saved_values: SavedValuesSync,
        config: &mut DriverConfig,
    ) -> Result<Self> {
        let Session {
            roster,
            node,
            state,
            ..
        } = &session;
        let shards = Arc::new(Mutex::new(ShardMap {
            node: *node,
            state: state.clone(),
            ..ShardMap::default()
        }));
        let (requests, dedup_requests) = crossbeam_channel::unbounded();
        dedup::start_client(&roster.nats, shards.clone(), dedup_requests)?;
        let has_whole_index = Arc::<AtomicBool>::default();
        config.role = DriverRole::Node {
            first_file: session.member()?.files.current,
            ranks: session.ranks.clone(),
            dedup: SharedDedup {
                requests,
                has_whole_index: has_whole_index.clone(),
            },
        };
        let settings = &config.settings;
        Ok(Self {
            partitions: PartitionMover::new(settings.release, settings.quiet),
            checkpointer: Checkpointer::new(CacheSize(settings.cache_bytes)),
            registry: config.registry.clone(),
            failure_detector: FailureDetector::default(),
            merger: SegmentMerger::new(),
            heartbeat: Heartbeat::new(),
            transit: transit::serve(&roster.nats, *node)?,
            actions_applied: Arc::new(state.action_count.into()),
            prune: None,
            finishes_at_join: state.finish_count,
            halts_at_join: state.halt_count(),
            saved_values,
            shards,
            has_whole_index,
            session,
        })
    }

    pub fn describe(&self) -> String {
        let Session { node, state, .. } = &self.session;
        format!("node {node}, which makes {} in all", state.members.len())
    }

    /// Reads the node's lists of seeds into the store. It takes on no work before that is done.
    pub fn store_seeds(&mut self, seeds: Seeds) -> Result<()> {
        seeds::store_lists(seeds, &mut self.session)
    }

    /// Makes rounds on a thread of its own until the driver ends. `plugin_sources` are the files
    /// and folders that this node was given as plugins.
    pub fn start(
        mut self,
        controller: Arc<Controller>,
        plugin_sources: Vec<PathBuf>,
    ) -> Result<JoinHandle<Self>> {
        let driver = controller.driver().clone();
        dedup::start_server(
            &self.session.roster.nats,
            self.shards.clone(),
            driver.clone(),
        )?;
        let thread = std::thread::Builder::new().name("node".into());
        Ok(thread.spawn(move || {
            // This waits for the driver, which the caller has yet to run.
            self.start_control_service(controller, plugin_sources);
            self.run(&driver);
            self
        })?)
    }

    fn start_control_service(&mut self, controller: Arc<Controller>, plugin_sources: Vec<PathBuf>) {
        let Session {
            roster,
            node,
            state,
            ..
        } = &self.session;
        let applied = self.actions_applied.clone();
        let result = ControlService::start(
            roster.clone(),
            *node,
            state,
            applied,
            controller,
            plugin_sources,
        );
        if let Err(error) = result
            && !error.is::<Stopped>()
        {
            self.session.fatal = Some(Fatal::Failed(error));
        }
    }

    fn run(&mut self, driver: &DriverHandle) {
        self.session.roster.retry_for = ONE_TRY;
        let mut was_failing = false;
        loop {
            let started = Instant::now();
            let result = self.round(driver);
            if result.as_ref().is_err_and(|error| error.is::<RolledBack>()) {
                self.session.fatal = Some(Fatal::RolledBack);
            }
            if self.session.fatal.is_some() {
                self.session.permit.lease_until(Duration::ZERO);
                driver.fail(Stopped.into());
                return;
            }
            match &result {
                Err(error) if error.is::<Stopped>() => return,
                Err(error) if !was_failing => {
                    tracing::warn!("{error:#}; this node stops fetching, and waits")
                }
                Ok(()) if was_failing => tracing::info!("NATS and the store answer again."),
                _ => {}
            }
            was_failing = result.is_err();
            std::thread::sleep(ROUND.saturating_sub(started.elapsed()));
        }
    }

    fn round(&mut self, driver: &DriverHandle) -> Result<()> {
        // This fails if the driver has ended. It comes first, so that the node notices that even
        // while NATS is unreachable.
        driver.file_size()?;
        self.session.state = self.session.roster.recent()?;
        if self.session.lease.is_lost() || self.session.member().is_err() {
            self.session.fatal = Some(Fatal::Evicted);
            return Ok(());
        }
        self.partitions.check_still_assigned(&self.session)?;
        if self.session.state.finish_count > self.finishes_at_join {
            driver.stop(StopReason::Finished)?;
        }
        self.remove_dead_members()?;
        self.session.receiver.extend_ack_deadlines()?;
        self.finish_checkpoint(driver)?;
        self.follow_prune(driver)?;
        self.saved_values.pull(&self.registry, &self.session)?;
        self.partitions.step(driver, &mut self.session)?;
        self.update_shards();
        self.merger
            .step(self.partitions.is_taking_over(), &mut self.session)?;

        let queue = self.follow_mail_logs()?;
        let mut status = driver.node_status()?;
        let messages = std::mem::take(&mut status.messages);
        self.session.sender.enqueue(messages, &self.session.state)?;
        let progress = self.progress(status.activity, self.actions_applied.load(SeqCst));
        let is_handing_over = self.partitions.is_handing_over();
        if self
            .checkpointer
            .is_due(&status, progress, is_handing_over, &self.session)?
        {
            self.begin_checkpoint(driver)?;
            self.finish_checkpoint(driver)?;
        }
        self.exchange_mail(driver, status.has_room)?;
        self.heartbeat.step(&mut self.session)?;

        if queue.backlog < MAX_BACKLOG {
            self.session.permit.allow_starts_for(PERMIT_TIME);
        }
        if self.session.state.is_idle() {
            self.finish_crawl()?;
        }
        Ok(())
    }

    fn progress(&self, of_core: NodeActivity, actions_applied: u64) -> Progress {
        // A node is busy during a takeover, although its core has no work yet.
        let activity = if self.partitions.is_taking_over() {
            NodeActivity::Busy
        } else {
            of_core
        };
        Progress {
            activity,
            actions_applied,
            prune: self.prune.map(|prune| prune.id),
        }
    }

    fn remove_dead_members(&mut self) -> Result<()> {
        let Session {
            roster,
            state,
            lease,
            ..
        } = &mut self.session;
        if let Some(new_state) = self.failure_detector.evict(roster, state, Some(lease))? {
            *state = new_state;
        }
        Ok(())
    }

    /// Tells the driver when a prune begins or ends.
    fn follow_prune(&mut self, driver: &DriverHandle) -> Result<()> {
        let prune = self.session.state.prune;
        if prune == self.prune {
            return Ok(());
        }
        // When a prune ends, the folder's copies of its files still have the captures that it has
        // removed. They must go before new captures may refer to old ones again.
        let open_files = self.session.member()?.files;
        self.session
            .dir
            .trim_cache(0, |file| !open_files.contains(file))?;
        driver.set_prune_cutoff(prune.map(|prune| prune.cutoff))?;
        self.prune = prune;
        Ok(())
    }

    /// Call whenever the node's partitions or open files have changed.
    fn update_shards(&self) {
        let mut shards = lock(&self.shards);
        shards.state = self.session.state.clone();
        shards.served = self.partitions.loaded();
        self.has_whole_index
            .store(self.partitions.owns_all(), SeqCst);
    }

    /// Finds out which of the node's mail logs have been delivered, and sends one that has not.
    fn follow_mail_logs(&mut self) -> Result<QueueState> {
        let session = &mut self.session;
        let node = session.node;
        if !session.state.mail_logs.is_empty() && session.state.coordinator() == Some(node) {
            session.state = session
                .roster
                .update(|state| Ok(state.take_on_mail_logs(node)))?;
        }
        let queue = QueueState::read(&session.roster.nats)?;
        let own_logs = session.member()?.mail_logs.clone();
        session.sender.track(&own_logs, queue);
        if queue.backlog < MAX_BACKLOG_FOR_LOGS {
            session
                .sender
                .resend_a_log(&own_logs, &session.roster.store.bucket, &session.state)?;
        }
        Ok(queue)
    }

    fn exchange_mail(&mut self, driver: &DriverHandle, has_room: bool) -> Result<()> {
        let session = &mut self.session;
        session.sender.send()?;
        // During a takeover, a message for an incoming partition would only be forwarded back to
        // this node.
        if has_room && !self.partitions.is_taking_over() && !session.member()?.is_leaving {
            let deliver = |messages| driver.apply_now(Event::Messages(messages));
            session
                .receiver
                .receive(&session.state, session.node, deliver)?;
        }
        let (unsent_urls, sent) = session.sender.outstanding(&session.member()?.mail_logs);
        *lock(&self.transit) = TransitReport {
            unsent_urls,
            sent,
            read_up_to: session.receiver.read_up_to(),
        };
        Ok(())
    }

    fn begin_checkpoint(&mut self, driver: &DriverHandle) -> Result<()> {
        self.saved_values.push(&self.registry, &mut self.session)?;
        // This is read first, so that the snapshot has the effects of all those actions.
        let actions_applied = self.actions_applied.load(SeqCst);
        let snapshot = driver.node_snapshot(self.session.member()?.files.next)?;
        let progress = self.progress(snapshot.activity, actions_applied);
        let is_taking_over = self.partitions.is_taking_over();
        self.checkpointer
            .begin(snapshot, progress, is_taking_over, &mut self.session);
        // This puts the snapshot's part of the journal on disk. A driver that has ended has done
        // so.
        driver.commit_now()
    }

    fn finish_checkpoint(&mut self, driver: &DriverHandle) -> Result<()> {
        if let Some(committed) = self.checkpointer.commit(&mut self.session)? {
            self.partitions.on_released(committed.released);
            self.update_shards();
            driver.change_partitions(PartitionChange::AllowPages(committed.page_limit))?;
        }
        Ok(())
    }

    /// Ends the crawl for all nodes, if it still has no work.
    ///
    /// The state is read, then the messages are seen to be all gone, and then that same state is
    /// changed. A node that had read a message in between would have changed the state by a
    /// checkpoint, or else would not have acknowledged the message.
    fn finish_crawl(&mut self) -> Result<()> {
        let roster = &self.session.roster;
        self.session.state = roster.update(|state| {
            let is_done = state.finish_count == self.finishes_at_join
                && state.is_idle()
                && QueueState::read(&roster.nats)?.backlog == 0;
            if is_done {
                state.finish();
            }
            Ok(is_done)
        })?;
        Ok(())
    }
}
