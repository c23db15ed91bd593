//! Exports a job's crawl as its documents and its errors.
//!
//! This is the export of the command line: it learns each site first, and reads the pages second.

use std::collections::HashSet;

use anyhow::Result;
use crawlhost_engine::export::{
    Export, ExportedCapture, Row, RowFilter, document_body, handlers_for_unread,
};
use crawlhost_engine::process::ContentConfig;
use crawlhost_model::link::{CaptureLocation, Key};
use crawlhost_util::disk;
use ring::digest::{SHA256, digest};

use super::batch::BatchTracker;
use super::failures::{Failures, Unfetched};
use super::job::Job;
use super::results::ResultsWriter;
use crate::api::{JobSpec, Work};
use crate::crawls::{Launcher, Plan};
use crate::document::Document;

/// One URL's result.
struct Item {
    url: String,
    at: String,
    location: CaptureLocation,
    outcome: Outcome,
}

enum Outcome {
    Page(Box<Document>),
    Redirect(String),
    Error(String),
}

/// A result that has been written: a document's number, or an error.
type Written = Result<usize, String>;

/// Replaces the job's documents, of which there are at most `limit`. `is_final` says that the URLs
/// without a result will get none.
pub fn publish(
    job: &Job,
    spec: &JobSpec,
    launcher: &Launcher,
    limit: u64,
    is_final: bool,
) -> Result<()> {
    let dir = job.crawl_dir();
    let config = Plan::of_job(&launcher.defaults, spec).settings()?.content;
    let plugins = launcher
        .plugins
        .for_reading(&spec.page, &handlers_for_unread(&dir)?)?;
    let export = Export::new(
        dir.clone(),
        config.clone(),
        plugins,
        RowFilter::default(),
        None,
    )?;
    let to_item = |parsed| item_of(parsed, spec, &config);
    let to_failure = |row: Row| Item {
        url: row.url,
        at: row.fetched_at,
        location: CaptureLocation::default(),
        outcome: Outcome::Error(row.error.unwrap_or_default()),
    };

    let mut out = Output {
        job_id: &job.id,
        documents: ResultsWriter::create(job.results_path())?,
        failures: Failures::default(),
    };
    match &spec.work {
        Work::Crawl(crawl) => {
            let mut paths = HashSet::new();
            export.pages(to_item, to_failure, |item| {
                let path = item.url.split('?').next().unwrap_or_default();
                let is_page = matches!(item.outcome, Outcome::Page(_));
                let is_repeated =
                    is_page && crawl.ignores_queries && !paths.insert(Key::of_url(path));
                if !is_repeated && (out.documents.count() as u64) < limit {
                    out.write(&item.url.clone(), item)?;
                }
                Ok(())
            })?;
            out.add_unfetched(Unfetched::read(&dir.journal(), false)?);
        }
        Work::Batch(targets) => {
            let mut batch = BatchTracker::new(targets);
            export.pages(to_item, to_failure, |item| {
                out.write_for_batch(item, &mut batch)
            })?;
            let unfetched = Unfetched::read(&dir.journal(), true)?;
            for (source, url) in batch.unanswered() {
                if batch.is_redirect(url) {
                    out.failures.add(
                        source.into(),
                        "its redirects go round in a circle".into(),
                        None,
                    );
                } else if !unfetched.explain(url, source, &mut out.failures) && is_final {
                    out.failures.add(
                        source.into(),
                        "the job ended before it was fetched".into(),
                        None,
                    );
                }
            }
        }
    }

    let documents = out.documents.count() as u64;
    out.documents.finish()?;
    disk::replace(&job.failures_path(), &serde_json::to_vec(&out.failures)?)?;
    job.update(|state| {
        state.documents = documents;
        state.errors = out.failures.count;
    });
    Ok(())
}

/// A batch gets whatever each URL gave. A crawl gets only the pages with content of their own, and
/// lists the error pages among its errors.
fn item_of(parsed: ExportedCapture, spec: &JobSpec, config: &ContentConfig) -> Option<Item> {
    let (row, link) = (&parsed.row, &parsed.capture.link);
    let (url, at, location) = (
        row.url.clone(),
        row.fetched_at.clone(),
        parsed.capture.location,
    );
    let is_batch = matches!(spec.work, Work::Batch(_));

    let outcome = match (row.redirect_target(), row.wall) {
        _ if !link.kind.is_page() && !link.is_request() => return None,
        (Some(target), _) => Outcome::Redirect(target.into()),
        (_, Some(wall)) if !is_batch => Outcome::Error(wall.as_error()),
        _ if !is_batch && !row.is_success() => Outcome::Error(format!("status {}", row.status?)),
        _ if !is_batch && document_body(row).is_none() => match row.error.clone() {
            Some(error) if row.is_document() && row.handler.is_some() => Outcome::Error(error),
            _ => return None,
        },
        _ => match Document::new(parsed, &spec.page, config) {
            Ok(document) => Outcome::Page(Box::new(document)),
            Err(reason) => Outcome::Error(reason),
        },
    };
    Some(Item {
        url,
        at,
        location,
        outcome,
    })
}

struct Output<'a> {
    job_id: &'a str,
    documents: ResultsWriter,
    failures: Failures,
}

impl Output<'_> {
    /// Returns `None` for a redirect, which is no result.
    fn write(&mut self, source: &str, item: Item) -> Result<Option<Written>> {
        Ok(match item.outcome {
            Outcome::Page(mut document) => {
                document.set_source(source, id_of(self.job_id, source));
                Some(Ok(self.documents.push(&document, item.location)?))
            }
            Outcome::Error(error) => {
                self.failures
                    .add(source.into(), error.clone(), Some(item.at));
                Some(Err(error))
            }
            Outcome::Redirect(_) => None,
        })
    }

    fn write_for_batch(&mut self, item: Item, batch: &mut BatchTracker<Written>) -> Result<()> {
        let (url, at, location) = (item.url.clone(), item.at.clone(), item.location);
        let (sources, written) = if let Outcome::Redirect(target) = item.outcome {
            let Some(known) = batch.redirect(&url, target) else {
                return Ok(());
            };
            known
        } else {
            let mut sources = batch.take_sources(&url).into_iter();
            let Some(written) = sources
                .next()
                .map(|first| self.write(&first, item))
                .transpose()?
                .flatten()
            else {
                return Ok(());
            };
            batch.set_result(&url, written.clone());
            (sources.collect(), written)
        };
        for source in sources {
            let outcome = match &written {
                Ok(number) => Outcome::Page(Box::new(self.documents.read_back(*number)?)),
                Err(error) => Outcome::Error(error.clone()),
            };
            self.write(
                &source,
                Item {
                    url: url.clone(),
                    at: at.clone(),
                    location,
                    outcome,
                },
            )?;
        }
        Ok(())
    }

    fn add_unfetched(&mut self, unfetched: Unfetched) {
        for (url, cause, detail) in unfetched.refusals {
            self.failures.add_refusal(url, cause, &detail);
        }
        for (host, cause) in unfetched.parked {
            self.failures
                .add(host, format!("the host was given up: {cause}"), None);
        }
    }
}

/// Returns a UUID that is the same each time for one name in one job.
pub fn id_of(job_id: &str, name: &str) -> String {
    let hash = digest(&SHA256, format!("{job_id} {name}").as_bytes());
    let bytes = hash.as_ref().first_chunk().copied().unwrap_or_default();
    uuid::Builder::from_random_bytes(bytes)
        .into_uuid()
        .to_string()
}
