//! Notes whether a URL's latest result is good, for the counts and lists of what went wrong.

use anyhow::Result;
use crawlhost_model::link::{Link, LinkKind, UrlId};
use crawlhost_model::page::ParsedPage;
use crawlhost_model::site::Wall;
use crawlhost_util::format::clip;

use crate::context::Context;
use crate::dispatch::failure::is_transient;
use crate::hosts::Hosts;
use crate::tables::troubles::Failure;
use crate::tables::urls::UrlRecord;

const MAX_REASON_BYTES: usize = 300;

/// What is wrong with a result.
pub struct Problem {
    kind: ProblemKind,
    status: Option<u16>,
    reason: String,
}

#[derive(PartialEq)]
enum ProblemKind {
    /// Every try failed.
    Failed,
    /// The site says that there is no such page, or redirects in a loop.
    Missing,
    /// Any other final answer that is not the page.
    Refused,
}

impl Problem {
    pub fn of_failure(error: &str) -> Self {
        Self {
            kind: ProblemKind::Failed,
            status: None,
            reason: clip(error, MAX_REASON_BYTES).into(),
        }
    }

    pub fn of_wall(wall: Wall, status: Option<u16>) -> Self {
        let kind = match wall {
            Wall::Missing => ProblemKind::Missing,
            _ => ProblemKind::Refused,
        };
        Self {
            kind,
            status,
            reason: wall.as_error(),
        }
    }

    pub fn of_page(link: &Link, page: &ParsedPage) -> Option<Self> {
        let status = page.status;
        if redirects_back(link, page) {
            return Some(Self {
                kind: ProblemKind::Missing,
                status: Some(status),
                reason: "it redirects in a loop".into(),
            });
        }
        let soft_404 = page.annotations.soft_404.then_some(Wall::Missing);
        let kind = match (status, page.wall.or(soft_404)) {
            _ if is_transient(status) => ProblemKind::Failed,
            (404 | 410, _) => ProblemKind::Missing,
            (_, Some(wall)) => return Some(Self::of_wall(wall, Some(status))),
            (400.., None) => ProblemKind::Refused,
            _ => return None,
        };
        Some(Self {
            kind,
            status: Some(status),
            reason: format!("status {status}"),
        })
    }
}

/// Whether a response redirects to its own URL, or to the one that redirected to it. A site that
/// sets a cookie on the way means to answer differently the second time.
fn redirects_back(link: &Link, page: &ParsedPage) -> bool {
    let source = link
        .referrer
        .as_deref()
        .filter(|_| link.provenance.hops > 0);
    let mut targets = page.links.iter().map(|outlink| &outlink.link);
    page.is_redirect
        && targets.any(|target| {
            let is_back = target.url == link.url || Some(target.url.as_str()) == source;
            is_back && target.provenance.hops > 0 && !target.provenance.cookie
        })
}

/// Call for each result, once the URL has been settled. The caller stores the record.
pub fn note(
    id: UrlId,
    link: &Link,
    problem: Option<Problem>,
    record: &mut UrlRecord,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    // Nobody said that a guessed URL exists.
    if link.kind == LinkKind::Guess {
        return Ok(());
    }
    let had_gone_wrong = record.has(UrlRecord::WENT_WRONG);
    let kind = problem.as_ref().map(|problem| &problem.kind);
    let is_error_page = matches!(kind, Some(ProblemKind::Missing | ProblemKind::Refused));
    if is_error_page != record.has(UrlRecord::ERROR_PAGE) {
        let change = if is_error_page { 1 } else { -1 };
        cx.troubles.count_error_pages(change);
    }
    record.set(UrlRecord::ERROR_PAGE, is_error_page);
    record.set(UrlRecord::WENT_WRONG, problem.is_some());

    if link.kind.is_counted() {
        let host = hosts.get_for_url(id.host, &link.url, cx)?;
        let outcomes = &mut host.outcomes;
        let change = i64::from(problem.is_some()) - i64::from(had_gone_wrong);
        outcomes.went_wrong = outcomes.went_wrong.saturating_add_signed(change);
        outcomes.wrong_in_a_row = match kind {
            None | Some(ProblemKind::Missing) => 0,
            Some(_) => outcomes.wrong_in_a_row.saturating_add(1),
        };
        // A broken link on a host that works is no error of the host's.
        if let Some(problem) = &problem
            && (outcomes.wrong_in_a_row > 0 || outcomes.went_wrong >= host.pages)
        {
            host.last_error = Some(problem.reason.clone());
        }
    }

    if had_gone_wrong {
        cx.troubles.remove_failure(id.key);
    }
    if let Some(Problem { status, reason, .. }) = problem {
        let failure = Failure {
            url: link.url.clone(),
            status,
            reason,
            referrer: link.referrer.as_deref().map(String::from),
        };
        cx.troubles.add_failure(id.key, failure);
    }
    Ok(())
}
