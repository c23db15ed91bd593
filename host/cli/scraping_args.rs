//! The flags that say what to take from a page, as `export` and `scrape` have them.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{OsStringValueParser, TypedValueParser};
use crawlhost_engine::config::Options;

#[derive(clap::Args)]
pub struct ScrapingArgs {
    /// Make records by the CSS selectors in this TOML file, and write those in place of pages
    #[arg(long, value_name = "FILE", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    extract: Option<PathBuf>,
    /// Take what this matches as a page's main content
    #[arg(long, value_name = "CSS")]
    select: Vec<String>,
    /// Leave what this matches out of the main content
    #[arg(long, value_name = "CSS")]
    drop: Vec<String>,
}

impl ScrapingArgs {
    pub fn has_rules(&self) -> bool {
        self.extract
            .as_ref()
            .is_some_and(|path| !path.as_os_str().is_empty())
    }

    /// Returns these flags as a layer of settings.
    pub fn options(&self) -> Result<Options> {
        Options {
            extract: self.extract.clone(),
            select: self.select.clone(),
            drop: self.drop.clone(),
            ..Options::default()
        }
        .with_rules_read()
    }
}
