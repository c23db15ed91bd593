//! `crawlhost get`.

use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow, bail};
use crawlhost_archive::{Archive, Capture, Scan, Scanned, is_pruned, read_as_stored, versions};
use crawlhost_cluster::ClusterUrlIndex;
use crawlhost_engine::config::values::TimeArg;
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::control::{Attempt, ControlRequest};
use crawlhost_engine::process::ContentConfig;
use crawlhost_model::link::{CaptureLocation, LinkKind, fetchable, normalise, route};
use crawlhost_model::web::{charset, coding, headers, mime};
use crawlhost_store::url_index::UrlIndex;
use crawlhost_util::format::count;
use serde_json::json;
use url::Url;

use super::client::CrawlClient;
use super::error::CliError;
use super::output;
use super::output::Table;
use super::target::{OpenCrawl, Target};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost get https://example.com/docs/page > page.html
  crawlhost get --list https://example.com/
  diff <(crawlhost get --back 1 https://example.com/) <(crawlhost get https://example.com/)";

const MAX_REDIRECTS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// In any spelling that has the same key. Stored redirects are followed
    #[arg(value_parser = crawlhost_model::input::known_url)]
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
    /// Give the page's screenshot, as a PNG
    #[arg(long, conflicts_with_all = ["list", "rendered", "json"])]
    screenshot: bool,
    /// Print JSON, with the status, the headers and the body as text
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), CliError> {
    let mut source = Source::open(&args.target).map_err(CliError::Usage)?;
    if args.list {
        return Ok(list_captures(&mut source, &args)?);
    }
    let capture = source.choose(&args)?;
    if args.screenshot {
        drop(source);
        return print_screenshot(&capture);
    }
    let body = Body::of(
        &capture,
        source.content.max_size_of(capture.link.kind),
        args.rendered,
    )?;
    // Printing may block on a slow pipe, so free the temporary copy of the state first.
    drop(source);
    Ok(print(&capture, &body, args.json)?)
}

fn print_screenshot(capture: &Capture) -> Result<(), CliError> {
    let rendering = capture.response.rendering.as_ref();
    let png = rendering.and_then(|rendering| rendering.screenshot.as_ref());
    let png = png.with_context(|| {
        format!(
            "{} has no screenshot; crawl with --screenshots --refresh",
            capture.link.url
        )
    })?;
    if std::io::stdout().is_terminal() {
        let error = anyhow!("a screenshot is not text; add > page.png");
        return Err(CliError::Usage(error));
    }
    Ok(output::bytes(png)?)
}

fn list_captures(source: &mut Source, args: &Args) -> Result<()> {
    let latest = source.locate(&args.url)?;
    let captures = versions(&source.archive, latest);
    let attempts: Vec<_> = captures
        .map(|capture| Attempt::of_capture(&capture))
        .collect();
    if args.json {
        return output::json(&attempts);
    }
    let mut table = Table::default();
    for (back, attempt) in attempts.iter().enumerate() {
        table.line(&format!("{back:>3}  {}  {}", attempt.at, attempt.outcome));
    }
    table.print()
}

/// A body without its content coding.
struct Body {
    bytes: Vec<u8>,
    charset: Option<String>,
}

impl Body {
    /// Takes the body or the rendered DOM, and warns of whatever is wrong with the response.
    fn of(capture: &Capture, limit: usize, wants_dom: bool) -> Result<Self> {
        let response = &capture.response;
        let decoded = coding::decode(&response.headers, response.body.clone(), limit);
        let body = match &response.rendering {
            _ if !wants_dom => Self {
                bytes: decoded.body.into(),
                charset: mime::content_type(&response.headers).charset,
            },
            Some(rendering) => Self {
                bytes: rendering.dom.to_vec(),
                charset: Some("utf-8".into()),
            },
            None => bail!(
                "{} was not rendered; crawl with --render always --refresh",
                capture.link.url
            ),
        };
        if !response.is_success() {
            tracing::warn!("this came with status {}", response.status);
        }
        if let Some(truncation) = response.truncation {
            tracing::warn!("{}", truncation.explain());
        }
        if let Some(problem) = decoded.problem {
            tracing::warn!("{problem}");
        }
        Ok(body)
    }

    fn text(&self) -> String {
        let (text, _) = charset::decode(&self.bytes, self.charset.as_deref(), None);
        text.into()
    }
}

fn print(capture: &Capture, body: &Body, as_json: bool) -> Result<()> {
    if as_json {
        let headers = capture.response.headers.iter();
        let headers: Vec<_> = headers
            .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
            .collect();
        output::json(&json!({
            "url": capture.link.url,
            "fetched_at": capture.date,
            "status": capture.response.status,
            "headers": headers,
            "body": body.text(),
        }))
    } else if std::io::stdout().is_terminal() {
        // A page must not be able to send the terminal control codes.
        let mut table = Table::default();
        for line in body.text().lines() {
            table.line(&line.replace('\t', "    "));
        }
        table.print()
    } else {
        output::bytes(&body.bytes)
    }
}

