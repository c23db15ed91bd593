//! Turns a crawl into other formats. It reads only the archive and the journal, so it works while the crawl runs.

mod cdxj;
mod corpus;
mod corrections;
mod csv;
mod draft;
mod duplicates;
mod links;
mod markdown;
mod pipeline;
mod row;
mod scan;
mod selection;
mod sink;
mod sorter;
mod surt;
mod terms;
mod wacz;

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
pub use corpus::Edit;
pub use corrections::Corrections;
use crawlhost_plugin::PluginSet;
use duplicates::Originals;
use row::Row;
pub use scan::ArchiveScan;
pub use selection::{RowFilter, Skip};
pub use sink::{Sink, names_a_folder};
use terms::SiteTerms;

use crate::crawl_dir::CrawlDir;
use crate::process::ContentConfig;

/// What an export reads, and with which plugins. Each format returns how many things it wrote.
pub struct Export {
    folder: CrawlDir,
    appetite: ContentConfig,
    lineup: Arc<PluginSet>,
    selection: RowFilter,
    quiet: bool,
    terms: SiteTerms,
    originals: Originals,
}

impl Export {
    pub fn new(
        folder: CrawlDir,
        appetite: ContentConfig,
        lineup: Arc<PluginSet>,
        selection: RowFilter,
        quiet: bool,
    ) -> Result<Self> {
        let terms = SiteTerms::read(&folder.journal(), selection.since)?;
        Ok(Self {
            folder,
            appetite,
            lineup,
            selection,
            quiet,
            terms,
            originals: Originals::default(),
        })
    }

    pub fn jsonl(&self, out: &mut Sink) -> Result<u64> {
        let line = |row: Row| {
            let mut line = serde_json::to_vec(&row)?;
            line.push(b'\n');
            Ok(Some(line))
        };
        self.rows(line, |line| Ok(out.write_all(&line)?))
    }

    pub fn csv(&self, out: &mut Sink) -> Result<u64> {
        out.write_all(&csv::line(csv::COLUMNS))?;
        self.rows(
            |row| csv::row(&row).map(Some),
            |line| Ok(out.write_all(&line)?),
        )
    }
}
