//! The formats of an export, and which one the name of a file asks for.

use std::path::Path;

use anyhow::{Result, bail};
use crawlhost_engine::export::names_a_folder;

/// The extensions that ask for a file to be compressed.
pub const COMPRESSIONS: [&str; 3] = ["gz", "zst", "zstd"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// One JSON object for each URL
    Jsonl,
    /// The same as a table
    Csv,
    /// The same in typed, compressed columns
    Parquet,
    /// A folder with a file for each page, or one .md file with all; with front matter
    Markdown,
    /// llms.txt: a list of the pages, with their titles and descriptions
    #[value(alias = "llms.txt", alias = "llms-txt")]
    Llms,
    /// llms-full.txt: the Markdown of all pages
    #[value(alias = "llms-full.txt", alias = "llms-full-txt")]
    LlmsFull,
    /// A table of every link, with its target's status
    Links,
    /// A folder with the PNG of each page that was crawled with --screenshots
    Screenshots,
    /// An index of the archive, for replay tools
    Cdxj,
    /// The archive with its index, in one file for replay tools
    Wacz,
}

/// A file's extension in lower case. One that only asks for compression is passed over.
pub fn extension(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let (_, extensions) = name.split_once('.')?;
    extensions
        .rsplit('.')
        .find(|part| !COMPRESSIONS.contains(part))
        .map(String::from)
}

pub fn is_markdown_file(path: &Path) -> bool {
    !names_a_folder(path) && matches!(extension(path).as_deref(), Some("md" | "markdown"))
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default();
        let name = name.to_string_lossy().to_lowercase();
        Ok(match extension(path).as_deref() {
            _ if names_a_folder(path) || is_markdown_file(path) => Self::Markdown,
            Some("csv") => Self::Csv,
            Some("parquet") => Self::Parquet,
            Some("txt") if name.contains("llms-full.txt") => Self::LlmsFull,
            Some("txt") if name.contains("llms.txt") => Self::Llms,
            Some("cdxj") => Self::Cdxj,
            Some("wacz") => Self::Wacz,
            Some(
                other @ ("htm" | "html" | "pdf" | "sqlite" | "tsv" | "warc" | "xls" | "xlsx"
                | "xml"),
            ) => {
                bail!(
                    "--out {}: there is no export to .{other}; end the name in .jsonl, .csv, .parquet, .md or .wacz, or give --format",
                    path.display()
                )
            }
            _ => Self::Jsonl,
        })
    }
}
