//! Decides whether the `FILE|URL` argument is a page to read, or URLs to judge.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_model::input;
use crawlhost_model::input::List;
use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::response::{Response, Truncation};
use crawlhost_plugin::{Plugin, Role};
use url::Url;

use super::context::TestContext;

/// What a plugin is tested on.
pub enum TestInput {
    /// A page that has been read from a file.
    File(Link, Response),
    /// A page that is yet to be fetched.
    Remote(Link),
    Urls(Vec<Link>),
}

impl TestInput {
    /// Interprets the argument according to the plugin's roles.
    pub fn open(argument: &str, plugin: &Plugin, context: &TestContext) -> Result<Self> {
        let is_page_role =
            |role: &Role| matches!(role, Role::Handler | Role::Analyser | Role::Classifier);
        let reads_pages = plugin.roles.iter().any(is_page_role);
        let judges_urls = !plugin.roles.iter().all(is_page_role);

        // A scheme is required, so that a mistyped file name is never looked up as a host.
        if argument.contains("://") {
            let url = input::seed(argument)
                .map_err(|problem| anyhow!("cannot use that URL: {problem}"))?;
            let link = new_link(url, context);
            if reads_pages {
                return Ok(Self::Remote(link));
            }
            return Ok(Self::Urls(vec![link]));
        }

        let path = Path::new(argument);
        ensure!(
            path.exists(),
            "there is no file '{argument}'; give one, or a URL that starts with http:// or https://"
        );
        if reads_pages {
            let response = read_as_response(path, context.crawl_settings()?.content.max_size)
                .with_context(|| format!("cannot read {}", path.display()))?;
            let use_as_list = judges_urls && context.mime.is_none() && is_url_list(&response.body);
            if !use_as_list {
                let url = match &context.url {
                    Some(url) => url.clone(),
                    None => default_url(path)?,
                };
                return Ok(Self::File(new_link(url, context), response));
            }
        }

        let mut list = List::open(path, input::seed)?;
        let mut links = Vec::new();
        while let Some(url) = list.next_entry()? {
            links.push(new_link(url, context));
        }
        ensure!(
            !links.is_empty(),
            "{argument} holds no URL, and {} judges only URLs; put one on each line",
            plugin.name()
        );
        Ok(Self::Urls(links))
    }
}

fn new_link(url: String, context: &TestContext) -> Link {
    let mut link = Link::new(url, LinkKind::Page);
    link.text = context.text.clone();
    link.provenance.depth = context.depth;
    link
}

/// Reads a file as the body of a response that has no headers.
fn read_as_response(path: &Path, max_size: usize) -> Result<Response> {
    let mut body = Vec::new();
    File::open(path)?
        .take((max_size as u64).saturating_add(1))
        .read_to_end(&mut body)?;
    ensure!(
        !body.is_empty(),
        "it is empty, and a crawl gives an empty body to no plugin"
    );
    let mut truncation = None;
    if body.len() > max_size {
        body.truncate(max_size);
        truncation = Some(Truncation::TooLong);
    }
    Ok(Response {
        status: 200,
        body: body.into(),
        truncation,
        ..Response::default()
    })
}

/// Whether a file has at least one URL, and nothing else but comments and blank lines.
fn is_url_list(body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut entries = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .peekable();
    entries.peek().is_some()
        && entries.all(|line| line.starts_with("http://") || line.starts_with("https://"))
}

/// Makes up a URL for a file. Plugins are promised a web address, and relative links need one.
fn default_url(path: &Path) -> Result<String> {
    let mut url = Url::parse("https://example.test/")?;
    url.set_path(&path.file_name().unwrap_or_default().to_string_lossy());
    Ok(url.into())
}
