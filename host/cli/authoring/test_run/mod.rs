//! Runs one plugin, in each of its roles, on a file or a URL.

mod context;
mod download;
mod input;
mod output;
mod pages;
mod runner;
mod urls;

use std::path::Path;

use anyhow::Result;
pub use context::TestContext;
use crawlhost_plugin::Plugin;
use input::TestInput;
pub use runner::TestRun;

use super::error::UsageError;
use super::load::load;

impl TestRun {
    /// Runs `crawlhost plugin test`. `source` names the plugin, and `input` is a file or a URL.
    pub fn run(source: &Path, input: &str, context: TestContext) -> Result<()> {
        let plugin = load_configured(source, &context).map_err(UsageError)?;
        let input = TestInput::open(input, &plugin, &context).map_err(UsageError)?;
        let mut run = Self::start(plugin, context)?;
        let links = match input {
            TestInput::Urls(links) => links,
            TestInput::File(link, response) => {
                run.test_page(&run.context.with_data(link)?, response)?
            }
            TestInput::Remote(link) => {
                let (final_link, response) =
                    download::download(link.clone(), &run.context.crawl_settings()?)?;
                let mut links = vec![link];
                links.extend(run.test_page(&run.context.with_data(final_link)?, response)?);
                links
            }
        };
        run.test_urls(&links)
    }
}

fn load_configured(source: &Path, context: &TestContext) -> Result<Plugin> {
    let (mut plugin, _) = load(source, context.crawl_settings()?.plugin_limits)?;
    plugin.configure(&context.settings(plugin.name())?)?;
    Ok(plugin)
}
