//! The closing report: what was fetched, what was not and why, and what to run next.

use std::time::Duration;

use anyhow::Result;
use crawlhost_core::{Core, Status, Totals, UrlCounts};
use crawlhost_model::journal::RefusalCause;
use crawlhost_util::format::{clip, count, number, size};

use super::progress::Progress;
use super::{NoPage, StopReason};
use crate::crawl_dir::CrawlDir;
use crate::terminal::say_count;

const MAX_REASONS: usize = 15;

pub fn print(
    core: &Core,
    progress: &Progress,
    ending: StopReason,
    folder: &CrawlDir,
    fetches: bool,
) {
    let status = core.status();
    let Status { totals, queued, .. } = &status;
    let (pages, new) = (
        count(totals.pages, "page"),
        totals.pages.saturating_sub(progress.pages_before),
    );
    let took = humantime::format_duration(Duration::from_secs(
        progress.started.elapsed().as_secs().max(1),
    ));
    let archive = format!(
        "{} in {}",
        size(totals.archive_bytes),
        folder.archive_location()
    );
    let verb = match ending {
        StopReason::Interrupted | StopReason::Stopped => "Stopped",
        StopReason::Finished if !fetches => "Rebuilt the state",
        StopReason::Finished => end_of_work(status.at_page_limit, *queued),
    };
    match new {
        _ if !fetches => tracing::info!("{verb}: {pages}, {archive}."),
        _ if new == totals.pages => tracing::info!("{verb}: {pages} in {took}, {archive}."),
        _ => tracing::info!(
            "{verb}: {} more in {took}, {pages} in all, {archive}.",
            number(new)
        ),
    }
    let (revisits, changes) = (
        totals.revisits - progress.revisits_before.0,
        totals.changes - progress.revisits_before.1,
    );
    say_count(
        revisits,
        &format!("revisits, of which {} found a change", number(changes)),
    );
    say_count(progress.rendered.0, "rendered in the browser");
    say_count(
        progress.rendered.1,
        "stored as they came, since rendering failed (see `error` in the export)",
    );
    say_count(
        totals.error_statuses,
        "answered with an error status, such as 404",
    );
    say_count(status.failed, "failed on every try");
    say_count(totals.duplicates, "exact duplicates, stored once");
    say_count(totals.near_duplicates, "near-duplicates");
    say_count(
        totals.plugin_errors,
        "archived, but a plugin failed on them (see `error` in the export)",
    );
    say_count(
        totals.catch_all_hosts,
        "host(s) answer 200 to any path (see `soft_404` in the export's fields)",
    );

    let mut reasons: Vec<_> = core.reasons().collect();
    reasons.sort_by_key(|reason| std::cmp::Reverse(reason.count));
    if !reasons.is_empty() || *queued > 0 {
        tracing::info!("Not fetched:");
    }
    for reason in reasons.iter().take(MAX_REASONS) {
        say_count(
            reason.count,
            &format!(
                "{}, such as {}",
                reason.cause.explain(&reason.detail),
                clip(&reason.example, 100)
            ),
        );
    }
    say_count(
        reasons
            .iter()
            .skip(MAX_REASONS)
            .map(|reason| reason.count)
            .sum(),
        "for other reasons, which the journal lists",
    );
    say_count(*queued, "still queued");
    say_count(
        if status.at_page_limit {
            0
        } else {
            status.retired_hosts
        },
        "host(s) at --max-pages-per-host",
    );
    say_count(
        status.parked_hosts,
        "host(s) parked because they keep failing; the next run tries them again",
    );
    if !totals.troubles.is_empty()
        && (ending != StopReason::Finished || core.seed_failure().is_none())
    {
        tracing::info!("Failures:");
        totals
            .troubles
            .iter()
            .for_each(|trouble| tracing::info!("  {trouble}"));
    }

    let flag = folder.flag();
    for mime in progress.unread_seeds.iter().take(MAX_REASONS) {
        match mime.as_str() {
            "application/pdf" => {
                tracing::info!(
                    "A seed is a PDF. An export has its text; for its links: crawlhost{flag} --types pdf"
                )
            }
            _ if mime.starts_with("image/") => {
                tracing::info!("A seed is an image. To read it: crawlhost{flag} --types image")
            }
            _ => {
                tracing::info!(
                    "No handler reads a seed of type '{}', so it has no text or links; see --plugins.",
                    clip(mime, 80)
                )
            }
        }
    }
    if reasons
        .iter()
        .any(|reason| reason.cause == RefusalCause::Nofollow && reason.count >= totals.pages)
    {
        tracing::info!(
            "Most links are marked nofollow. If the site is your own: crawlhost{flag} --ignore-nofollow"
        );
    }
    if *queued > 0 {
        let raise = match () {
            () if status.at_page_limit => " --max-pages none",
            () if ending == StopReason::Finished && status.retired_hosts > 0 => {
                " --max-pages-per-host none"
            }
            () => "",
        };
        tracing::info!("To go on:   crawlhost{flag}{raise}");
    }
    if totals.has_pages() {
        tracing::info!("To export:  crawlhost export{flag} --format jsonl > pages.jsonl");
    }
}

fn end_of_work(at_page_limit: bool, queued: u64) -> &'static str {
    match queued {
        0 => "Finished",
        _ if at_page_limit => "Reached --max-pages",
        _ => "Ended",
    }
}

/// From the checkpoints of all nodes.
pub fn print_for_cluster(
    totals: &Totals,
    counts: UrlCounts,
    at_page_limit: bool,
    ending: StopReason,
    folder: &CrawlDir,
) {
    let verb = match ending {
        StopReason::Interrupted | StopReason::Stopped => "This node has left. The crawl so far",
        StopReason::Finished => end_of_work(at_page_limit, counts.queued),
    };
    tracing::info!(
        "{verb}: {}, {} in {}.",
        count(totals.pages, "page"),
        size(totals.archive_bytes),
        folder.archive_location()
    );
    say_count(counts.failed, "failed on every try");
    say_count(counts.held, "held by a rule");
    say_count(counts.queued, "still queued");
    say_count(counts.parked, "host(s) parked");
    if let Some(depot) = &folder.depot {
        tracing::info!(
            "To export:  crawlhost export --store {} > pages.jsonl",
            depot.bucket.given
        );
    }
}

/// For a cluster, whose nodes do not tell each other which pages were seeds. It has failed if it has no page at all.
pub fn check_seeds(totals: &Totals, counts: UrlCounts, at_page_limit: bool) -> Result<()> {
    if totals.has_pages() || at_page_limit {
        return Ok(());
    }
    let causes = [
        (totals.error_statuses, "answered with an error status"),
        (counts.failed, "gave no reply"),
        (counts.held, "held by a rule, such as robots.txt"),
        (counts.parked, "host(s) parked"),
    ];
    let mut causes: Vec<_> = causes
        .iter()
        .filter(|(n, _)| *n > 0)
        .map(|(n, what)| format!("{n} {what}"))
        .collect();
    causes.extend(totals.troubles.iter().cloned());
    causes.push("give the seeds again to retry them".into());
    Err(NoPage(causes.join("; ")).into())
}