/// The means to find a URL in an archive.
enum Index {
    /// The state of a crawl in a folder, whether it is running or not.
    Crawl(CrawlClient),
    Store(UrlIndex),
    Cluster(Box<ClusterUrlIndex>),
    /// The whole archive has to be read.
    None,
}

struct Source {
    index: Index,
    archive: Archive,
    content: ContentConfig,
    _crawl: OpenCrawl,
}

impl Source {
    fn open(target: &Target) -> Result<Self> {
        let (crawl, index) = match target.sole_store()? {
            Some(store) => {
                let index = if store.is_cluster()? {
                    let index = ClusterUrlIndex::open(&store.bucket)?;
                    index.map_or(Index::None, |index| Index::Cluster(Box::new(index)))
                } else {
                    Index::Store(UrlIndex::open(&store.bucket)?)
                };
                let crawl = OpenCrawl::empty_copy_of(store)?;
                crawl.dir.copy_from_store("settings.toml")?;
                (crawl, index)
            }
            None => {
                let client = CrawlClient::of_folder(target.dir()?)?;
                (target.open_for_reading()?, Index::Crawl(client))
            }
        };
        Ok(Self {
            index,
            archive: crawl.dir.archive(),
            content: ResolvedConfig::new(Options::load(&crawl.dir)?)?.content,
            _crawl: crawl,
        })
    }

    /// Finds the URL's latest capture.
    fn locate(&mut self, url: &str) -> Result<CaptureLocation> {
        let not_stored = format!("no page is stored for {url}");
        match &mut self.index {
            Index::Crawl(client) => {
                match client.ask::<Option<_>>(&ControlRequest::Locate(url.into())) {
                    Err(error) if !client.is_running() => {
                        tracing::warn!("{error:#}; the archive is searched instead");
                        self.index = Index::None;
                        self.locate(url)
                    }
                    location => location?.with_context(|| {
                        format!(
                            "{not_stored}; crawlhost why{} with that URL says why",
                            client.flag()
                        )
                    }),
                }
            }
            Index::Store(index) => {
                let found = index.find(&self.archive, url)?;
                self.unless_pruned(found)?.context(not_stored)
            }
            Index::Cluster(index) => {
                let found = index.find(url)?;
                self.unless_pruned(found)?.context(not_stored)
            }
            Index::None => self.search(url)?.context(not_stored),
        }
    }

    /// A store's index may not have heard of a prune.
    fn unless_pruned(&self, found: Option<CaptureLocation>) -> Result<Option<CaptureLocation>> {
        match found {
            Some(location) if is_pruned(&self.archive, location)? => Ok(None),
            other => Ok(other),
        }
    }

    /// Like [`Self::locate`], but reads the whole archive.
    fn search(&self, url: &str) -> Result<Option<CaptureLocation>> {
        let key = normalise::key(url);
        let mut scan = Scan::starting_at(&self.archive, CaptureLocation::default())?;
        let mut latest = None;
        while let Some(scanned) = scan.next_item()? {
            if let Scanned::Capture(capture) = scanned
                && capture.link.kind != LinkKind::Robots
                && !capture.annotations.is_superseded
                && normalise::key(&capture.link.url) == key
            {
                latest = latest.max(Some((capture.at(), capture.location)));
            }
        }
        Ok(latest.map(|(_, location)| location))
    }

    /// Reads the capture that was asked for, with its body. `--back` counts at the end of the
    /// redirects.
    fn choose(&mut self, args: &Args) -> Result<Capture> {
        let mut url = args.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let latest = self.locate(&url)?;
            // `versions` stops silently at a damaged capture. Reading it here reports the damage.
            read_as_stored(&self.archive, latest)?;
            let is_early_enough = |capture: &Capture| args.at.is_none_or(|at| capture.at() <= at.0);
            let mut captures = versions(&self.archive, latest)
                .filter(is_early_enough)
                .peekable();
            if let Some(target) = captures.peek().and_then(redirect_target) {
                tracing::info!("{url} redirects to {target}");
                url = target;
                continue;
            }
            let Some(mut capture) = captures.nth(args.back.unwrap_or(0)) else {
                let all = count(versions(&self.archive, latest).count() as u64, "capture");
                bail!("{url} has {all}, and none is that old; see --list");
            };
            capture.load_payload(&self.archive)?;
            return Ok(capture);
        }
        bail!("{url} redirects without end; --list shows where it leads")
    }
}

fn redirect_target(capture: &Capture) -> Option<String> {
    let location = headers::location(capture.response.location()?);
    let target = fetchable(Url::parse(&capture.link.url).ok()?.join(&location).ok()?)?;
    let route = route::of(&capture.link.url).filter(|_| !location.contains('#'));
    Some(target + route.unwrap_or_default())
}
