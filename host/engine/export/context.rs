//! The inputs that every export format shares.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_model::link::LinkKind;
use crawlhost_plugin::{PluginSet, Template, Wants};
use crawlhost_util::sync::lock;

use super::checks::CheckTally;
use super::filter::RowFilter;
use super::markdown;
use super::row::{ExportedCapture, Row};
use super::scan::{ArchiveScan, ProgressDisplay};
use super::shells::ShellTally;
use super::terms::SiteTerms;
use crate::crawl_dir::CrawlDir;
use crate::process::{ContentConfig, Parser};

/// The crawl that an export reads, with the plugins and the filter to apply.
pub struct ExportContext {
    pub dir: CrawlDir,
    pub config: ContentConfig,
    pub plugins: Arc<PluginSet>,
    pub filter: RowFilter,
    pub progress: Option<Arc<dyn ProgressDisplay>>,
    pub terms: SiteTerms,
    /// Whether rows are to have their records.
    pub wants_records: bool,
    pub checks: Mutex<CheckTally>,
    pub shells: Mutex<ShellTally>,
}

impl ExportContext {
    /// Starts a pass over the archive. `label` names it in the progress line.
    pub fn scan(&self, label: &'static str) -> Result<ArchiveScan> {
        ArchiveScan::new(&self.dir, label, self.progress.clone())
    }

    /// Whether captures of this kind get a row.
    pub fn has_row(&self, capture: &Capture) -> bool {
        match capture.link.kind {
            LinkKind::Robots | LinkKind::Guess => false,
            LinkKind::Subresource => self.config.assets,
            _ => true,
        }
    }

    /// Counts a row that needs a browser, whether it is then written or is left out as empty.
    pub fn count_if_shell(&self, row: &Row) {
        if row.needs_browser() && self.filter.urls.admit(&row.url) {
            lock(&self.shells).add(row);
        }
    }

    /// Creates a parser with the export's plugins.
    pub fn new_parser(&self) -> Parser {
        let mut parser = Parser::new(self.config.clone());
        parser.invoker.set_plugins(self.plugins.clone());
        parser
    }

    /// Parses a capture, and adds its site's directives to its row.
    ///
    /// The row is marked as a duplicate if the crawl took it for one, which may no longer be true.
    pub fn parse(
        &self,
        capture: Capture,
        parser: &mut Parser,
        wants: Wants,
        template: Option<Arc<Template>>,
    ) -> ExportedCapture {
        let mut parsed =
            ExportedCapture::new(capture, &self.dir.archive(), parser, wants, template);
        let row = &mut parsed.row;
        if row.screenshot.is_some() {
            let path = screenshot_path(&row.url);
            row.fields
                .insert("screenshot".into(), path.to_string_lossy().into());
        }
        for directive in self.terms.directives(&row.url) {
            if !row.has_directive(directive) {
                row.directives.push(directive.into());
            }
        }
        parsed
    }
}

/// Returns where a page's screenshot goes in a folder, which is beside its Markdown file.
pub fn screenshot_path(url: &str) -> PathBuf {
    markdown::path_of(url).with_extension("png")
}
