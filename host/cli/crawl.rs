//! `crawlhost URL`: starts or resumes a crawl.

use std::path::Path;

use anyhow::{Result, bail};
use crawlhost::{Crawler, Error, StopReason};
use crawlhost_engine::config::Options;
use crawlhost_engine::launch::Invocation;
use crawlhost_model::input::looks_like_seed;
use crawlhost_util::format::suggestion;

use super::error::CliError;
use super::listen::Listener;
use super::process::{self, Interrupts};
use super::progress::CrawlProgress;
use super::{node, summary};

/// `commands` are the names of the program's commands.
pub fn run(mut given: Options, commands: &[String]) -> Result<StopReason, CliError> {
    process::raise_open_file_limit();
    let crawler = Crawler::new().map_err(anyhow::Error::from)?;
    let listener = Listener::of_crawl(&given, crawler.resources()).map_err(CliError::Usage)?;
    check_seed_words(&given.urls, commands).map_err(CliError::Usage)?;
    if node::is_rejoining() {
        // The store has had these since the node first joined, and a pipe cannot be read twice.
        given.urls.clear();
        given.seeds.clear();
    }
    let call = Invocation::open(given).map_err(CliError::Usage)?;
    if call.is_for_cluster() {
        node::run(call, listener, crawler.resources())
    } else {
        run_standalone(call, listener, &crawler)
    }
}

fn run_standalone(
    call: Invocation,
    listener: Option<Listener>,
    crawler: &Crawler,
) -> Result<StopReason, CliError> {
    let dir = call.dir.clone();
    let quiet = call.given.quiet;
    let failed = |error| CliError::of_crawl(error, &dir);
    let opened = crawler.open(call).map_err(failed)?;
    let controller = opened.controller().clone();
    Interrupts::catch(crawler.resources())?.forward_to(controller.driver());
    let server = listener
        .map(|listener| listener.serve_crawl(&controller, quiet))
        .transpose()?;
    let crawl = crawler.spawn(opened).map_err(failed)?;

    let progress = CrawlProgress::start(controller.driver().clone(), quiet)?;
    let result = crawl.wait_without_closing();
    drop(progress);
    drop(server);
    let summary = result.map_err(failed)?;
    if !quiet {
        summary::print_crawl(&summary, controller.dir());
        if controller.settings().options().rules().is_some() {
            tracing::info!(
                "Records:    crawlhost export{} --records > records.jsonl",
                dir.flag()
            );
        }
    }
    match summary.details.seed_failure {
        Some(causes) => Err(failed(Error::NoPage(causes))),
        None => Ok(summary.reason),
    }
}

/// Fails if a word that stands where a seed does is more likely a command, a file or a slip.
pub fn check_seed_words(words: &[String], commands: &[String]) -> Result<()> {
    for word in words {
        if commands.contains(word) {
            bail!("'{word}' must come first: crawlhost {word} [flags]");
        }
        if !word.contains("://") && Path::new(word).is_file() {
            let flag = if word.ends_with(".wasm") {
                "--plugins"
            } else {
                "--seeds"
            };
            bail!(
                "'{word}' is a file; give it as {flag} {word}, or write https://{word} if the site is meant"
            );
        }
        if !looks_like_seed(word) {
            let mut hint = suggestion(word, commands.iter().map(String::as_str));
            if hint.is_empty() {
                hint = "; see crawlhost --help".into();
            }
            bail!("'{word}' is neither a command nor a URL{hint}");
        }
    }
    Ok(())
}
