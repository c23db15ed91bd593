//! `crawlhost get`.

use std::io::IsTerminal;

use anyhow::{Context, Result, bail};
use crawlhost_archive::{Archive, Capture, Scan, Scanned};
use crawlhost_engine::config::Options;
use crawlhost_engine::config::values::TimeArg;
use crawlhost_engine::control::{Attempt, ControlRequest};
use crawlhost_model::link::{CaptureLocation, LinkKind, normalise};
use crawlhost_model::response::Truncation;
use crawlhost_model::web::{charset, coding, headers, mime};
use crawlhost_util::clock::Time;
use crawlhost_util::format::count;
use serde_json::json;
use url::Url;

use super::client::CrawlClient;
use super::output::Table;
use super::target::OpenCrawl;
use super::{CliError, Target, output};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost get https://example.com/docs/page > page.html
  crawlhost get --list https://example.com/
  diff <(crawlhost get --back 1 https://example.com/) <(crawlhost get https://example.com/)";

const MAX_REDIRECTS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// In any spelling that has the same key. Stored redirects are followed
    #[arg(value_parser = crawlhost_model::input::seed)]
    url: String,
    #[command(flatten)]
    target: Target,
    /// The capture that lies this many before the latest [default: 0]
    #[arg(long, value_name = "N")]
    back: Option<usize>,
    /// The latest capture by then: 2030-01-31, 2030-01-31T12:00Z, or an age such as 7d
    #[arg(long, value_name = "TIME")]
    at: Option<TimeArg>,
    /// List the captures, the latest first
    #[arg(long, conflicts_with_all = ["back", "at"])]
    list: bool,
    /// Give the DOM that the browser built, in place of what the server sent
    #[arg(long, conflicts_with = "list")]
    rendered: bool,
    /// Print JSON, with the status, the headers and the body as text
    #[arg(long)]
    json: bool,
}

pub fn run(
    Args {
        url,
        target,
        back,
        at,
        list,
        rendered,
        json,
    }: Args,
) -> Result<(), CliError> {
    let mut source = Source::open(&target)?;
    let archive = source.archive.clone();
    if list {
        let versions = crawlhost_archive::versions(&archive, source.locate(&url)?);
        let (attempts, mut sheet): (Vec<_>, _) = (
            versions.map(|it| Attempt::of(&it)).collect(),
            Table::default(),
        );
        attempts
            .iter()
            .enumerate()
            .for_each(|(back, it)| sheet.line(&format!("{back:>3}  {}  {}", it.at, it.outcome)));
        return Ok(if json {
            output::json(&attempts)
        } else {
            sheet.print()
        }?);
    }
    let Capture {
        link,
        date,
        response,
        ..
    } = choose(&mut source, url, back.unwrap_or(0), at.map(|at| at.0))?;
    let limit = source.options.appetite().max_size_of(link.kind);
    let mut decoded = coding::decode(&response.headers, response.body.clone(), limit);
    let mut label = mime::content_type(&response.headers).charset;
    if rendered {
        let lacking = || {
            format!(
                "{} was not rendered; crawl with --render always --refresh",
                link.url
            )
        };
        (decoded.body, label) = (
            response
                .rendering
                .as_ref()
                .with_context(lacking)?
                .dom
                .clone(),
            Some("utf-8".into()),
        );
    }
    let status =
        (!response.is_success()).then(|| format!("this came with status {}", response.status));
    for problem in [
        status,
        response.truncation.map(Truncation::explain).map(String::from),
        decoded.problem,
    ]
    .into_iter()
    .flatten()
    {
        tracing::warn!("{problem}");
    }
    // Printing may wait on a reader, and the copy of the state need not.
    drop(source);
    let text = || charset::decode(&decoded.body, label.as_deref(), None).0;
    if json {
        let headers = response
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
        let (headers, status) = (headers.collect::<Vec<_>>(), response.status);
        output::json(
            &json!({ "url": link.url, "fetched_at": date, "status": status, "headers": headers, "body": text() }),
        )?;
    } else if std::io::stdout().is_terminal() {
        let mut sheet = Table::default();
        text()
            .lines()
            .for_each(|line| sheet.line(&line.replace('\t', "    ")));
        sheet.print()?;
    } else {
        output::bytes(&decoded.body)?;
    }
    Ok(())
}

struct Source {
    /// `None` for a store, which has no index.
    session: Option<CrawlClient>,
    archive: Archive,
    options: Options,
    _copy: Option<OpenCrawl>,
}

impl Source {
    fn open(target: &Target) -> Result<Self, CliError> {
        let session = (!target.is_only_a_store())
            .then(|| target.session())
            .transpose()?;
        if let Some(session) =
            session.filter(|session| session.is_running() || !session.is_cluster())
        {
            let (archive, options) = session.archive().map_err(CliError::Usage)?;
            return Ok(Self {
                session: Some(session),
                archive,
                options,
                _copy: None,
            });
        }
        let copy = target.readable().map_err(CliError::Usage)?;
        Ok(Self {
            session: None,
            archive: copy.folder.archive(),
            options: copy.folder.remembered()?,
            _copy: Some(copy),
        })
    }

    fn locate(&mut self, url: &str) -> Result<CaptureLocation> {
        let Some(session) = &mut self.session else {
            return self.search(url);
        };
        let place: Option<CaptureLocation> = match session.ask(ControlRequest::Locate(url.into())) {
            Err(error) if !session.is_running() && !session.is_cluster() => {
                tracing::warn!("{error:#}; the archive is searched instead");
                self.session = None;
                return self.search(url);
            }
            answer => answer?,
        };
        place.with_context(|| {
            format!(
                "no page is stored for {url}; crawlhost why{} with that URL says why",
                session.flag()
            )
        })
    }

    /// It reads the whole archive.
    fn search(&self, url: &str) -> Result<CaptureLocation> {
        let (mut scan, key, mut latest) = (
            Scan::from(&self.archive, CaptureLocation::default())?,
            normalise::key(url),
            None,
        );
        while let Some(scanned) = scan.next()? {
            if let Scanned::Capture(capture) = scanned
                && capture.link.kind != LinkKind::Robots
                && normalise::key(&capture.link.url) == key
            {
                latest = latest.max(Some((capture.at(), capture.place)));
            }
        }
        latest
            .map(|(_, place)| place)
            .with_context(|| format!("no page is stored for {url}"))
    }
}

/// With its body. `back` counts at the end of the redirects.
fn choose(source: &mut Source, mut url: String, back: usize, at: Option<Time>) -> Result<Capture> {
    let archive = source.archive.clone();
    for _ in 0..=MAX_REDIRECTS {
        let place = source.locate(&url)?;
        // Unlike a walk through the versions, this names any damage.
        crawlhost_archive::read_as_stored(&archive, place)?;
        let mut versions = crawlhost_archive::versions(&archive, place)
            .filter(|it| at.is_none_or(|at| it.at() <= at))
            .peekable();
        let target = versions.peek().and_then(|capture| {
            let location = headers::location(capture.response.location()?);
            crawlhost_model::link::fetchable(
                Url::parse(&capture.link.url).ok()?.join(&location).ok()?,
            )
        });
        if let Some(target) = target {
            tracing::info!("{url} redirects to {target}");
            url = target;
            continue;
        }
        let Some(mut capture) = versions.nth(back) else {
            let captures = count(
                crawlhost_archive::versions(&archive, place).count() as u64,
                "capture",
            );
            bail!("{url} has {captures}, and none is that old; see --list");
        };
        return capture.load_payload(&archive).map(|()| capture);
    }
    bail!("{url} redirects without end")
}
