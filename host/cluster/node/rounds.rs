//! A node's loop. In each round it reads the cluster's state, moves partitions, exchanges messages
//! and perhaps makes a checkpoint.
//!
//! A round that fails is simply made again. Only one that succeeds renews the permit to fetch.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crawlhost_core::{Event, NodeActivity, Totals, UrlCounts};
use crawlhost_engine::control::Controller;
use crawlhost_engine::driver::{
    DriverHandle, FetchPermit, NodeSnapshot, NodeStatus, PartitionChange,
};
use crawlhost_engine::error::Stopped;
use crawlhost_engine::status::StopReason;

use super::checkpointer::Checkpointer;
use super::merger::SegmentMerger;
use super::partitions::PartitionMover;
use super::session::{Fatal, Session};
use crate::checkpoint::ONE_TRY;
use crate::control::ControlService;
use crate::lease::{self, FailureDetector, Lease};
use crate::settings::SharedSettings;
use crate::transport::Transport;

const ROUND: Duration = Duration::from_millis(200);
/// How long fetching goes on after the last round that succeeded.
const PERMIT_TIME: Duration = Duration::from_secs(5);
/// With this many bytes of messages unread, no node fetches until some are read.
const MAX_BACKLOG: u64 = 256 << 20;
/// How long a node tries to hand its work over as it leaves.
const LEAVING_TIME: Duration = Duration::from_secs(20);

pub enum NodeExit {
    Left(Box<ClusterSummary>),
    /// The node was given up for dead, and has to start afresh.
    Evicted {
        /// How often the crawl had ended or been stopped when the node joined.
        halts: u64,
    },
}

/// The whole crawl, from the checkpoints of all nodes.
pub struct ClusterSummary {
    pub totals: Totals,
    pub counts: UrlCounts,
    pub at_page_limit: bool,
}

pub struct Node {
    session: Session,
    lease: Arc<Lease>,
    failure_detector: FailureDetector,
    transport: Transport,
    partitions: PartitionMover,
    checkpointer: Checkpointer,
    merger: SegmentMerger,
    /// How many actions of the cluster's log the control service has applied.
    actions_applied: Arc<AtomicU64>,
    finishes_at_join: u64,
    halts_at_join: u64,
}

impl Node {
    pub(crate) fn join(shared: SharedSettings, permit: Arc<FetchPermit>) -> Result<Self> {
        let lease = Lease::acquire(shared.nats(), permit.clone())?;
        let state = shared.add_member(lease.id)?;
        let node = state.node_with_lease(lease.id);
        let node = node.context("this node was dismissed as it joined; start it again")?;
        let settings = shared.settings();
        Ok(Self {
            lease,
            failure_detector: FailureDetector::default(),
            transport: Transport::new(shared.nats().clone()),
            partitions: PartitionMover::new(settings.release, settings.quiet),
            checkpointer: Checkpointer::new(settings.cache_bytes),
            merger: SegmentMerger::new(),
            actions_applied: Arc::new(state.action_count.into()),
            finishes_at_join: state.finish_count,
            halts_at_join: state.halt_count(),
            session: Session {
                nats: shared.nats().clone(),
                dir: shared.dir().clone(),
                store: shared.dir().require_store()?.clone(),
                permit,
                node,
                state,
                fatal: None,
            },
        })
    }

    pub(crate) fn first_file(&self) -> Result<u32> {
        Ok(self.session.member()?.files[0])
    }

    pub fn describe(&self) -> String {
        let Session { node, state, .. } = &self.session;
        format!("node {node}, which makes {} in all", state.members.len())
    }

    /// Makes rounds on a thread of its own until the driver ends. `plugin_sources` are the files
    /// and folders that this node was given as plugins.
    pub fn start(
        mut self,
        controller: Arc<Controller>,
        plugin_sources: Vec<PathBuf>,
    ) -> Result<JoinHandle<Self>> {
        let thread = std::thread::Builder::new().name("node".into());
        Ok(thread.spawn(move || {
            let driver = controller.driver().clone();
            // This waits for the driver, which the caller has yet to run.
            self.start_control_service(controller, plugin_sources);
            self.run(&driver);
            self
        })?)
    }

