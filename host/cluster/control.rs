//! A node's side of `status`, `why` and `ctl`, and of swapping plugins.
//!
//! One node tries an action, and if that works adds it to the roster's orders, which the others then carry out.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use crawlhost_engine::control::{ControlRequest, Controller};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::Stopped;
use crawlhost_model::journal::Action;
use crawlhost_plugin::{STACK_BYTES, Selection};
use crawlhost_store::{PATIENCE, RemoteStore};
use futures_util::StreamExt;
use serde_json::Value;

use crate::Nats;
use crate::membership::{ClusterState, FencingToken};
use crate::settings::{localise, read_to_share, set_shared};

const INTERVAL: Duration = Duration::from_millis(250);
/// For the other nodes to carry an order out, before the answer goes back without them.
const ORDER_TIME: Duration = Duration::from_secs(20);

struct ControlService {
    nats: Nats,
    term: FencingToken,
    heard: Arc<AtomicU64>,
    folder: CrawlDir,
    depot: Arc<RemoteStore>,
    desk: Arc<Controller>,
    /// Orders are carried out one at a time.
    turn: Mutex<()>,
}

/// `sources` are the files and folders of plugins to watch.
pub fn start(
    nats: Nats,
    term: FencingToken,
    roster: &ClusterState,
    heard: Arc<AtomicU64>,
    folder: CrawlDir,
    desk: Arc<Controller>,
    sources: Vec<PathBuf>,
) -> Result<()> {
    let (paused, blocked) = (roster.paused, roster.blocked.clone());
    desk.remote.tell(move |core, now| {
        let mut standing = blocked
            .into_iter()
            .map(Action::Block)
            .chain(paused.then_some(Action::Pause));
        standing.try_for_each(|action| core.steer(action, now))
    })?;
    let depot = folder.store()?.clone();
    let steward = Arc::new(ControlService {
        nats: nats.clone(),
        term,
        heard,
        folder,
        depot,
        desk,
        turn: Mutex::new(()),
    });
    let mut questions =
        nats.wait(async { Ok(nats.client.subscribe(nats.subject("ask", term)).await?) })?;
    let asked = steward.clone();
    nats.spawn(async move {
        while let Some(question) = questions.next().await {
            let steward = asked.clone();
            let _ = thread("control").spawn(move || steward.reply(question));
        }
    });
    thread("steward").spawn(move || steward.keep_up(Sources::new(sources)))?;
    Ok(())
}

/// Plugins run on it.
fn thread(name: &str) -> std::thread::Builder {
    std::thread::Builder::new()
        .name(name.into())
        .stack_size(STACK_BYTES)
}

impl ControlService {
    fn reply(&self, question: async_nats::Message) -> Result<()> {
        let request = serde_json::from_slice(&question.payload)
            .context("the node runs another version of crawlhost");
        let answer = request.and_then(|request| match request {
            ControlRequest::Act(action) => self.order(action).map(Value::from),
            request => self.desk.answer(request),
        });
        let answer = serde_json::to_vec(&answer.map_err(|error| format!("{error:#}")))?;
        let to = question.reply.context("nobody awaits an answer")?;
        self.nats
            .wait(async { Ok(self.nats.client.publish(to, answer.into()).await?) })
    }

    fn keep_up(&self, mut sources: Sources) {
        loop {
            std::thread::sleep(INTERVAL);
            let turn = self.turn.lock();
            // A failure to reach NATS is the node's to report.
            if self.catch_up().is_err_and(|error| error.is::<Stopped>()) {
                return;
            }
            drop(turn);
            for path in sources.changed() {
                match self.swap(&path) {
                    Ok(()) => {}
                    Err(error) => tracing::warn!(
                        "{}: {error:#}; the cluster's version carries on",
                        path.display()
                    ),
                }
            }
        }
    }

    fn swap(&self, path: &Path) -> Result<()> {
        let (name, bytes) = read_to_share(path)?;
        if !self.nats.roster()?.0.settings.contains(&name) {
            self.depot.bucket.put(&name, bytes, PATIENCE)?;
            self.order(Action::Load {
                plugin: name.into(),
                settings: Vec::new(),
            })?;
        }
        Ok(())
    }

