//! What each route answers. Those under `/dashboard` are the page's own, and change with it.

use anyhow::{Context, Result, ensure};
use crawlhost::{Failure, HostView, Report, StopReason, UrlReport};
use crawlhost_core::HostReport;
use crawlhost_engine::control::{ControlRequest, HostList};
use crawlhost_model::input::{self, HostSearch, unicode_name};
use http::{Response, StatusCode, Uri};
use serde_json::{Value, json};

use super::reader::{Question, Reader};
use super::source::Source;
use super::{metrics, reply};
use crate::cli::answers::crawl::Headline;
use crate::cli::answers::{self, Subject};

/// A crawl reads its own pages for the dashboard only up to this size, since learning the sites
/// takes processor time from it.
const MAX_ARCHIVE_BYTES_IN_A_CRAWL: u64 = 1 << 30;

pub struct Routes {
    source: Source,
    reader: Reader,
    port: u16,
}

fn parameter(uri: &Uri, name: &str) -> String {
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let value = query.find(|(own, _)| own == name);
    value
        .map(|(_, text)| text.trim().to_owned())
        .unwrap_or_default()
}

impl Routes {
    pub fn new(source: Source, port: u16) -> Result<Self> {
        Ok(Self {
            reader: Reader::start(source.dir.clone())?,
            source,
            port,
        })
    }

    pub fn answer(&self, uri: &Uri) -> Result<Response<String>> {
        let text = parameter(uri, "q");
        let json = match uri.path() {
            "/health" => json!({ "state": self.source.report()?.state }),
            "/metrics" => {
                let metrics = metrics::render(&self.source.report()?);
                return Ok(reply::reply(StatusCode::OK, metrics::TYPE, metrics));
            }
            "/dashboard/status" => self.status()?,
            "/dashboard/failures" => self.failures()?,
            "/dashboard/hosts" => {
                let only_in_trouble = parameter(uri, "trouble") == "true";
                self.hosts(
                    HostSearch::new(&text),
                    only_in_trouble,
                    &self.source.subject(),
                )?
            }
            "/dashboard/host" => self.host(text)?,
            "/dashboard/cluster" => {
                let report = self.source.ask_whole_crawl(ControlRequest::Status)?;
                json!(answers::crawl::cluster_table(
                    &report,
                    &self.source.subject()
                ))
            }
            "/dashboard/why" => match input::known_url(&text) {
                Ok(url) => self.why(url)?,
                Err(problem) => return Ok(reply::text(StatusCode::BAD_REQUEST, &problem)),
            },
            "/dashboard/pages" => self.read(Question::Search(text))?,
            "/dashboard/page" => self.read(Question::Page(text))?,
            "/dashboard/sites" => self.read(Question::Sites(text))?,
            _ => {
                let help = "There are /, /metrics and /health.";
                return Ok(reply::text(StatusCode::NOT_FOUND, help));
            }
        };
        Ok(reply::json(&json))
    }

    /// All that a page needs to show once the crawl's process has gone.
    pub fn final_state(&self, reason: StopReason) -> Result<Value> {
        let subject = Subject {
            is_running: false,
            ..self.source.subject()
        };
        let reopen = format!("crawlhost dashboard{} --listen {}", subject.flag, self.port);
        let mut status = self.status()?;
        if self.source.is_node() && reason == StopReason::Finished {
            status["headline"] = json!(Headline {
                state: "Finished",
                sentence: "The whole cluster has finished. For its totals:".into(),
                command: Some(format!("crawlhost status{}", subject.flag)),
            });
        }
        Ok(json!({
            "status": status,
            "failures": self.failures()?,
            "hosts": self.hosts(HostSearch::default(), false, &subject)?,
            "reopen": (!self.source.is_node()).then_some(reopen),
        }))
    }

    pub fn close(&self) {
        self.source.close();
        self.reader.close();
    }

    fn status(&self) -> Result<Value> {
        let report = self.source.report()?;
        let subject = self.source.subject();
        // A stopped crawl has no charts, and its state need not be opened to learn that.
        let activity: Value = match subject.is_running {
            true => self.source.ask(ControlRequest::Charts)?,
            false => Value::Null,
        };
        Ok(json!({
            "headline": self.headline(&report, &subject),
            "bottleneck": answers::crawl::bottleneck(&report),
            "failure_count": answers::crawl::failure_count(&report),
            "unrendered": answers::crawl::unrendered(&report, &subject),
            "is_node": self.source.is_node(),
            "report": report,
            "activity": activity,
        }))
    }

    fn headline(&self, report: &Report, subject: &Subject) -> Headline {
        if self.source.is_node() && !report.is_running() {
            // A node with nothing queued cannot tell whether the others have.
            return Headline {
                state: "Left",
                sentence: "This node's run has ended. For the whole crawl:".into(),
                command: Some(format!("crawlhost status{}", subject.flag)),
            };
        }
        answers::crawl::headline(report, subject)
    }

    fn failures(&self) -> Result<Value> {
        let failures: Vec<Failure> = self.source.ask(ControlRequest::Failures)?;
        let list_all = answers::crawl::list_all_failures(&self.source.subject());
        Ok(json!({ "failures": failures, "list_all": list_all }))
    }

    fn hosts(&self, search: HostSearch, only_in_trouble: bool, subject: &Subject) -> Result<Value> {
        let request = ControlRequest::SearchHosts {
            search,
            only_in_trouble,
        };
        let list: HostList = self.source.ask(request)?;
        let row = |host: &HostView| {
            json!({
                "name": host.host,
                "unicode_name": unicode_name(&host.host),
                "fetched": host.fetched,
                "went_wrong": host.went_wrong,
                "queued": host.queued,
                "wait": answers::host::describe_wait(host, subject.is_running),
                "trouble": answers::host::describe_trouble(host),
            })
        };
        let hosts: Vec<_> = list.hosts.iter().map(row).collect();
        Ok(json!({ "hosts": hosts, "may_have_more": list.may_have_more }))
    }

    fn host(&self, name: String) -> Result<Value> {
        let request = ControlRequest::Host(name.clone());
        let report: Option<HostReport> = self.source.ask_whole_crawl(request)?;
        let subject = self.source.subject();
        let report = report.with_context(|| answers::host::unknown(&name, &subject))?;
        Ok(json!(answers::host::table(report, &subject)))
    }

    fn why(&self, url: String) -> Result<Value> {
        let flag = self.source.subject().flag;
        let report: UrlReport = self
            .source
            .ask_whole_crawl(ControlRequest::Why { url, flag })?;
        let has_capture = report
            .attempts
            .iter()
            .any(|attempt| attempt.status.is_some());
        Ok(json!({
            "page": has_capture.then_some(report.url.clone()),
            "table": answers::url::table(report, &self.source.subject()),
        }))
    }

    fn read(&self, question: Question) -> Result<Value> {
        let flag = self.source.subject().flag;
        ensure!(
            !self.source.is_node(),
            "a node has only a part of the pages. To read them all: crawlhost export{flag} --out pages/"
        );
        ensure!(
            !self.source.is_in_this_process()
                || self.source.report()?.archive_bytes <= MAX_ARCHIVE_BYTES_IN_A_CRAWL,
            "reading an archive of over 1 GiB here would slow the crawl. To read it apart: crawlhost dashboard{flag}"
        );
        self.reader.ask(question)
    }
}
