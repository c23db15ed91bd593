//! The closing report: what was fetched, what was not and why, and what to run next.

use std::time::Duration;

use crawlhost::{RefusalCause, StopReason, Summary};
use crawlhost_cluster::ClusterSummary;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_model::site::Wall;
use crawlhost_model::web::mime::is_office;
use crawlhost_util::format::{clip, count, number, shell_word, size};

use super::{answers, shells};

/// The most lines in any one list.
const MAX_LINES: usize = 15;

/// Prints a line of a summary, unless there is nothing to count.
pub fn print_count(count: u64, what: &str) {
    if count > 0 {
        tracing::info!("{:>9}  {what}", number(count));
    }
}

/// Prints the summary of a run that fetched.
pub fn print_crawl(summary: &Summary, dir: &CrawlDir) {
    let status = &summary.details.status;
    let verb = match summary.reason {
        StopReason::Finished => how_it_finished(status.at_page_limit, status.queued),
        StopReason::TimeLimit => "Reached --max-time",
        StopReason::SizeLimit => "Reached --max-bytes",
        _ => "Stopped",
    };
    let pages = count(status.totals.pages, "page");
    let time = humantime::format_duration(Duration::from_secs(summary.elapsed.as_secs().max(1)));
    let archive = describe_archive(status.totals.archive_bytes, dir);
    if summary.new_pages == status.totals.pages {
        tracing::info!("{verb}: {pages} in {time}, {archive}.");
    } else {
        let new = number(summary.new_pages);
        tracing::info!("{verb}: {new} more in {time}, {pages} in all, {archive}.");
    }
    print_details(summary, dir);
}

pub fn print_repair(summary: &Summary, dir: &CrawlDir) {
    let totals = &summary.details.status.totals;
    let verb = match summary.reason {
        StopReason::Finished => "Rebuilt the state",
        _ => "Stopped",
    };
    let pages = count(totals.pages, "page");
    tracing::info!(
        "{verb}: {pages}, {}.",
        describe_archive(totals.archive_bytes, dir)
    );
    print_details(summary, dir);
}

/// `own` is the summary of this node's share, unless its run failed.
pub fn print_cluster(
    summary: &ClusterSummary,
    own: Option<&Summary>,
    reason: StopReason,
    dir: &CrawlDir,
) {
    let ClusterSummary { totals, counts, .. } = summary;
    let verb = match reason {
        StopReason::Finished => how_it_finished(summary.at_page_limit, counts.queued),
        StopReason::TimeLimit => "This node has reached --max-time, and left. The crawl so far",
        _ => "This node has left. The crawl so far",
    };
    let pages = count(totals.pages, "page");
    tracing::info!(
        "{verb}: {pages}, {}.",
        describe_archive(totals.archive_bytes, dir)
    );
    print_count(counts.failed, "failed on every try");
    let unrendered = format!("{}; {}", shells::WHAT, shells::CLUSTER_REMEDY);
    print_count(totals.needs_browser(), &unrendered);
    print_count(counts.held, "held by a rule");
    print_count(counts.queued, "still queued");
    print_count(counts.parked, "host(s) parked");
    if let Some(own) = own.filter(|own| !own.report.refusals.is_empty()) {
        tracing::info!("Not fetched by this node:");
        print_refusals(own);
    }
    if let Some(store) = &dir.store {
        let url = shell_word(&store.bucket.original_url);
        tracing::info!("To export:  crawlhost export --store {url} > pages.jsonl");
    }
}

fn how_it_finished(at_page_limit: bool, queued: u64) -> &'static str {
    if queued == 0 {
        "Finished"
    } else if at_page_limit {
        "Reached --max-pages"
    } else {
        "Ended"
    }
}

fn describe_archive(bytes: u64, dir: &CrawlDir) -> String {
    format!("{} in {}", size(bytes), dir.archive_location())
}

fn print_details(summary: &Summary, dir: &CrawlDir) {
    print_fetched(summary);
    print_not_fetched(summary);
    let failures = &summary.details.status.totals.example_failures;
    // If no seed gave a page, the error that follows lists them.
    if !failures.is_empty() && summary.details.seed_failure.is_none() {
        tracing::info!("Failures:");
        for failure in failures {
            tracing::info!("  {failure}");
        }
    }
    print_next_steps(summary, &dir.flag());
}

