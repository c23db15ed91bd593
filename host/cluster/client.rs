//! The client side of `status`, `why`, `get`, `ctl` and `prune`, for a whole cluster.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_core::HostMessage;
use crawlhost_engine::config::Options;
use crawlhost_engine::control::ControlRequest;
use crawlhost_engine::status::{NodeReport, Phase, Report};
use crawlhost_model::journal::Action;
use crawlhost_model::link::UrlParts;
use crawlhost_plugin::is_shipped;
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR, RemoteStore};
use crawlhost_util::clock::{Time, timestamp};
use serde_json::{Value, to_value};

use crate::mail::log::store_seeds;
use crate::mail::{MailSender, QueueState, transit};
use crate::member::FencingToken;
use crate::membership::ClusterState;
use crate::nats::{Nats, PATIENCE, retry_while_unavailable};
use crate::pruner::ClusterPruner;
use crate::roster::{Roster, value};
use crate::shared_files::SharedFile;
use crate::{lease, recovery};

const STATUS_TIMEOUT: Duration = Duration::from_secs(3);
const QUESTION_TIMEOUT: Duration = Duration::from_secs(15);
/// This is long because a plugin may have to be compiled.
const ACTION_TIMEOUT: Duration = Duration::from_secs(120);
const NOT_RUNNING: &str =
    "no node of this crawl is running; start one, with --recrawl if it has no work left";

/// A node's reply, or the words of its error.
type NodeAnswer = Result<Value, String>;

pub struct ClusterClient {
    nats: Nats,
    /// The cluster as it was when the client was opened.
    state: ClusterState,
    store_url: String,
    ca_file: Option<PathBuf>,
    flags: String,
}

impl ClusterClient {
    pub fn open(options: &Options) -> Result<Self> {
        let store_url = options.store_url();
        let nats = Nats::open(
            options,
            store_url.map(Bucket::canonical_url).as_deref(),
            false,
        )?;
        let state = retry_while_unavailable(PATIENCE, || value::read(&nats))?.state;
        ensure!(
            state.has_begun(),
            "no node has joined this crawl yet; check --cluster and --store, or start a node with a URL"
        );
        let store_url = store_url.unwrap_or(&state.store);
        Ok(Self {
            flags: options.cluster_flags(store_url),
            store_url: store_url.into(),
            ca_file: options.ca_path().map(Into::into),
            nats,
            state,
        })
    }

    pub fn store_url(&self) -> &str {
        &self.store_url
    }

    /// What selects this cluster in another command, with a space in front.
    pub fn flags(&self) -> &str {
        &self.flags
    }

    pub fn ca_file(&self) -> Option<&Path> {
        self.ca_file.as_deref()
    }

    pub fn is_running(&self) -> bool {
        !self.state.members.is_empty()
    }

    /// Opens the crawl's store. Fails unless this machine can reach it.
    fn open_store(&self) -> Result<RemoteStore> {
        let store = RemoteStore::open(&self.store_url, self.ca_file())?;
        ensure!(
            store.is_cluster()?,
            "{} holds one machine's crawl; leave out --cluster, or give the cluster's --store",
            store.bucket.url
        );
        Ok(store)
    }

    /// Opens the roster for changes that must last.
    fn open_roster(&self, store: RemoteStore) -> Result<Roster> {
        let scratch = std::env::temp_dir();
        retry_while_unavailable(PATIENCE, || recovery::prepare(&self.nats, &store, &scratch))?;
        Roster::open(self.nats.clone(), Arc::new(store))
    }

    pub fn ask(&self, request: &ControlRequest) -> Result<Value> {
        match request {
            ControlRequest::Status => Ok(to_value(self.report()?)?),
            ControlRequest::Host(name) => self.ask_owner(name, request),
            ControlRequest::Why { url, .. } | ControlRequest::Locate(url) => {
                self.ask_owner(UrlParts::of(url).host, request)
            }
            ControlRequest::Add(urls) => {
                self.add_seeds(urls.clone())?;
                Ok(Value::Null)
            }
            ControlRequest::Act(Action::Stop) => {
                let stop = |state: &mut ClusterState| {
                    state.log_action(None, Action::Stop);
                    Ok(true)
                };
                retry_while_unavailable(PATIENCE, || {
                    value::update(&self.nats, || value::read(&self.nats), stop)
                })?;
                Ok("Stopped.".into())
            }
            ControlRequest::Act(action) => self.act(action.clone()),
            ControlRequest::Charts
            | ControlRequest::Failures
            | ControlRequest::SearchHosts { .. } => {
                bail!("each node has a dashboard of its own; start it with --listen")
            }
            ControlRequest::Prune(_) => bail!("a cluster is pruned through its store"),
        }
    }

    /// Adds seeds, which wait for as long as no node runs.
    fn add_seeds(&self, urls: Vec<String>) -> Result<()> {
        let store = match self.open_store() {
            Ok(store) => store,
            Err(error) => {
                tracing::warn!("{error:#}; until a node has read these seeds, only NATS has them");
                return self.mail_seeds(urls);
            }
        };
        let roster = self.open_roster(store)?;
        let logs = store_seeds(&roster.store.bucket, urls)?;
        retry_while_unavailable(PATIENCE, || {
            roster.commit(|state| Ok(state.add_mail_logs(&logs)))
        })?;
        Ok(())
    }

