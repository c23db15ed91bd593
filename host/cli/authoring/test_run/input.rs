//! Decides whether the `FILE|URL` argument is a page to read, or URLs to judge.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_model::input;
use crawlhost_model::input::List;
use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::response::Response;
use crawlhost_plugin::{Plugin, Role};

use super::context::TestContext;
use crate::cli::saved_page::{default_url, read_as_response};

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
