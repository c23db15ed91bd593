//! Reads the crawl's pages for the dashboard, on a thread of its own.
//!
//! A page's Markdown depends on its whole site, so the first question starts a pass over the archive.
//! Until that is done, the answer is how far it has come.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::export::{
    Export, Preview, ProgressDisplay, RowFilter, Versions, handlers_for_unread, load_handlers,
};
use crawlhost_engine::thread;
use crawlhost_util::sync::lock;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use serde_json::{Value, json};

/// How long an asker waits before it looks whether a pass has begun.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
/// A crawl that has changed is read again only after this many times as long as the last pass took.
const REST_FACTOR: u32 = 10;
/// This is long enough for whoever started the pass to ask again.
const MIN_REST: Duration = Duration::from_secs(2);

pub enum Question {
    Search(String),
    Page(String),
    Sites(String),
}

enum Job {
    Answer(Question, Sender<Result<Value>>),
    /// Ends the thread. The channel closes once its temporary files are gone.
    Close(Sender<()>),
}

/// The line of progress of the pass that is under way.
#[derive(Default)]
struct Progress(Mutex<Option<String>>);

impl ProgressDisplay for Progress {
    fn update(&self, line: &dyn Fn() -> String) {
        if let Some(shown) = &mut *lock(&self.0) {
            *shown = line();
        }
    }

    fn clear(&self) {}
}

pub struct Reader {
    jobs: Sender<Job>,
    progress: Arc<Progress>,
}

impl Reader {
    pub fn start(dir: CrawlDir) -> Result<Self> {
        let (jobs, queue) = bounded(16);
        let progress = Arc::new(Progress::default());
        let shown = progress.clone();
        thread::builder("preview").spawn(move || {
            let mut next = queue.recv().ok();
            while let Some(job @ Job::Answer(..)) = next {
                next = read_and_answer(job, &queue, &dir, &shown);
            }
            if let Some(Job::Close(closed)) = next {
                drop(closed);
            }
        })?;
        Ok(Self { jobs, progress })
    }

    /// Returns `{"answer": …}`, or `{"progress": …}` if the question must be asked again.
    pub fn ask(&self, question: Question) -> Result<Value> {
        let progress = || Some(json!({ "progress": lock(&self.progress.0).as_ref()? }));
        if let Some(progress) = progress() {
            return Ok(progress);
        }
        let (reply, answer) = bounded(1);
        let sent = self.jobs.try_send(Job::Answer(question, reply));
        sent.ok()
            .context("too many pages are being read; try again")?;
        loop {
            match answer.recv_timeout(PROGRESS_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {}
                answer => return Ok(json!({ "answer": answer?? })),
            }
            if let Some(progress) = progress() {
                return Ok(progress);
            }
        }
    }

    /// A pass that is under way is not waited for.
    pub fn close(&self) {
        let (closed, is_closed) = bounded(0);
        if self.jobs.try_send(Job::Close(closed)).is_ok() {
            let _ = is_closed.recv_timeout(PROGRESS_INTERVAL);
        }
    }
}

/// Reads the archive, and answers from that reading for as long as it is good. Returns the first job
/// that it is not good for.
fn read_and_answer(
    first: Job,
    queue: &Receiver<Job>,
    dir: &CrawlDir,
    progress: &Arc<Progress>,
) -> Option<Job> {
    *lock(&progress.0) = Some("Loading the plugins".into());
    let read_at = dir.commit_point();
    let start = Instant::now();
    let export = open_export(dir, progress.clone());
    let mut preview = export.as_ref().map_err(copy_of).and_then(Export::preview);
    let good_until = Instant::now() + MIN_REST.max(REST_FACTOR * start.elapsed());
    *lock(&progress.0) = None;

    let mut job = first;
    while let Job::Answer(question, reply) = job {
        let answer = match &mut preview {
            Ok(preview) => answer(question, preview),
            Err(error) => Err(copy_of(error)),
        };
        // The asker may have gone away.
        let _ = reply.send(answer);
        job = queue.recv().ok()?;
        let is_outdated = preview.is_err() || dir.commit_point() != read_at;
        if is_outdated && Instant::now() > good_until {
            break;
        }
    }
    Some(job)
}

fn copy_of(error: &anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#}")
}

fn answer(question: Question, preview: &mut Preview) -> Result<Value> {
    Ok(match question {
        Question::Search(words) => json!(preview.search(&words)?),
        Question::Page(url) => json!(preview.page(&url)?),
        Question::Sites(host) => json!(preview.sites(&host)?),
    })
}

/// Prepares what `crawlhost export` would, given no flags.
fn open_export(dir: &CrawlDir, progress: Arc<Progress>) -> Result<Export> {
    let mut options = Options::load(dir)?.without_empty_values();
    let handlers = handlers_for_unread(dir)?;
    options.types.extend(handlers.into_iter().map(String::from));
    let settings = ResolvedConfig::new(options)?;
    let plugins = load_handlers(dir, &settings, Versions::LastUsed, true)?;
    Export::new(
        dir.clone(),
        settings.content,
        plugins,
        RowFilter::default(),
        Some(progress),
    )
}
