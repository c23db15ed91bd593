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
use crawlhost_engine::thread;
use crawlhost_model::journal::Action;
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR};
use crawlhost_util::sync::lock;
use futures_util::StreamExt;
use serde_json::Value;

use super::watcher::SourceWatcher;
use crate::member::FencingToken;
use crate::membership::ClusterState;
use crate::roster::Roster;
use crate::settings;
use crate::shared_files::{self, SharedFile};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long an answer waits for the other nodes to apply an action.
const APPLY_TIMEOUT: Duration = Duration::from_secs(20);

pub struct ControlService {
    roster: Roster,
    node: FencingToken,
    /// How many actions of the cluster's log this node has applied.
    applied: Arc<AtomicU64>,
    controller: Arc<Controller>,
    /// Held while applying actions, so that they go one at a time.
    turn: Mutex<()>,
}

impl ControlService {
    /// Starts the service, which runs for as long as the process. `plugin_sources` are the files and
    /// folders of plugins to watch.
    pub fn start(
        roster: Roster,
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
            roster,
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
        let nats = self.roster.nats.clone();
        let mut questions = nats.subscribe(nats.subject("ask", self.node))?;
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
        self.roster
            .nats
            .reply(question, serde_json::to_vec(&answer)?);
        Ok(())
    }

    fn bucket(&self) -> &Bucket {
        &self.roster.store.bucket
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
            if let Ok(state) = self.roster.recent() {
                let _ = self.catch_up(&state);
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
        let state = self.roster.current()?;
        if !settings::download(self.bucket(), &state)?.contains(&file.name) {
            self.bucket()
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
    fn catch_up(&self, state: &ClusterState) -> Result<()> {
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
            self.roster.update(|state| {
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
        self.catch_up(&*self.roster.current()?)?;
        let message = self.apply_here(action.clone())?;
        let state = self.add_to_log(&action)?;
        drop(turn);

        settings::copy_for_readers(self.bucket(), &state)?;
        let start = Instant::now();
        loop {
            let latest = self.roster.current()?;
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
    fn add_to_log(&self, action: &Action) -> Result<Arc<ClusterState>> {
        const ONLY_HERE: &str = "it holds on one node only, so give the command again";
        loop {
            let settings = self.controller.settings();
            let settings_id = settings::upload(self.bucket(), &settings).context(ONLY_HERE)?;
            let mut is_logged = false;
            let result = self.roster.commit(|state| {
                // If another action has come in between, this node's settings would undo it.
                is_logged = state.action_count == self.applied.load(SeqCst);
                if is_logged {
                    state.settings = Some(settings_id);
                    state.max_pages = settings.core.max_pages;
                    state.log_action(Some(self.node), action.clone());
                }
                Ok(is_logged)
            });
            let state = result.context(ONLY_HERE)?;
            self.catch_up(&state)?;
            if is_logged {
                return Ok(state);
            }
        }
    }
}
