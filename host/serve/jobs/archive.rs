//! A job's crawl as WARC or WACZ.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use crawlhost_engine::export::{Export, RowFilter};

use super::job::Job;
use crate::api::PageOptions;
use crate::crawls::{Launcher, Plan};

/// Opens the archive's files, which one after the other are one WARC file. Returns them with the
/// extension of their names.
pub fn warc_files(job: &Job) -> Result<(Vec<File>, &'static str)> {
    let archive = job.crawl_dir().archive();
    let mut files = Vec::new();
    let mut extension = "warc.gz";
    for (name, _) in archive.local_files()?.into_values() {
        if name.ends_with(".zst") {
            extension = "warc.zst";
        }
        files.push(File::open(archive.folder.join(name))?);
    }
    Ok((files, extension))
}

/// Writes a package to a file that has no name, and so goes when it is closed.
pub fn wacz(job: &Job, launcher: &Launcher, scratch: &Path) -> Result<File> {
    let config = Plan::of_job(&launcher.defaults, &job.spec()?)
        .settings()?
        .content;
    let plugins = launcher.plugins.for_reading(&PageOptions::default(), &[])?;
    let mut file = tempfile::tempfile_in(scratch)?;
    Export::new(job.crawl_dir(), config, plugins, RowFilter::default(), None)?.wacz(&mut file)?;
    Ok(file)
}