    /// Sends seeds from a machine that can reach NATS, but not the store.
    fn mail_seeds(&self, urls: Vec<String>) -> Result<()> {
        // A node forwards what is not its own, so one mailbox will do.
        let mut sender = MailSender::new(self.nats.clone(), 0);
        let messages = urls.into_iter().map(|url| (0, HostMessage::Seed(url)));
        sender.enqueue(messages.collect(), &self.state)?;
        retry_while_unavailable(PATIENCE, || sender.send())
    }

    /// Makes the crawl ready for captures from before the cutoff to be removed.
    pub fn begin_prune(&self, cutoff: Time) -> Result<ClusterPruner> {
        ClusterPruner::begin(self.open_roster(self.open_store()?)?, cutoff)
    }

    async fn ask_node(
        &self,
        node: FencingToken,
        request: &ControlRequest,
        timeout: Duration,
    ) -> Result<NodeAnswer> {
        let subject = self.nats.subject("ask", node);
        let answer = self
            .nats
            .request(subject, serde_json::to_vec(request)?, timeout);
        Ok(serde_json::from_slice(&answer.await?)?)
    }

    fn ask_owner(&self, host: &str, request: &ControlRequest) -> Result<Value> {
        ensure!(self.is_running(), NOT_RUNNING);
        let is_moving =
            || format!("{host} is passing from one node to another; ask again in a moment");
        let partition = self.state.partitioner.host_id(host).partition();
        let (node, _) = self.state.owner_of(partition).with_context(is_moving)?;
        let question = self.ask_node(node, request, QUESTION_TIMEOUT);
        let answer = self
            .nats
            .block_on_with_timeout(2 * QUESTION_TIMEOUT, question)
            .ok();
        answer.with_context(is_moving)?.map_err(anyhow::Error::msg)
    }

    /// Gives an action to any node that answers, which passes it on to the others.
    fn act(&self, mut action: Action) -> Result<Value> {
        if let Action::Load { plugin, .. } = &mut action
            && !is_shipped(&plugin)
        {
            let file = SharedFile::read(plugin)?;
            self.open_store()?
                .bucket
                .put(&file.name, file.bytes, DEFAULT_RETRY_FOR)?;
            *plugin = file.name.into();
        }
        let (node, _) = self
            .node_reports()?
            .into_iter()
            .next()
            .context(NOT_RUNNING)?;
        let request = ControlRequest::Act(action);
        let answer = self.nats.block_on_with_timeout(
            2 * ACTION_TIMEOUT,
            self.ask_node(node, &request, ACTION_TIMEOUT),
        )?;
        answer.map_err(anyhow::Error::msg)
    }

    /// The reports of the nodes that answer.
    fn node_reports(&self) -> Result<Vec<(FencingToken, Report)>> {
        let report_of = async |node: &FencingToken| {
            let answer = self
                .ask_node(*node, &ControlRequest::Status, STATUS_TIMEOUT)
                .await;
            let report = serde_json::from_value(answer.ok()?.ok()?).ok()?;
            Some((*node, report))
        };
        let reports = futures_util::future::join_all(self.state.members.keys().map(report_of));
        self.nats
            .block_on(async { Ok(reports.await.into_iter().flatten().collect()) })
    }

    /// Sums the running nodes' reports, and the checkpoints' totals for the rest of the crawl.
    fn report(&self) -> Result<Report> {
        let state = &self.state;
        let reports = self.node_reports()?;
        let report_of = |node: FencingToken| {
            let (_, report) = reports.iter().find(|(other, _)| *other == node)?;
            Some(report)
        };
        let is_silent = |node| report_of(node).is_none();
        let silent_members = state.members.iter().filter(|(node, _)| is_silent(**node));
        let unreported = silent_members
            .map(|(_, member)| &member.assignment)
            .chain(&state.free);
        let counts = unreported.map(|assignment| assignment.counts).sum();
        let mut whole = Report::of_totals(
            &state.totals(is_silent),
            counts,
            timestamp(SystemTime::now()),
        );
        whole.paused = state.paused;
        whole.at_page_limit = state.is_at_page_limit();
        // One node may render what another has met, so only the sum over all checkpoints is right.
        whole.needs_browser = state.totals(|_| true).needs_browser();
        whole.hosts.blocked = state.blocked.iter().cloned().collect();
        let nodes = state.members.iter().map(|(node, member)| NodeReport {
            node: *node,
            name: member.name.clone(),
            region: member.region.clone(),
            partitions: member.assignment.partitions.len(),
            pages_per_second: report_of(*node).map(|report| report.rates.pages_per_second),
        });
        whole.nodes = Some(nodes.collect());
        for (_, report) in reports {
            whole.include(report);
        }
        whole.in_transit = transit::count(&self.nats, state)?;
        whole.unread_seeds = state.unread_seeds.iter().map(ToString::to_string).collect();
        // Messages, and partitions on their way to another node, may hold work that no count has.
        let has_mail = !state.mail_logs.is_empty() || QueueState::read(&self.nats)?.backlog > 0;
        if whole.state == Phase::Finished && (!state.is_finished || has_mail) {
            whole.state = Phase::Stopped;
        }
        Ok(whole)
    }

    /// Returns once every node that is leaving has left, or is dead.
    pub fn await_end(&mut self) -> Result<()> {
        let mut last_check = Instant::now();
        loop {
            self.state = retry_while_unavailable(PATIENCE, || value::read(&self.nats))?.state;
            let leaving = self
                .state
                .members
                .values()
                .filter(|member| member.is_leaving);
            if leaving.clone().next().is_none() {
                return Ok(());
            }
            if last_check.elapsed() > STATUS_TIMEOUT {
                if !lease::any_is_alive(&self.nats, leaving)? {
                    return Ok(());
                }
                last_check = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}
