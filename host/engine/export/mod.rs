//! Exports a crawl to other formats.
//!
//! An export reads only the archive and the journal, so it works while the crawl runs.

mod cdxj;
mod checks;
mod commonmark;
mod context;
mod corrections;
mod csv;
mod duplicates;
mod escape;
mod filter;
mod folder;
mod follow;
mod handlers;
mod in_order;
mod language;
mod links;
mod llms;
mod markdown;
mod on_request;
mod outline;
#[cfg(feature = "parquet")]
mod parquet_file;
mod pipeline;
mod post_query;
mod preview;
mod records;
mod row;
mod scan;
mod screenshots;
mod shells;
mod sink;
mod site;
mod sorter;
mod surt;
mod temp_output;
mod terms;
mod url_patterns;
mod wacz;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_plugin::PluginSet;
use crawlhost_util::sync::lock;

pub use self::checks::CheckTally;
use self::context::ExportContext;
pub use self::corrections::Corrections;
pub use self::escape::paragraphs;
pub use self::filter::{RowFilter, Skip};
pub use self::folder::{Edit, EditCounts};
pub use self::follow::{Cursor, Stream, StreamFormat};
pub use self::handlers::{Versions, load_handlers};
pub use self::language::Language;
pub use self::markdown::document_body;
pub use self::on_request::{document_handlers, handlers_for_unread};
pub use self::preview::Preview;
pub use self::records::record_line;
pub use self::row::{ExportedCapture, Row};
pub use self::scan::{ArchiveScan, ProgressDisplay};
pub use self::shells::ShellTally;
pub use self::sink::{Sink, names_a_folder};
pub(crate) use self::sorter::Sorter;
use self::terms::SiteTerms;
pub use self::url_patterns::UrlPatterns;
use crate::crawl_dir::CrawlDir;
use crate::process::{ContentConfig, Parser};

/// An export of one crawl, with a method for each format.
pub struct Export {
    context: ExportContext,
}

impl Export {
    /// Prepares an export.
    pub fn new(
        dir: CrawlDir,
        config: ContentConfig,
        plugins: Arc<PluginSet>,
        filter: RowFilter,
        progress: Option<Arc<dyn ProgressDisplay>>,
    ) -> Result<Self> {
        let terms = SiteTerms::read(&dir.journal(), filter.since)?;
        let context = ExportContext {
            dir,
            config,
            plugins,
            filter,
            progress,
            terms,
            wants_records: false,
            checks: Mutex::default(),
            shells: Mutex::default(),
        };
        Ok(Self { context })
    }

    /// Writes one JSON object for each URL, and returns the number of rows.
    pub fn jsonl(&self, with_markdown: bool, out: &mut Sink) -> Result<u64> {
        let format = |row: Row| {
            let mut line = serde_json::to_vec(&row.with_markdown_if(with_markdown))?;
            line.push(b'\n');
            Ok(Some(line))
        };
        pipeline::write_wanted_rows(&self.context, format, |line| Ok(out.write_all(&line)?))
    }

    /// Passes each URL's latest result through `format` or, if no reply came, `format_failure`.
    /// `write` gets what they return in the order of the archive, and then the failures.
    pub fn pages<T: Send>(
        &self,
        format: impl Fn(ExportedCapture) -> Option<T> + Sync,
        format_failure: impl Fn(Row) -> T,
        write: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        pipeline::Rows::new(&self.context)?.write_parsed(
            pipeline::NEVER_FORCE,
            |parsed, _| Ok(format(parsed)),
            |row, _| Ok(Some(format_failure(row))),
            write,
        )
    }

    /// Writes a header and one line for each URL, and returns the number of rows.
    pub fn csv(&self, with_markdown: bool, out: &mut Sink) -> Result<u64> {
        out.write_all(&csv::line(csv::columns(with_markdown)))?;
        let format = |row: Row| Ok(Some(csv::row(&row.with_markdown_if(with_markdown))?));
        pipeline::write_wanted_rows(&self.context, format, |line| Ok(out.write_all(&line)?))
    }

