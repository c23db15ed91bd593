//! Answers the questions that reach a node through NATS, and keeps it in step with `ctl`.
//!
//! One node tries an action first. If that works, it adds the action to the cluster's log, from
//! which the other nodes apply it.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crawlhost_core::Event;
use crawlhost_engine::control::{ControlRequest, Controller};
use crawlhost_engine::error::Stopped;
use crawlhost_engine::thread;
use crawlhost_model::journal::Action;
use crawlhost_store::{DEFAULT_RETRY_FOR, RemoteStore};
use crawlhost_util::sync::lock;
use futures_util::StreamExt;
use serde_json::Value;

use super::watcher::SourceWatcher;
use crate::membership::{ClusterState, FencingToken};
use crate::nats::Nats;
use crate::settings;
use crate::shared_files::{self, SharedFile};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long an answer waits for the other nodes to apply an action.
const APPLY_TIMEOUT: Duration = Duration::from_secs(20);

pub struct ControlService {
    nats: Nats,
    node: FencingToken,
    /// How many actions of the cluster's log this node has applied.
    applied: Arc<AtomicU64>,
    store: Arc<RemoteStore>,
    controller: Arc<Controller>,
    /// Held while applying actions, so that they go one at a time.
    turn: Mutex<()>,
}

impl ControlService {
    /// Starts the service, which runs until the driver ends. `plugin_sources` are the files and
    /// folders of plugins to watch.
    pub fn start(
        nats: Nats,
        node: FencingToken,
        state: &ClusterState,
        applied: Arc<AtomicU64>,
        controller: Arc<Controller>,
        plugin_sources: Vec<PathBuf>,
    ) -> Result<()> {
        // A node's state starts empty, so it must be told of the actions that still hold.
        let driver = controller.driver();
        for domain in &state.blocked {
            driver.apply_now(Event::Control(Action::Block(domain.clone())))?;
        }
        if state.paused {
            driver.apply_now(Event::Control(Action::Pause))?;
        }
        let service = Arc::new(Self {
            store: controller.dir().require_store()?.clone(),
            nats,
            node,
            applied,
            controller,
            turn: Mutex::new(()),
        });
        service.clone().listen()?;
        thread::builder("follower")
            .spawn(move || service.follow(SourceWatcher::new(plugin_sources)))?;
        Ok(())
    }

    fn listen(self: Arc<Self>) -> Result<()> {
        let nats = self.nats.clone();
        let subject = nats.subject("ask", self.node);
        let mut questions = nats.block_on(async { Ok(nats.client.subscribe(subject).await?) })?;
        nats.spawn(async move {
            while let Some(question) = questions.next().await {
                let service = self.clone();
                // If this fails, the asker times out and says so.
                let _ = thread::builder("control").spawn(move || service.reply(question));
            }
        });
        Ok(())
    }

    fn reply(&self, question: async_nats::Message) -> Result<()> {
        let answer = self
            .answer(&question.payload)
            .map_err(|error| format!("{error:#}"));
        let payload = serde_json::to_vec(&answer)?;
        let subject = question.reply.context("nobody awaits an answer")?;
        let client = &self.nats.client;
        self.nats
            .block_on(async { Ok(client.publish(subject, payload.into()).await?) })
    }

    fn answer(&self, question: &[u8]) -> Result<Value> {
        match serde_json::from_slice(question)
            .context("the node runs another version of crawlhost")?
        {
            ControlRequest::Act(action) => self.apply_everywhere(action).map(Value::from),
            request => self.controller.answer(request),
        }
    }

    /// Applies other nodes' actions, and swaps the plugins whose files change.
    fn follow(&self, mut watcher: SourceWatcher) {
        loop {
            std::thread::sleep(POLL_INTERVAL);
            let turn = lock(&self.turn);
            // A failure to reach NATS is reported by the node's own loop.
            if self.catch_up().is_err_and(|error| error.is::<Stopped>()) {
                return;
            }
            drop(turn);
            for path in watcher.poll() {
                if let Err(error) = self.swap_plugin(&path) {
                    tracing::warn!(
                        "{}: {error:#}; the cluster's version carries on",
                        path.display()
                    );
                }
            }
        }
    }

    fn swap_plugin(&self, path: &Path) -> Result<()> {
        let file = SharedFile::read(path)?;
        let (state, _) = self.nats.read_state()?;
        if !state.settings.contains(&file.name) {
            self.store
                .bucket
                .put(&file.name, file.bytes, DEFAULT_RETRY_FOR)?;
            self.apply_everywhere(Action::Load {
                plugin: file.name.into(),
                settings: Vec::new(),
            })?;
        }
        Ok(())
    }

    fn apply_here(&self, mut action: Action) -> Result<String> {
        if let Action::Load { plugin, .. } = &mut action {
            *plugin = shared_files::download(plugin, self.controller.dir())?;
        }
        self.controller.act(action)
    }

    /// Applies the actions that are new in the log. The caller has locked `turn`.
    fn catch_up(&self) -> Result<()> {
        let (state, _) = self.nats.read_state()?;
        while self.applied.load(SeqCst) < state.action_count {
            match state.action_after(self.applied.load(SeqCst)) {
                Some((applied_by, _)) if *applied_by == Some(self.node) => {}
                Some((_, action)) => {
                    if let Err(error) = self.apply_here(action.clone()) {
                        tracing::warn!("cannot follow the cluster: {error:#}");
                    }
                }
                None => {
                    tracing::warn!("this node has missed an order of crawlhost ctl; start it again")
                }
            }
            self.applied.fetch_add(1, SeqCst);
        }
        let applied = self.applied.load(SeqCst);
        if state
            .members
            .get(&self.node)
            .is_some_and(|member| member.actions_applied != applied)
        {
            self.nats.update_state(|state| {
                let Some(member) = state.members.get_mut(&self.node) else {
                    return Ok(false);
                };
                member.actions_applied = applied;
                Ok(true)
            })?;
        }
        Ok(())
    }

    fn apply_everywhere(&self, action: Action) -> Result<String> {
        let turn = lock(&self.turn);
        self.catch_up()?;
        let message = self.apply_here(action.clone())?;
        let state = self.add_to_log(&action)?;
        drop(turn);

        self.store
            .bucket
            .put("settings.toml", state.settings, DEFAULT_RETRY_FOR)?;
        let start = Instant::now();
        loop {
            let (latest, _) = self.nats.read_state()?;
            if latest
                .members
                .values()
                .all(|member| member.actions_applied >= state.action_count)
            {
                return Ok(message);
            }
            if start.elapsed() > APPLY_TIMEOUT {
                return Ok(format!("{message} Some node has yet to hear of it."));
            }
            std::thread::sleep(POLL_INTERVAL / 4);
        }
    }

    /// Logs an action that this node has applied, with the settings that result. The caller has
    /// locked `turn`.
    fn add_to_log(&self, action: &Action) -> Result<ClusterState> {
        loop {
            let mut is_logged = false;
            let result = self.nats.update_state(|state| {
                // If another action has come in between, this node's settings would undo it.
                is_logged = state.action_count == self.applied.load(SeqCst);
                if is_logged {
                    settings::publish(state, &self.controller.settings())?;
                    state.log_action(Some(self.node), action.clone());
                }
                Ok(is_logged)
            });
            let state = result.context("it holds on one node only, so give the command again")?;
            self.catch_up()?;
            if is_logged {
                return Ok(state);
            }
        }
    }
}
