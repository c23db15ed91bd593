//! Turns a crawl into other formats. It reads only the archive and the journal, so it works while the crawl runs.

mod amendments;
mod cdxj;
mod corpus;
mod csv;
mod draft;
mod duplicates;
mod links;
mod markdown;
mod meter;
mod pipeline;
mod row;
mod selection;
mod sink;
mod sorter;
mod surt;
mod terms;
mod wacz;

use std::io::Write;
use std::sync::Arc;

pub use amendments::Amendments;
use anyhow::Result;
pub use corpus::Edit;
use duplicates::Originals;
pub use meter::Meter;
use row::Row;
pub use selection::{Selection, Skip};
pub use sink::{Sink, names_a_folder};
use terms::SiteTerms;

use crate::folder::Folder;
use crate::plugin::Lineup;
use crate::process::Appetite;

/// What an export reads, and with which plugins. Each format returns how many things it wrote.
pub struct Export {
    folder: Folder,
    appetite: Appetite,
    lineup: Arc<Lineup>,
    selection: Selection,
    quiet: bool,
    terms: SiteTerms,
    originals: Originals,
}

impl Export {
    pub fn new(
        folder: Folder,
        appetite: Appetite,
        lineup: Arc<Lineup>,
        selection: Selection,
        quiet: bool,
    ) -> Result<Self> {
        let terms = SiteTerms::read(&folder.journal(), selection.since)?;
        Ok(Self { folder, appetite, lineup, selection, quiet, terms, originals: Originals::default() })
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
        self.rows(|row| csv::row(&row).map(Some), |line| Ok(out.write_all(&line)?))
    }
}