    /// Writes one JSON object for each record of a type, or of any, and returns their number.
    pub fn records_jsonl(&mut self, kind: Option<&str>, out: &mut Sink) -> Result<u64> {
        self.context.wants_records = true;
        records::jsonl(&self.context, kind, out)
    }

    /// Writes the same as a table.
    pub fn records_csv(&mut self, kind: Option<&str>, out: &mut Sink) -> Result<u64> {
        self.context.wants_records = true;
        records::csv(&self.context, kind, out)
    }

    /// Warns of the rules and selectors that have not matched the pages written so far.
    pub fn warn_of_failed_checks(&self) {
        lock(&self.context.checks).warn();
    }

    /// Returns the pages so far that lack their content, since they were not rendered.
    pub fn shells(&self) -> ShellTally {
        lock(&self.context.shells).clone()
    }

    /// Runs `work` over all captures, of any kind and age, and passes the results to `write` in the
    /// order of the archive.
    pub(crate) fn map_every_capture<T: Send>(
        &self,
        label: &'static str,
        work: impl Fn(Capture, &mut Parser) -> Result<T> + Sync,
        write: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut captures = self.context.scan(label)?;
        in_order::map_in_order(&self.context, move || captures.next(), work, write)
    }

    /// Learns the sites, so that single pages can be shown as an export would write them.
    pub fn preview(&self) -> Result<Preview<'_>> {
        Preview::new(&self.context)
    }

    /// Writes rows as the crawl commits them, and returns their number once it has ended.
    pub fn follow(&self, stream: Stream) -> Result<u64> {
        follow::follow(&self.context, stream)
    }

    /// Writes a Parquet file with a row for each URL, and returns the number of rows.
    #[cfg(feature = "parquet")]
    pub fn parquet(&self, with_markdown: bool, out: &mut Sink) -> Result<u64> {
        parquet_file::export(&self.context, with_markdown, out)
    }

    /// Writes a list of the documents as `llms.txt`, and returns their number.
    pub fn llms(&self, out: &mut Sink) -> Result<u64> {
        llms::index(&self.context, out)
    }

    /// Writes the documents as `llms-full.txt`, and returns their number.
    pub fn llms_full(&self, out: &mut Sink) -> Result<u64> {
        llms::full(&self.context, out)
    }

    /// Writes all pages as Markdown, one after the other, and returns the number of pages.
    pub fn markdown_file(&self, out: &mut Sink) -> Result<u64> {
        let format = |row| markdown::document(&row);
        let write = |document| Ok(writeln!(out, "{document}")?);
        pipeline::write_wanted_rows(&self.context, format, write)
    }

    /// Brings a folder of Markdown files up to date with the crawl.
    ///
    /// `change_list` gets a line for each file that is touched: `A`, `M` or `D`, a tab, and its
    /// path. With `relink`, a file is also rewritten if its links should now lead elsewhere.
    pub fn markdown_folder(
        &self,
        root: &Path,
        relink: bool,
        change_list: Option<&mut Sink>,
    ) -> Result<EditCounts> {
        folder::export(&self.context, root, relink, change_list)
    }

    /// Writes each page's screenshot to a folder, and returns their number.
    pub fn screenshots(&self, root: &Path) -> Result<u64> {
        screenshots::export(&self.context, root)
    }

    /// Writes every link of every page as CSV, and returns the number of links.
    pub fn links(&self, out: &mut Sink) -> Result<u64> {
        links::export(&self.context, out)
    }

    /// Writes an index of the archive, and returns the number of captures in it.
    pub fn cdxj(&self, out: &mut Sink) -> Result<u64> {
        cdxj::export(&self.context, out)
    }

    /// Writes a WACZ package, and returns the number of pages that it lists.
    pub fn wacz(&self, out: &mut File) -> Result<u64> {
        wacz::export(&self.context, out)
    }
}
