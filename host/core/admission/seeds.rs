//! Tracks whether a run's seeds gave a page. If none did, the run has failed, which the exit status
//! reports.

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::Link;
use crawlhost_model::page::{Outlink, ParsedPage};

use crawlhost_model::site::Wall;

use crate::context::Context;
use crate::hosts::Hosts;
use crate::tables::urls::UrlRecord;

const MAX_PROBLEMS: usize = 5;

/// What a run sets out to do, which decides what counts as its failure.
#[derive(Clone, Copy, PartialEq)]
pub enum RunGoal {
    /// The crawl has no page yet.
    Start,
    Refresh,
    /// An earlier run began the refresh, so the seeds may have had their turn already.
    RestOfRefresh,
    Resume,
}

/// What the seeds have given in this run. A seed's redirects count as the seed.
pub struct SeedResults {
    goal: RunGoal,
    has_page_from_seed: bool,
    has_any_page: bool,
    problems: Vec<String>,
}

impl SeedResults {
    pub fn new(goal: RunGoal) -> Self {
        Self {
            goal,
            has_page_from_seed: false,
            has_any_page: false,
            problems: Vec::new(),
        }
    }

    pub fn on_capture(&mut self, link: &Link, record: &UrlRecord, page: &ParsedPage) {
        if let Some(wall) = page.wall.filter(|wall| *wall == Wall::Challenge) {
            self.on_failure(link, record, &wall.as_error());
        } else if page.status >= 400 {
            self.on_failure(link, record, &format!("status {}", page.status));
        } else if !page.is_redirect && link.kind.is_counted() {
            self.has_any_page = true;
            self.has_page_from_seed |= record.is_seed_or_its_target(link);
        }
    }

    pub fn on_failure(&mut self, link: &Link, record: &UrlRecord, error: &str) {
        if record.is_seed_or_its_target(link) && self.problems.len() < MAX_PROBLEMS {
            let problem = format!("{}: {error}", link.url);
            self.problems.retain(|earlier| *earlier != problem);
            self.problems.push(problem);
        }
    }

    pub fn on_refusal(
        &mut self,
        link: &Link,
        record: &UrlRecord,
        cause: RefusalCause,
        detail: &str,
    ) {
        if !record.is_seed_or_its_target(link) {
            return;
        }
        let error = if cause == RefusalCause::Scope {
            "a seed redirects to it, but it is outside the scope; to crawl it, give it as a seed"
                .to_owned()
        } else {
            format!("it is {}", cause.explain(detail))
        };
        self.on_failure(link, record, &error);
    }

    /// Call once the target of a seed's redirect has been queued or held.
    pub fn mark_redirect_target(&mut self, target: &Outlink, cx: &mut Context) -> Result<()> {
        let Outlink { id, link, .. } = target;
        if !cx.router.owns(id.host) {
            return Ok(());
        }
        let Some(mut record) = cx.urls.get(id.key)? else {
            return Ok(());
        };
        if record.insert(UrlRecord::SEED_TARGET) {
            cx.urls.update(id.key, record);
        }
        if let Some(refusal) = cx.urls.refusal_of(record.state) {
            self.on_refusal(link, &record, refusal.cause, &refusal.detail);
        }
        Ok(())
    }

    /// Why the run has failed, if it has. Ask once it is out of work.
    pub fn failure(&self, hosts: &Hosts, cx: &Context) -> Option<String> {
        if !self.has_failed(hosts, cx) {
            return None;
        }
        let mut causes = self.problems.clone();
        for failure in &cx.totals.example_failures {
            if !self.problems.contains(failure) {
                causes.push(failure.clone());
            }
        }
        if !causes.is_empty() {
            return Some(causes.join("; "));
        }
        let got_only_redirects = cx.urls.queued() + cx.urls.failed() == 0
            && cx.totals.pages > 0
            && cx.totals.answered == 0;
        if got_only_redirects {
            Some("the redirects go round in a loop".into())
        } else {
            Some("give the seeds again to retry them".into())
        }
    }

    fn has_failed(&self, hosts: &Hosts, cx: &Context) -> bool {
        if self.has_page_from_seed {
            return false;
        }
        let is_cut_short = hosts.is_at_page_limit(cx) || hosts.frontier().retired_hosts() > 0;
        let got_only_failures = !self.has_any_page && !cx.totals.example_failures.is_empty();
        match self.goal {
            RunGoal::Start if !cx.totals.has_pages() && !is_cut_short => true,
            RunGoal::Start | RunGoal::Refresh => got_only_failures || !self.problems.is_empty(),
            RunGoal::RestOfRefresh => got_only_failures,
            RunGoal::Resume => false,
        }
    }
}
