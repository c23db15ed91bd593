//! The closing report: what was fetched, what was not and why, and what to run next.

use std::time::Duration;

use anyhow::Result;

use super::progress::Progress;
use super::{Ending, NoPage};
use crate::archive::journal::Cause;
use crate::core::{Core, Counts, Status, Totals};
use crate::folder::Folder;
use crate::terminal::{clip, count, number, say, say_count, size};

const MAX_REASONS: usize = 15;

pub fn print(core: &Core, progress: &Progress, ending: Ending, folder: &Folder, fetches: bool) {
    let status = core.status();
    let Status { totals, queued, .. } = &status;
    let (pages, new) = (count(totals.pages, "page"), totals.pages.saturating_sub(progress.pages_before));
    let took = humantime::format_duration(Duration::from_secs(progress.started.elapsed().as_secs().max(1)));
    let archive = format!("{} in {}", size(totals.archive_bytes), folder.archive_location());
    let verb = match ending {
        Ending::Interrupted | Ending::Stopped => "Stopped",
        Ending::Finished if !fetches => "Rebuilt the state",
        Ending::Finished => end_of_work(status.at_page_limit, *queued),
    };
    match new {
        _ if !fetches => say!("{verb}: {pages}, {archive}."),
        _ if new == totals.pages => say!("{verb}: {pages} in {took}, {archive}."),
        _ => say!("{verb}: {} more in {took}, {pages} in all, {archive}.", number(new)),
    }
    let (revisits, changes) =
        (totals.revisits - progress.revisits_before.0, totals.changes - progress.revisits_before.1);
    say_count(revisits, &format!("revisits, of which {} found a change", number(changes)));
    say_count(progress.rendered.0, "rendered in the browser");
    say_count(progress.rendered.1, "stored as they came, since rendering failed (see `error` in the export)");
    say_count(totals.error_statuses, "answered with an error status, such as 404");
    say_count(status.failed, "failed on every try");
    say_count(totals.duplicates, "exact duplicates, stored once");
    say_count(totals.near_duplicates, "near-duplicates");
    say_count(totals.plugin_errors, "archived, but a plugin failed on them (see `error` in the export)");
    say_count(totals.catch_all_hosts, "host(s) answer 200 to any path (see `soft_404` in the export's fields)");

    let mut reasons: Vec<_> = core.reasons().collect();
    reasons.sort_by_key(|reason| std::cmp::Reverse(reason.count));
    if !reasons.is_empty() || *queued > 0 {
        say!("Not fetched:");
    }
    for reason in reasons.iter().take(MAX_REASONS) {
        say_count(
            reason.count,
            &format!("{}, such as {}", reason.cause.explain(&reason.detail), clip(&reason.example, 100)),
        );
    }
    say_count(
        reasons.iter().skip(MAX_REASONS).map(|reason| reason.count).sum(),
        "for other reasons, which the journal lists",
    );
    say_count(*queued, "still queued");
    say_count(if status.at_page_limit { 0 } else { status.retired_hosts }, "host(s) at --max-pages-per-host");
    say_count(status.parked_hosts, "host(s) parked because they keep failing; the next run tries them again");
    if !totals.troubles.is_empty() && (ending != Ending::Finished || core.seed_failure().is_none()) {
        say!("Failures:");
        totals.troubles.iter().for_each(|trouble| say!("  {trouble}"));
    }

    let flag = folder.flag();
    for mime in progress.unread_seeds.iter().take(MAX_REASONS) {
        match mime.as_str() {
            "application/pdf" => {
                say!("A seed is a PDF. An export has its text; for its links: crawlhost{flag} --types pdf")
            }
            _ if mime.starts_with("image/") => say!("A seed is an image. To read it: crawlhost{flag} --types image"),
            _ => {
                say!("No handler reads a seed of type '{}', so it has no text or links; see --plugins.", clip(mime, 80))
            }
        }
    }
    if reasons.iter().any(|reason| reason.cause == Cause::Nofollow && reason.count >= totals.pages) {
        say!("Most links are marked nofollow. If the site is your own: crawlhost{flag} --ignore-nofollow");
    }
    if *queued > 0 {
        let raise = match () {
            () if status.at_page_limit => " --max-pages none",
            () if ending == Ending::Finished && status.retired_hosts > 0 => " --max-pages-per-host none",
            () => "",
        };
        say!("To go on:   crawlhost{flag}{raise}");
    }
    if totals.has_pages() {
        say!("To export:  crawlhost export{flag} --format jsonl > pages.jsonl");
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
pub fn print_for_cluster(totals: &Totals, counts: Counts, at_page_limit: bool, ending: Ending, folder: &Folder) {
    let verb = match ending {
        Ending::Interrupted | Ending::Stopped => "This node has left. The crawl so far",
        Ending::Finished => end_of_work(at_page_limit, counts.queued),
    };
    say!("{verb}: {}, {} in {}.", count(totals.pages, "page"), size(totals.archive_bytes), folder.archive_location());
    say_count(counts.failed, "failed on every try");
    say_count(counts.held, "held by a rule");
    say_count(counts.queued, "still queued");
    say_count(counts.parked, "host(s) parked");
    if let Some(depot) = &folder.depot {
        say!("To export:  crawlhost export --store {} > pages.jsonl", depot.bucket.given);
    }
}

/// For a cluster, whose nodes do not tell each other which pages were seeds. It has failed if it has no page at all.
pub fn check_seeds(totals: &Totals, counts: Counts, at_page_limit: bool) -> Result<()> {
    if totals.has_pages() || at_page_limit {
        return Ok(());
    }
    let causes = [
        (totals.error_statuses, "answered with an error status"),
        (counts.failed, "gave no reply"),
        (counts.held, "held by a rule, such as robots.txt"),
        (counts.parked, "host(s) parked"),
    ];
    let mut causes: Vec<_> = causes.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")).collect();
    causes.extend(totals.troubles.iter().cloned());
    causes.push("give the seeds again to retry them".into());
    Err(NoPage(causes.join("; ")).into())
}
