//! `crawlhost scrape`: one page as Markdown or as records.

mod fetch;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use crawlhost::StopReason;
use crawlhost_engine::config::values::DurationArg;
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::export::{CheckTally, document_handlers, paragraphs, record_line};
use crawlhost_engine::process::{ParseResult, Parser, RenderMode};
use crawlhost_model::input::{self, looks_like_seed};
use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::response::Response;
use crawlhost_model::web::mime;
use crawlhost_plugin::{Output, PluginSet, Registry, Runtime, Wants};
use crawlhost_util::format::{printable, shell_word};

use super::error::CliError;

use super::scraping_args::ScrapingArgs;
use super::{output, saved_page, shells};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost scrape https://example.com/docs/intro > intro.md
  crawlhost scrape https://example.com/post --select article --drop .ad
  crawlhost scrape https://example.com/shop --extract rules.toml
  crawlhost scrape saved.html --url https://example.com/shop --extract rules.toml";

/// The shipped plugins that have nothing to say about a single page, and so need not be loaded.
const UNUSED_PLUGINS: [&str; 5] = ["filter", "priority", "site", "sitemap", "spam"];

#[derive(clap::Args)]
pub struct Args {
    /// The page to fetch, or a saved one
    #[arg(value_name = "URL|FILE")]
    page: String,
    #[command(flatten)]
    scraping: ScrapingArgs,
    /// Write the records that --plugins make, in place of Markdown
    #[arg(long)]
    records: bool,
    /// The address of a saved page, for its links and for a rule's url
    #[arg(long)]
    url: Option<String>,
    /// Run the page's JavaScript in Chromium [default: off]
    #[arg(long, value_name = "WHEN")]
    render: Option<RenderMode>,
    /// Render the page, and keep it in the browser until this matches
    #[arg(long, value_name = "CSS")]
    wait_for: Option<String>,
    /// Let the page POST to URLs that match this regular expression, since you know that they only read
    #[arg(long, value_name = "RE")]
    allow_post: Vec<String>,
    /// Send 'Name: value' to the page's host
    #[arg(long, value_name = "HEADER")]
    header: Vec<String>,
    /// Send the cookies in this file, as a browser or Playwright saves them
    #[arg(long, value_name = "FILE")]
    cookies: Option<PathBuf>,
    /// Its first word picks the group in robots.txt [default: crawlhost/VERSION]
    #[arg(long, value_name = "TEXT")]
    user_agent: Option<String>,
    /// Send everything through this proxy, or with '' through none [default: as the environment says]
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Also trust the certificate authorities in this file
    #[arg(long, value_name = "PEM")]
    ca_file: Option<PathBuf>,
    /// For a whole request, body included [default: 30]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<DurationArg>,
    /// Follow a redirect to another private or loopback address
    #[arg(long)]
    allow_private: bool,
    /// Also read the page with this plugin
    #[arg(long, value_name = "FILE")]
    plugins: Vec<PathBuf>,
    /// Give a plugin a setting
    #[arg(long, value_name = "PLUGIN.KEY=VALUE")]
    set: Vec<String>,
}

impl Args {
    fn reading_options(&self) -> Result<Options> {
        Ok(Options {
            plugins: self.plugins.clone(),
            set: self.set.clone(),
            user_agent: self.user_agent.clone(),
            disable: UNUSED_PLUGINS.map(String::from).into(),
            ..self.scraping.options()?
        })
    }

    fn fetching_options(&self) -> Options {
        Options {
            render: self.render,
            wait_for: self.wait_for.clone(),
            allow_post: self.allow_post.clone(),
            header: self.header.clone(),
            cookies: self.cookies.clone(),
            user_agent: self.user_agent.clone(),
            proxy: self.proxy.clone(),
            ca_file: self.ca_file.clone(),
            timeout: self.timeout,
            allow_private: Some(self.allow_private),
            // The fetch needs only `html`, for a page that redirects by a refresh or a script.
            disable: UNUSED_PLUGINS
                .into_iter()
                .chain(["feed", "text"])
                .map(String::from)
                .collect(),
            ..Options::default()
        }
    }
}

enum Source {
    Saved(Box<(Link, Response)>),
    Remote(String),
}