fn print_fetched(summary: &Summary) {
    let details = &summary.details;
    let totals = &details.status.totals;
    let revisits = format!(
        "revisits, of which {} found a change",
        number(summary.changes)
    );
    for (count, what) in [
        (summary.revisits, revisits.as_str()),
        (details.renders.rendered, "rendered in the browser"),
        (
            details.renders.failed,
            "stored as they came, since rendering failed (see `error` in the export)",
        ),
        (
            summary.report.error_pages,
            "answered with an error page, such as a 404",
        ),
        (details.status.failed, "failed on every try"),
        (totals.needs_browser(), shells::WHAT),
        (totals.duplicates, "exact duplicates, stored once"),
        (totals.near_duplicates, "near-duplicates"),
        (
            totals.plugin_errors,
            "archived, but a plugin failed on them (see `error` in the export)",
        ),
        (
            totals.catch_all_hosts,
            "host(s) answer 200 to any path (see `soft_404` in the export's fields)",
        ),
    ] {
        print_count(count, what);
    }
    for wall in Wall::ALL {
        let count = totals.errors.get(wall.name()).copied().unwrap_or_default();
        let what = format!(
            "answered with {}, which replaces no good capture",
            wall.describe()
        );
        print_count(count, &what);
    }
}

fn print_not_fetched(summary: &Summary) {
    let report = &summary.report;
    if !report.refusals.is_empty() || report.queued > 0 {
        tracing::info!("Not fetched:");
    }
    print_refusals(summary);
    print_count(report.queued, "still queued");
    print_count(report.hosts.at_limit, "host(s) at --max-pages-per-host");
    print_count(
        report.hosts.parked,
        "host(s) parked because they keep failing; the next run tries them again",
    );
}

fn print_refusals(summary: &Summary) {
    let refusals = &summary.report.refusals;
    for refusal in refusals.iter().take(MAX_LINES) {
        let example = clip(&refusal.example, 100);
        print_count(
            refusal.count,
            &format!("{}, such as {example}", refusal.explanation),
        );
    }
    let others = refusals.iter().skip(MAX_LINES);
    print_count(
        others.map(|refusal| refusal.count).sum(),
        "for other reasons, which the journal lists",
    );
}

fn print_next_steps(summary: &Summary, flag: &str) {
    for mime in summary.details.unhandled_seed_types.iter().take(MAX_LINES) {
        if mime == "application/pdf" {
            tracing::info!(
                "A seed is a PDF. An export has its text; for its links: crawlhost{flag} --types pdf"
            );
        } else if is_office(mime) {
            tracing::info!(
                "A seed is an office document or an e-book. An export has its text; for its links: crawlhost{flag} --types office"
            );
        } else if mime.starts_with("image/") {
            tracing::info!("A seed is an image. To read it: crawlhost{flag} --types image");
        } else {
            let mime = clip(mime, 80);
            tracing::info!(
                "No handler reads a seed of type '{mime}', so it has no text or links; see --plugins."
            );
        }
    }
    if let Some(url) = &summary.details.login_page {
        tracing::info!(
            "A seed redirects to a page that asks for a password. To sign in and fetch its pages: \
             crawlhost{flag} --refresh --login {} --login-field NAME=VALUE",
            shell_word(url)
        );
    }
    for domain in summary.report.hosts.blocked.iter().take(MAX_LINES) {
        tracing::info!(
            "To unblock: crawlhost ctl unblock {}{flag}",
            shell_word(domain)
        );
    }
    if summary.report.failed + summary.report.error_pages + summary.report.hosts.in_trouble > 0 {
        tracing::info!("To see what went wrong: crawlhost status{flag}");
    }
    let status = &summary.details.status;
    let held_for = |cause| -> u64 {
        let refusals = summary.report.refusals.iter();
        let with_cause = refusals.filter(|refusal| refusal.cause == cause);
        with_cause.map(|refusal| refusal.count).sum()
    };
    // A site with many views, such as a wiki, marks the links to those, and hides no page by it.
    if held_for(RefusalCause::Nofollow) >= status.totals.pages.max(1)
        && held_for(RefusalCause::View) == 0
    {
        tracing::info!(
            "Most links are marked nofollow. If the site is your own: crawlhost{flag} --ignore-nofollow"
        );
    }
    let is_at_limit = matches!(
        summary.reason,
        StopReason::TimeLimit | StopReason::SizeLimit
    );
    if status.queued > 0 || is_at_limit {
        tracing::info!(
            "To go on:   {}",
            answers::crawl::start_command(&summary.report, flag)
        );
    }
    if status.totals.needs_browser() > 0 {
        tracing::info!("To render:  {}", shells::command(flag));
    }
    if status.totals.has_pages() {
        tracing::info!("To export:  crawlhost export{flag} --format jsonl > pages.jsonl");
    }
}
