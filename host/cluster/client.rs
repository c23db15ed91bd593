//! The asking side of `status`, `why`, `get`, `ctl` and `prune`, for a whole cluster.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_core::HostMessage;
use crawlhost_engine::config::Options;
use crawlhost_engine::control::ControlRequest;
use crawlhost_engine::driver::{Phase, Report};
use crawlhost_model::journal::Action;
use crawlhost_model::link::UrlParts;
use crawlhost_plugin::is_shipped;
use crawlhost_store::{Bucket, PATIENCE, RemoteStore};
use crawlhost_util::clock::timestamp;
use serde_json::{Value, to_value};

use crate::membership::{ClusterState, FencingToken};
use crate::settings::read_to_share;
use crate::transport::Transport;
use crate::{Nats, lease};

const STATUS_TIME: Duration = Duration::from_secs(3);
const ANSWER_TIME: Duration = Duration::from_secs(15);
/// A plugin may have to be compiled.
const ORDER_TIME: Duration = Duration::from_secs(120);
const NOT_RUNNING: &str =
    "no node of this crawl is running; start one, with --recrawl if it has no work left";

pub struct ClusterClient {
    nats: Nats,
    roster: ClusterState,
    store: String,
}

impl ClusterClient {
    /// The partition that has this URL's host.
    pub fn partition_of(&self, url: &str) -> u16 {
        self.roster.zones.host_id_of_url(url).partition()
    }

    pub fn open(options: &Options) -> Result<Self> {
        let store = options.store.as_deref().filter(|url| !url.is_empty());
        let nats = Nats::open(options, store.map(Bucket::name_of).as_deref(), false)?;
        let (roster, _) = nats.roster()?;
        ensure!(
            !roster.settings.is_empty(),
            "no node has joined this crawl yet"
        );
        Ok(Self {
            store: store.map_or(roster.store.clone(), Into::into),
            nats,
            roster,
        })
    }