pub fn run(args: Args) -> Result<StopReason, CliError> {
    let source = open(&args).map_err(CliError::Usage)?;
    let mut options = args.reading_options().map_err(CliError::Usage)?;
    // This comes first, so that a bad selector costs no request.
    let mut plugins = load_plugins(&options).map_err(CliError::Usage)?;
    let is_saved = matches!(source, Source::Saved(_));
    let (link, mut response) = match source {
        Source::Saved(page) => *page,
        Source::Remote(url) => match fetch::fetch(&url, args.fetching_options())? {
            Some(page) => page,
            None => return Ok(StopReason::Interrupted),
        },
    };
    // A file's own name tells its type, whatever `--url` is.
    let mut named = link.clone();
    if is_saved {
        named.url = saved_page::default_url(Path::new(&args.page))?;
    }
    let declared = mime::content_type(&response.headers).mime;
    let handlers = document_handlers(&named.url, declared.as_deref());
    if !handlers.is_empty() {
        options
            .types
            .extend(handlers.iter().map(|name| name.to_string()));
        plugins = load_plugins(&options)?;
    }
    saved_page::set_type_from_extension(&mut response, &named, plugins.plugins().map(Arc::as_ref));

    let mut parser = Parser::new(ResolvedConfig::new(options)?.content);
    parser.invoker.set_plugins(plugins);
    let wants = Wants {
        records: args.records || args.scraping.has_rules(),
        ..Wants::CONTENT
    };
    if let Some(rendering) = &response.rendering {
        for warning in &rendering.warnings {
            tracing::warn!("{}", printable(warning));
        }
    }
    let parsed = parser.parse(&link, &response, wants);
    if parser.needs_browser(&link, &response, &parsed) {
        let url = if is_saved {
            "URL".into()
        } else {
            shell_word(&args.page)
        };
        tracing::warn!(
            "the page is {}; to render: crawlhost scrape --render always {url}",
            shells::WHAT
        );
    }
    print(&parsed).with_context(|| format!("cannot scrape {}", args.page))?;
    Ok(StopReason::Finished)
}

fn open(args: &Args) -> Result<Source> {
    let parse_url =
        |text| input::seed(text).map_err(|problem| anyhow!("cannot use that URL: {problem}"));
    let page = &args.page;
    let path = Path::new(page);
    if page.contains("://") || !path.exists() {
        // The name of a file that is missing must not be looked up as a host.
        let is_page_name = !page.contains('/')
            && [".html", ".htm", ".pdf"]
                .iter()
                .any(|it| page.ends_with(it));
        ensure!(
            page.contains("://")
                || (looks_like_seed(page) && !is_page_name && !page.starts_with(['.', '/'])),
            "there is no file '{page}'; give one, or a URL that starts with http:// or https://"
        );
        ensure!(
            args.url.is_none(),
            "--url is the address of a saved page; leave it out"
        );
        return Ok(Source::Remote(parse_url(page)?));
    }
    let url = match &args.url {
        Some(url) => parse_url(url)?,
        None => saved_page::default_url(path)?,
    };
    let response = saved_page::read_as_response(path, ResolvedConfig::default().content.max_size)
        .with_context(|| format!("cannot read {page}"))?;
    Ok(Source::Saved(Box::new((
        Link::new(url, LinkKind::Seed),
        response,
    ))))
}

fn load_plugins(options: &Options) -> Result<Arc<PluginSet>> {
    let settings = ResolvedConfig::new(options.clone())?;
    let runtime = Runtime::new(settings.plugin_limits, false)?;
    let empty_dir = tempfile::tempdir()?;
    Ok(Registry::load(runtime, settings.handler_selection()?, empty_dir.path())?.plugin_set())
}

fn print(parsed: &ParseResult) -> Result<()> {
    let ParseResult { page, handled, .. } = parsed;
    ensure!(!page.body.is_empty(), "it is empty");
    if handled.handler.is_none() && handled.error.is_none() {
        let mime = Some(page.mime.as_str()).filter(|it| !it.is_empty());
        bail!(
            "no plugin reads its type, which is {}; give one that does with --plugins",
            mime.unwrap_or("unknown")
        );
    }
    let found = &handled.output;
    let text = if found.wants.records {
        let records = found.records.as_slice().iter();
        records
            .map(|record| record_line(record, &page.url))
            .collect()
    } else {
        markdown(found)
    };
    output::bytes(text.as_bytes())?;

    let mut checks = CheckTally::default();
    checks.add(&page.url, &found.checks);
    checks.warn();
    if let Some(problem) = parsed.incomplete.as_ref().or(handled.error.as_ref()) {
        bail!("{problem}");
    }
    match text.is_empty() {
        true if found.wants.records => bail!("it gave no record; check the rules against its HTML"),
        true => bail!(
            "it has no text; check any --select and --drop, or if a script writes the text, give --render always"
        ),
        false => Ok(()),
    }
}

fn markdown(found: &Output) -> String {
    let markdown = found.markdown.clone();
    let markdown = markdown.unwrap_or_else(|| paragraphs(found.content_or_words()));
    let is_terminal = std::io::stdout().is_terminal();
    let format = |line: &str| match is_terminal {
        true => printable(&line.replace('\t', "    ")) + "\n",
        false => format!("{line}\n"),
    };
    markdown.trim_end().lines().map(format).collect()
}
