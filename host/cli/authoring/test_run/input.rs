//! Decides what the word after the plugin means: a page to read, or URLs to judge.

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

use super::TestContext;

pub enum TestInput {
    File(Link, Response),
    /// A page that is yet to be fetched.
    Remote(Link),
    Urls(Vec<Link>),
}

impl TestInput {
    pub fn open(word: &str, plugin: &Plugin, given: &TestContext) -> Result<Self> {
        let reads = |role: &Role| matches!(role, Role::Handler | Role::Analyser);
        let (reads_pages, judges_urls) = (
            plugin.roles.iter().any(reads),
            !plugin.roles.iter().all(reads),
        );
        let link = |url| {
            let mut link = Link::new(url, LinkKind::Page);
            (link.text, link.provenance.depth) = (given.text.clone(), given.depth);
            link
        };
        // A scheme is required, so that a mistyped file name is never looked up as a host.
        if word.contains("://") {
            let link = link(
                input::seed(word).map_err(|problem| anyhow!("cannot use that URL: {problem}"))?,
            );
            return Ok(if reads_pages {
                Self::Remote(link)
            } else {
                Self::Urls(vec![link])
            });
        }
        let path = Path::new(word);
        ensure!(
            path.exists(),
            "there is no file '{word}'; give one, or a URL that starts with http:// or https://"
        );
        if reads_pages {
            let response = read(path, given.options().appetite().max_size)
                .with_context(|| format!("cannot read {}", path.display()))?;
            if !(judges_urls && given.mime.is_none() && is_list(&response.body)) {
                return Ok(Self::File(
                    link(given.url.clone().map_or_else(|| address_of(path), Ok)?),
                    response,
                ));
            }
        }
        let mut list = List::open(path, input::seed)?;
        let urls: Vec<_> = std::iter::from_fn(|| list.next().transpose()).collect::<Result<_>>()?;
        ensure!(
            !urls.is_empty(),
            "{word} holds no URL, and {} judges only URLs; put one on each line",
            plugin.name()
        );
        Ok(Self::Urls(urls.into_iter().map(link).collect()))
    }
}

fn read(path: &Path, limit: usize) -> Result<Response> {
    let mut body = Vec::new();
    File::open(path)?
        .take((limit as u64).saturating_add(1))
        .read_to_end(&mut body)?;
    ensure!(
        !body.is_empty(),
        "it is empty, and a crawl gives an empty body to no plugin"
    );
    let truncation = (body.len() > limit).then_some(Truncation::TooLong);
    body.truncate(limit);
    Ok(Response {
        status: 200,
        body: body.into(),
        truncation,
        ..Response::default()
    })
}

fn is_list(body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut entries = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .peekable();
    entries.peek().is_some()
        && entries.all(|line| line.starts_with("http://") || line.starts_with("https://"))
}

/// Plugins are promised a web address, and relative links need one.
fn address_of(path: &Path) -> Result<String> {
    let mut url = Url::parse("https://example.test/")?;
    url.set_path(&path.file_name().unwrap_or_default().to_string_lossy());
    Ok(url.into())
}