    pub fn store(&self) -> &str {
        &self.store
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            store: Some(self.store.clone()),
            ..toml::from_str(&self.roster.settings)?
        })
    }

    pub fn is_running(&self) -> bool {
        !self.roster.members.is_empty()
    }

    async fn put_to(
        &self,
        term: FencingToken,
        request: &ControlRequest,
        limit: Duration,
    ) -> Result<Result<Value, String>> {
        let question = async_nats::Request::new()
            .payload(serde_json::to_vec(request)?.into())
            .timeout(Some(limit));
        let answer = self
            .nats
            .client
            .send_request(self.nats.subject("ask", term), question)
            .await?;
        Ok(serde_json::from_slice(&answer.payload)?)
    }

    pub fn ask(&mut self, request: &ControlRequest) -> Result<Value> {
        match request {
            ControlRequest::Status => Ok(to_value(self.report()?)?),
            ControlRequest::Host(name) => self.ask_holder(name, request),
            ControlRequest::Why(url) | ControlRequest::Locate(url) => {
                self.ask_holder(UrlParts::of(url).host, request)
            }
            ControlRequest::Add(urls) => {
                let letter = |url: &String| {
                    (
                        self.roster.zones.host_id_of_url(url).partition(),
                        HostMessage::Seed(url.clone()),
                    )
                };
                self.post(urls.iter().map(letter).collect())
                    .map(|()| Value::Null)
            }
            ControlRequest::Act(Action::Stop) => {
                self.nats.amend(|roster| {
                    roster.order(None, Action::Stop);
                    Ok(true)
                })?;
                Ok("Stopped.".into())
            }
            ControlRequest::Act(action) => self.order(action.clone()),
        }
    }

    /// They wait in NATS for as long as no node runs.
    pub fn post(&self, letters: Vec<(u16, HostMessage)>) -> Result<()> {
        let mut mail = Transport::new(self.nats.clone());
        mail.post(letters, &self.roster, 0)
            .and_then(|()| mail.send())
    }

    fn ask_holder(&self, host: &str, request: &ControlRequest) -> Result<Value> {
        ensure!(self.is_running(), NOT_RUNNING);
        let moving =
            || format!("{host} is passing from one node to another; ask again in a moment");
        let (term, _) = self
            .roster
            .holder_of(self.roster.zones.host_id(host).partition())
            .with_context(moving)?;
        let answer = self
            .nats
            .wait_for(2 * ANSWER_TIME, self.put_to(term, request, ANSWER_TIME));
        answer
            .ok()
            .with_context(moving)?
            .map_err(anyhow::Error::msg)
    }

    fn order(&self, mut action: Action) -> Result<Value> {
        if let Action::Load { plugin, .. } = &mut action
            && !is_shipped(&plugin)
        {
            let (name, bytes) = read_to_share(plugin)?;
            Bucket::open(&self.store)?.put(&name, bytes, PATIENCE)?;
            *plugin = name.into();
        }
        let (term, _) = self.reports()?.into_iter().next().context(NOT_RUNNING)?;
        let answer = self.nats.wait_for(
            2 * ORDER_TIME,
            self.put_to(term, &ControlRequest::Act(action), ORDER_TIME),
        )?;
        answer.map_err(anyhow::Error::msg)
    }

    /// Of the members that answer.
    fn reports(&self) -> Result<Vec<(FencingToken, Report)>> {
        let report = async |term: FencingToken| {
            let answer = self
                .put_to(term, &ControlRequest::Status, STATUS_TIME)
                .await
                .ok()?
                .ok()?;
            Some((term, serde_json::from_value(answer).ok()?))
        };
        let all =
            futures_util::future::join_all(self.roster.members.keys().map(|term| report(*term)));
        self.nats
            .wait(async { Ok(all.await.into_iter().flatten().collect()) })
    }

    /// What the nodes say, and for all else what the checkpoints do.
    fn report(&self) -> Result<Report> {
        let (reports, roster) = (self.reports()?, &self.roster);
        let is_silent = |term: FencingToken| reports.iter().all(|(other, _)| *other != term);
        let silent = roster
            .members
            .iter()
            .filter(|(term, _)| is_silent(**term))
            .map(|(_, member)| &member.lot);
        let counts = silent.chain(&roster.free).map(|lot| lot.counts).sum();
        let mut whole = Report::of_totals(
            &roster.totals(is_silent),
            counts,
            timestamp(SystemTime::now()),
        );
        (whole.paused, whole.hosts.blocked) =
            (roster.paused, roster.blocked.iter().cloned().collect());
        whole.nodes = Some(Vec::from_iter(roster.members.iter().map(
            |(term, member)| {
                crawlhost_engine::driver::NodeReport {
                    node: *term,
                    region: member.region.clone(),
                    partitions: member.lot.partitions.len(),
                    pages_per_second: reports
                        .iter()
                        .find(|(other, _)| other == term)
                        .map(|(_, it)| it.rates.pages_per_second),
                }
            },
        )));
        reports
            .into_iter()
            .for_each(|(_, report)| whole.include(report));
        // No count has the URLs that are in the mail, or in partitions on their way to another node.
        if whole.state == Phase::Finished
            && (!roster.has_ended || Transport::new(self.nats.clone()).backlog()? > 0)
        {
            whole.state = Phase::Stopped;
        }
        Ok(whole)
    }

    /// Returns once every node that still lives has left.
    pub fn await_end(&mut self) -> Result<()> {
        let mut checked = Instant::now();
        loop {
            self.roster = self.nats.roster()?.0;
            let leaving = self
                .roster
                .members
                .values()
                .filter(|member| member.is_leaving);
            if leaving.clone().next().is_none() {
                return Ok(());
            }
            if checked.elapsed() > STATUS_TIME {
                if !lease::any_is_alive(&self.nats, leaving)? {
                    return Ok(());
                }
                checked = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// For work on the store that no node may see half done.
    pub fn require_stopped(&self) -> Result<()> {
        if lease::any_is_alive(&self.nats, self.roster.members.values())? {
            bail!("the crawl is running; stop it first, with crawlhost ctl stop");
        }
        Ok(())
    }

    /// Adds to the crawl's journal in the store, as a checkpoint that has nothing else.
    pub fn append_to_journal(&self, depot: &RemoteStore, frames: Vec<u8>) -> Result<()> {
        let mut number = 0;
        let roster = self.nats.amend(|roster| {
            (number, roster.checkpoints) = (roster.next_file(), roster.checkpoints + 1);
            Ok(true)
        })?;
        depot
            .bucket
            .put(&RemoteStore::journal_name(number.into()), frames, PATIENCE)?;
        depot.confirm(roster.checkpoints, number, PATIENCE)
    }
}
