//! Whether a run's seeds gave a page. If none did, the run has failed, and whoever scheduled it must hear of that.

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{Link, UrlId};
use crawlhost_model::page::ParsedPage;

use crate::Core;
use crate::admit::UrlRecord;

const MAX_PROBLEMS: usize = 5;

/// What a run is judged by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Task {
    /// The crawl has no page yet.
    Start,
    Refresh,
    /// The seeds may have had their turn in an earlier run.
    RestOfRefresh,
    Resume,
}

/// In this run. A seed's redirects count as the seed.
pub(super) struct SeedResults {
    task: Task,
    gave_a_page: bool,
    /// Some URL did, whether or not it is a seed.
    any_page: bool,
    problems: Vec<String>,
}

impl SeedResults {
    pub fn new(task: Task) -> Self {
        Self {
            task,
            gave_a_page: false,
            any_page: false,
            problems: Vec::new(),
        }
    }

    pub fn note_problem(
        &mut self,
        link: &Link,
        known: &UrlRecord,
        problem: impl FnOnce() -> String,
    ) {
        if is_seed(link, known) && self.problems.len() < MAX_PROBLEMS {
            let problem = format!("{}: {}", link.url, problem());
            self.problems.retain(|previous| *previous != problem);
            self.problems.push(problem);
        }
    }

    pub fn note_capture(&mut self, link: &Link, known: &UrlRecord, findings: &ParsedPage) {
        if findings.status >= 400 {
            self.note_problem(link, known, || format!("status {}", findings.status));
        } else if !findings.is_redirect && link.kind.is_counted() {
            self.any_page = true;
            self.gave_a_page |= is_seed(link, known);
        }
    }
}

pub(super) fn is_seed(link: &Link, known: &UrlRecord) -> bool {
    link.provenance.from_seed || known.is(UrlRecord::SEED | UrlRecord::SEED_TARGET)
}

impl Core {
    /// Call once the target of a seed's redirect has been met.
    pub(super) fn mark_seed_target(&mut self, id: UrlId, link: &Link) -> Result<()> {
        let Some(mut known) = self
            .seen
            .get(id.key)?
            .filter(|_| self.owns(id.host.partition()))
        else {
            return Ok(());
        };
        if known.mark(UrlRecord::SEED_TARGET) {
            self.seen.set(id.key, known, known.state);
        }
        if let Some(reason) = self.seen.reason_of(known.state) {
            self.seeds
                .note_problem(link, &known, || refusal(reason.cause, &reason.detail));
        }
        Ok(())
    }

    /// Why the run has failed, if it has. Ask once it is out of work.
    pub fn seed_failure(&self) -> Option<String> {
        let SeedResults {
            task,
            gave_a_page,
            any_page,
            problems,
        } = &self.seeds;
        let troubles = &self.ledger.totals.troubles;
        let is_cut_short = self.is_at_page_limit() || self.frontier.retired_hosts() > 0;
        let got_nothing = !any_page && !troubles.is_empty();
        let has_failed = match task {
            _ if *gave_a_page => false,
            Task::Start if !self.ledger.totals.has_pages() && !is_cut_short => true,
            Task::Start | Task::Refresh => got_nothing || !problems.is_empty(),
            Task::RestOfRefresh => got_nothing,
            Task::Resume => false,
        };
        let mut causes = problems.clone();
        causes.extend(
            troubles
                .iter()
                .filter(|trouble| !problems.contains(trouble))
                .cloned(),
        );
        if causes.is_empty() {
            causes.push(match self.seen.queued() + self.seen.failed() {
                0 if self.ledger.totals.pages > 0 && self.ledger.totals.answered == 0 => {
                    "their redirects lead to none".into()
                }
                _ => "give the seeds again to retry them".into(),
            });
        }
        has_failed.then(|| causes.join("; "))
    }
}

pub(super) fn refusal(cause: RefusalCause, detail: &str) -> String {
    match cause {
        RefusalCause::Scope => {
            "a seed redirects to it, but it is outside the scope; to crawl it, give it as a seed"
                .into()
        }
        _ => format!("it is {}", cause.explain(detail)),
    }
}
