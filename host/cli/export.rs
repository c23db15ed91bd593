//! `crawlhost export`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Stop;
use crate::folder::Folder;
use crate::plugin::{Registry, Runtime};
use crate::terminal::{count, say};

#[derive(clap::Args)]
pub struct Args {
    /// The crawl's folder [default: crawl]
    #[arg(long)]
    dir: Option<PathBuf>,
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// Write to this file [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One JSON object for each URL
    Jsonl,
}

pub fn run(Args { dir, format: Format::Jsonl, out }: Args) -> Result<(), Stop> {
    let out = out.filter(|path| path.as_os_str() != "-");
    let prepare = || -> Result<_> {
        let folder = Folder::new(dir.as_deref()).require()?;
        let options = folder.remembered()?;
        let sandbox = Runtime::new(options.plugin_limits(), false)?;
        let registry = Registry::as_kept(sandbox, options.handler_selection()?, &folder.plugins())?;
        let sink: Box<dyn Write> = match &out {
            Some(path) => {
                Box::new(File::create(path).with_context(|| format!("cannot write --out {}", path.display()))?)
            }
            None => Box::new(std::io::stdout().lock()),
        };
        Ok((folder, options.appetite(), registry.lineup(), sink))
    };
    let (folder, appetite, lineup, sink) = prepare().map_err(Stop::Usage)?;
    let rows = crate::export::jsonl(&folder, &appetite, &lineup, &mut BufWriter::with_capacity(256 << 10, sink))?;
    if let Some(path) = out {
        say!("Wrote {} to {}.", count(rows, "row"), path.display());
    }
    Ok(())
}