    fn start_control_service(&mut self, controller: Arc<Controller>, plugin_sources: Vec<PathBuf>) {
        let Session {
            nats, node, state, ..
        } = &self.session;
        let applied = self.actions_applied.clone();
        let result = ControlService::start(
            nats.clone(),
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
        let mut was_failing = false;
        loop {
            let started = Instant::now();
            let result = self.round(driver);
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
        (self.session.state, _) = self.session.nats.read_state()?;
        if self.lease.is_lost() || self.session.member().is_err() {
            self.session.fatal = Some(Fatal::Evicted);
            return Ok(());
        }
        if self.session.state.finish_count > self.finishes_at_join {
            driver.stop(StopReason::Finished)?;
        }
        self.remove_dead_members()?;
        self.transport.extend_ack_deadlines()?;
        self.finish_checkpoint(driver)?;
        self.partitions.step(driver, &mut self.session)?;
        self.merger
            .step(self.partitions.is_taking_over(), &mut self.session)?;

        let mut status = driver.node_status()?;
        status.activity = self.activity(status.activity);
        let messages = std::mem::take(&mut status.messages);
        self.transport.enqueue(
            messages,
            &self.session.state,
            self.session.member()?.mailbox,
        )?;
        self.transport.send()?;
        if self.is_checkpoint_due(&status)? {
            self.begin_checkpoint(driver)?;
            self.finish_checkpoint(driver)?;
        }
        // During a takeover, a message for an incoming partition would only be forwarded back to
        // this node.
        if status.has_room
            && !self.partitions.is_taking_over()
            && !self.session.member()?.is_leaving
        {
            let deliver = |messages| driver.apply_now(Event::Messages(messages));
            self.transport
                .receive(&self.session.state, self.session.node, deliver)?;
        }

        let backlog = self.transport.backlog()?;
        if backlog < MAX_BACKLOG {
            self.session.permit.allow_starts_for(PERMIT_TIME);
        }
        if backlog == 0 && self.session.state.is_idle() {
            self.finish_crawl()?;
        }
        Ok(())
    }

    /// A node is busy during a takeover, although its core has no work yet.
    fn activity(&self, of_core: NodeActivity) -> NodeActivity {
        if self.partitions.is_taking_over() {
            NodeActivity::Busy
        } else {
            of_core
        }
    }

    fn remove_dead_members(&mut self) -> Result<()> {
        let session = &mut self.session;
        for node in self
            .failure_detector
            .evict(&session.nats, &session.state, &self.lease)?
        {
            let mut lease_id = None;
            session.state = session.nats.update_state(|state| {
                let member = state.members.get(&node);
                lease_id = member.map(|member| member.lease_id);
                let Some(member) = member else {
                    return Ok(false);
                };
                // It may have died between entering its checkpoint here and marking it in the
                // store.
                if let Some((sequence, file_number)) = member.checkpoint {
                    session
                        .store
                        .confirm_checkpoint(sequence, file_number, ONE_TRY)?;
                }
                state.remove_member(node);
                Ok(true)
            })?;
            if let Some(lease_id) = lease_id {
                tracing::warn!(
                    "node {node} has not renewed its lease, so its hosts go to the others"
                );
                lease::delete(&session.nats, lease_id)?;
            }
        }
        Ok(())
    }

    fn is_checkpoint_due(&self, status: &NodeStatus) -> Result<bool> {
        let known_to_cluster = self.session.member()?.activity;
        let has_news = status.has_changes
            || self.transport.has_unacknowledged()
            || known_to_cluster != (status.activity, self.actions_applied.load(SeqCst));
        let is_handing_over = self.partitions.is_handing_over();
        Ok(self
            .checkpointer
            .is_due(status, has_news, is_handing_over, &self.session))
    }

    fn begin_checkpoint(&mut self, driver: &DriverHandle) -> Result<()> {
        // This is read first, so that the snapshot has the effects of all those actions.
        let actions_applied = self.actions_applied.load(SeqCst);
        let [_, next_file] = self.session.member()?.files;
        let mut snapshot = driver.node_snapshot(next_file)?;
        snapshot.activity = self.activity(snapshot.activity);
        self.checkpointer.begin(
            snapshot,
            actions_applied,
            &mut self.transport,
            &mut self.session,
        );
        // This puts the snapshot's part of the journal on disk. A driver that has ended has done
        // so.
        driver.commit_now()
    }

    fn finish_checkpoint(&mut self, driver: &DriverHandle) -> Result<()> {
        if let Some(committed) = self
            .checkpointer
            .commit(&mut self.transport, &mut self.session)?
        {
            self.partitions.on_released(committed.released);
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
        self.session.state = self.session.nats.update_state(|state| {
            let is_done = state.finish_count == self.finishes_at_join
                && state.is_idle()
                && self.transport.backlog()? == 0;
            if is_done {
                state.finish_count += 1;
                state.is_finished = true;
                state.refresh_since = None;
                for member in state.members.values_mut() {
                    member.is_leaving = true;
                }
            }
            Ok(is_done)
        })?;
        Ok(())
    }

    /// Leaves the cluster. Call once the driver has ended, with its last snapshot or its error.
    pub fn leave(mut self, last_snapshot: Result<NodeSnapshot>) -> Result<NodeExit> {
        match self.session.fatal.take() {
            Some(Fatal::Evicted) => {
                return Ok(NodeExit::Evicted {
                    halts: self.halts_at_join,
                });
            }
            Some(Fatal::Failed(error)) => return Err(error),
            None => {}
        }
        let snapshot = last_snapshot?;
        let has_no_requests = snapshot.has_no_requests;
        let mut snapshot = Some(snapshot);
        self.session.permit.lease_until(Duration::ZERO);
        let start = Instant::now();
        while let Err(error) = self.hand_over(&mut snapshot, has_no_requests) {
            if self.session.fatal.is_some() || start.elapsed() > LEAVING_TIME {
                tracing::warn!(
                    "{error:#}; what this node fetched since its last checkpoint will be fetched again"
                );
                break;
            }
            std::thread::sleep(ROUND);
        }
        let state = &self.session.state;
        Ok(NodeExit::Left(Box::new(ClusterSummary {
            totals: state.totals(|_| true),
            counts: state
                .assignments()
                .map(|assignment| assignment.counts)
                .sum(),
            at_page_limit: state.is_at_page_limit(),
        })))
    }

    /// Makes the last checkpoint, and frees the node's partitions. If requests were still under
    /// way, it keeps them until its lease has run out.
    fn hand_over(
        &mut self,
        snapshot: &mut Option<NodeSnapshot>,
        has_no_requests: bool,
    ) -> Result<()> {
        let Self {
            checkpointer,
            transport,
            session,
            ..
        } = self;
        checkpointer.commit(transport, session)?;
        if let Some(mut snapshot) = snapshot.take() {
            // Its partitions may have work, so the crawl must not end before another node has them.
            snapshot.activity = NodeActivity::Busy;
            checkpointer.begin(snapshot, 0, transport, session);
            ensure!(session.fatal.is_none(), "cannot write a last checkpoint");
        }
        checkpointer.commit(transport, session)?;
        if has_no_requests {
            session.state = session.nats.update_state(|state| {
                let is_member = state.members.contains_key(&session.node);
                if is_member {
                    state.remove_member(session.node);
                }
                Ok(is_member)
            })?;
            lease::delete(&session.nats, self.lease.id)?;
        }
        Ok(())
    }
}
