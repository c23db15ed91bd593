//! The client side of `status`, `why`, `get`, `ctl` and `prune`, for a whole cluster.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use crawlhost_core::HostMessage;
use crawlhost_engine::config::Options;
use crawlhost_engine::control::ControlRequest;
use crawlhost_engine::status::{NodeReport, Phase, Report};
use crawlhost_model::journal::Action;
use crawlhost_model::link::UrlParts;
use crawlhost_plugin::is_shipped;
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR, RemoteStore};
use crawlhost_util::clock::timestamp;
use serde_json::{Value, to_value};

use crate::lease;
use crate::membership::{ClusterState, FencingToken};
use crate::nats::Nats;
use crate::shared_files::SharedFile;
use crate::transport::Transport;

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
}

impl ClusterClient {
    pub fn open(options: &Options) -> Result<Self> {
        let store_url = options.store_url();
        let nats = Nats::open(
            options,
            store_url.map(Bucket::canonical_url).as_deref(),
            false,
        )?;
        let (state, _) = nats.read_state()?;
        ensure!(
            !state.settings.is_empty(),
            "no node has joined this crawl yet"
        );
        Ok(Self {
            store_url: store_url.unwrap_or(&state.store).into(),
            nats,
            state,
        })
    }

    pub fn store_url(&self) -> &str {
        &self.store_url
    }

    /// The settings that the nodes share.
    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            store: Some(self.store_url.clone()),
            ..toml::from_str(&self.state.settings)?
        })
    }

    pub fn is_running(&self) -> bool {
        !self.state.members.is_empty()
    }

    pub fn ask(&self, request: &ControlRequest) -> Result<Value> {
        match request {
            ControlRequest::Status => Ok(to_value(self.report()?)?),
            ControlRequest::Host(name) => self.ask_owner(name, request),
            ControlRequest::Why(url) | ControlRequest::Locate(url) => {
                self.ask_owner(UrlParts::of(url).host, request)
            }
            ControlRequest::Add(urls) => {
                self.send(urls.iter().cloned().map(HostMessage::Seed))?;
                Ok(Value::Null)
            }
            ControlRequest::Act(Action::Stop) => {
                self.nats.update_state(|state| {
                    state.log_action(None, Action::Stop);
                    Ok(true)
                })?;
                Ok("Stopped.".into())
            }
            ControlRequest::Act(action) => self.act(action.clone()),
        }
    }

    /// Sends each message to the owner of its host. They wait in NATS for as long as no node runs.
    pub fn send(&self, messages: impl Iterator<Item = HostMessage>) -> Result<()> {
        let addressed =
            messages.map(|message| (message.host(&self.state.partitioner).partition(), message));
        let mut transport = Transport::new(self.nats.clone());
        transport.enqueue(addressed.collect(), &self.state, 0)?;
        transport.send()
    }

    async fn ask_node(
        &self,
        node: FencingToken,
        request: &ControlRequest,
        timeout: Duration,
    ) -> Result<NodeAnswer> {
        let question = async_nats::Request::new()
            .payload(serde_json::to_vec(request)?.into())
            .timeout(Some(timeout));
        let subject = self.nats.subject("ask", node);
        let answer = self.nats.client.send_request(subject, question).await?;
        Ok(serde_json::from_slice(&answer.payload)?)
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
            Bucket::open(&self.store_url)?.put(&file.name, file.bytes, DEFAULT_RETRY_FOR)?;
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
        whole.hosts.blocked = state.blocked.iter().cloned().collect();
        let nodes = state.members.iter().map(|(node, member)| NodeReport {
            node: *node,
            region: member.region.clone(),
            partitions: member.assignment.partitions.len(),
            pages_per_second: report_of(*node).map(|report| report.rates.pages_per_second),
        });
        whole.nodes = Some(nodes.collect());
        for (_, report) in reports {
            whole.include(report);
        }
        // The counts leave out the URLs that are in messages, or in partitions on their way to
        // another node.
        if whole.state == Phase::Finished
            && (!state.is_finished || Transport::new(self.nats.clone()).backlog()? > 0)
        {
            whole.state = Phase::Stopped;
        }
        Ok(whole)
    }

    /// Returns once every node that is leaving has left, or is dead.
    pub fn await_end(&mut self) -> Result<()> {
        let mut last_check = Instant::now();
        loop {
            (self.state, _) = self.nats.read_state()?;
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

    /// Fails if any node is running. Call before a change to the store that a node must not see
    /// half done.
    pub fn require_stopped(&self) -> Result<()> {
        ensure!(
            !lease::any_is_alive(&self.nats, self.state.members.values())?,
            "the crawl is running; stop it first, with crawlhost ctl stop"
        );
        Ok(())
    }

    /// Adds to the crawl's journal in the store, as a checkpoint that has nothing else.
    pub fn append_to_journal(&self, store: &RemoteStore, frames: Vec<u8>) -> Result<()> {
        let mut file_number = 0;
        let state = self.nats.update_state(|state| {
            file_number = state.allocate_file();
            state.checkpoints += 1;
            Ok(true)
        })?;
        let name = RemoteStore::journal_name(file_number.into());
        store.bucket.put(&name, frames, DEFAULT_RETRY_FOR)?;
        store.confirm_checkpoint(state.checkpoints, file_number, DEFAULT_RETRY_FOR)
    }
}