    fn carry_out(&self, mut action: Action) -> Result<String> {
        if let Action::Load { plugin, .. } = &mut action {
            *plugin = localise(plugin, &self.folder)?;
        }
        Ok(serde_json::from_value(
            self.desk.answer(ControlRequest::Act(action))?,
        )?)
    }

    /// The caller has the turn.
    fn catch_up(&self) -> Result<()> {
        let (roster, _) = self.nats.roster()?;
        while self.heard.load(SeqCst) < roster.order_count {
            match roster.order_after(self.heard.load(SeqCst)).cloned() {
                Some((done_by, _)) if done_by == Some(self.term) => {}
                Some((_, action)) => {
                    let _ = self.carry_out(action).inspect_err(|error| {
                        tracing::warn!("cannot follow the cluster: {error:#}")
                    });
                }
                None => {
                    tracing::warn!("this node has missed an order of crawlhost ctl; start it again")
                }
            }
            self.heard.fetch_add(1, SeqCst);
        }
        let heard = self.heard.load(SeqCst);
        if roster
            .members
            .get(&self.term)
            .is_some_and(|member| member.heard != heard)
        {
            self.nats.amend(|roster| {
                Ok(roster
                    .members
                    .get_mut(&self.term)
                    .map(|member| member.heard = heard)
                    .is_some())
            })?;
        }
        Ok(())
    }

    fn order(&self, action: Action) -> Result<String> {
        let turn = self.turn.lock();
        self.catch_up()?;
        let done = self.carry_out(action.clone())?;
        let roster = loop {
            let mut is_current = false;
            let roster = self.nats.amend(|roster| {
                // Otherwise this node's settings would undo an order that came in between.
                is_current = roster.order_count == self.heard.load(SeqCst);
                if is_current {
                    set_shared(roster, &self.desk.options())?;
                    roster.order(Some(self.term), action.clone());
                }
                Ok(is_current)
            });
            let roster = roster.context("it holds on one node only, so give the command again")?;
            self.catch_up()?;
            if is_current {
                break roster;
            }
        };
        drop(turn);
        self.depot
            .bucket
            .put("settings.toml", roster.settings, PATIENCE)?;
        let start = Instant::now();
        while self
            .nats
            .roster()?
            .0
            .members
            .values()
            .any(|member| member.heard < roster.order_count)
        {
            if start.elapsed() > ORDER_TIME {
                return Ok(format!("{done} Some node has yet to hear of it."));
            }
            std::thread::sleep(INTERVAL / 4);
        }
        Ok(done)
    }
}

type Stamps = Vec<(PathBuf, Option<(u64, SystemTime)>)>;

/// The user's own plugin files. The crawl runs copies of them.
struct Sources {
    selection: Selection,
    latest: Stamps,
    settled: Stamps,
}

impl Sources {
    fn new(plugins: Vec<PathBuf>) -> Self {
        let selection = Selection {
            plugins,
            ..Selection::default()
        };
        Self {
            latest: Self::stamps(&selection),
            settled: Self::stamps(&selection),
            selection,
        }
    }

    fn stamps(selection: &Selection) -> Stamps {
        let stamp = |path: &Path| {
            path.metadata()
                .ok()
                .and_then(|about| Some((about.len(), about.modified().ok()?)))
        };
        selection
            .files()
            .unwrap_or_default()
            .into_iter()
            .map(|path| (path.clone(), stamp(&path)))
            .collect()
    }

    /// Those that have changed, once nothing has for a whole interval.
    fn changed(&mut self) -> Vec<PathBuf> {
        if std::mem::replace(&mut self.latest, Self::stamps(&self.selection)) != self.latest {
            return Vec::new();
        }
        let before = std::mem::replace(&mut self.settled, self.latest.clone());
        self.latest
            .iter()
            .filter(|file| file.1.is_some() && !before.contains(file))
            .map(|file| file.0.clone())
            .collect()
    }
}
