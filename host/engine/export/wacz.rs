//! WACZ 1.1.1: the archive, its index and a list of pages, in one ZIP file that replay tools read
//! in parts.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::SystemTime;

use anyhow::Result;
use crawlhost_archive::{Capture, Codec, Compressor, Source};
use crawlhost_model::link::LinkKind;
use crawlhost_model::link::request_tag;
use crawlhost_plugin::Wants;
use crawlhost_util::clock::timestamp;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::cdxj;
use super::context::ExportContext;
use super::corrections::Corrections;
use super::pipeline::{NEVER_FORCE, Pass, map_captures};
use super::row::ExportedCapture;
use super::sorter::Sorter;
use crate::process::Parser;

/// The lines in a block of the index. A replay tool fetches the index a block at a time.
const BLOCK_LINES: usize = 1024;
/// A block grows to this while its lines differ only in their queries. For a script's request,
/// ReplayWeb.page reads only the first seven blocks that have the request's path.
const MAX_BLOCK_LINES: usize = 32 * BLOCK_LINES;

/// Writes a package, and returns the number of pages that it lists.
pub fn export(context: &ExportContext, out: &mut File) -> Result<u64> {
    let mut package = Package::new(out);
    // The pages come before the archive, so that a running crawl cannot add a page to the list that
    // the package lacks.
    let pages = write_page_list(context, &mut package)?;
    let index = copy_archive(context, &mut package)?;
    package.write_index(index)?;
    package.finish()?;
    Ok(pages)
}

/// Writes `pages.jsonl`, and returns the number of pages.
fn write_page_list(context: &ExportContext, package: &mut Package) -> Result<u64> {
    let mut corrections = Corrections::read(&context.dir.journal())?;
    package.start_entry("pages/pages.jsonl")?;
    package
        .write_json(&json!({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}))?;
    let mut pages = 0;
    let describe = |capture, parser: &mut Parser| Ok(describe_page(context, capture, parser));
    let write = |page: Option<Value>| {
        if let Some(page) = page {
            package.write_json(&page)?;
            pages += 1;
        }
        Ok(())
    };
    map_captures(
        context,
        Pass::Writing,
        &mut corrections,
        NEVER_FORCE,
        describe,
        write,
    )?;
    Ok(pages)
}

/// Returns a capture's line in `pages.jsonl`, or `None` if it is not a page.
fn describe_page(context: &ExportContext, capture: Capture, parser: &mut Parser) -> Option<Value> {
    if matches!(
        capture.link.kind,
        LinkKind::Asset | LinkKind::Subresource | LinkKind::Sitemap | LinkKind::Feed
    ) {
        return None;
    }
    let id = capture.location.to_string();
    let row = ExportedCapture::new(
        capture,
        &context.dir.archive(),
        parser,
        // With its links, a row tells whether the page needs a browser.
        Wants {
            pages: true,
            ..Wants::default()
        },
        None,
    )
    .row;
    if !row.is_success() || row.text.is_none() {
        return None;
    }
    // A replay tool opens a page by a plain GET.
    if request_tag::address(&row.url) != row.url {
        return None;
    }
    context.count_if_shell(&row);
    let title = row.title.as_ref().unwrap_or(&row.url);
    Some(json!({"id": id, "url": row.url, "ts": row.fetched_at, "title": title}))
}

/// Copies the archive as gzipped WARC files, and returns the lines of their index.
///
/// Copying capture by capture leaves out damage, and the torn end of a running crawl.
fn copy_archive(context: &ExportContext, package: &mut Package) -> Result<Sorter> {
    let mut captures = context.scan("Packing")?;
    let mut index = Sorter::default();
    let mut gzip = Compressor::new(Codec::Gzip)?;
    let mut next = captures.next()?;
    while let Some(first) = &next {
        let mut source = Source::open(&context.dir.archive(), first.location.file)?;
        let (name, warcinfo) = source.begin_gzip(&mut gzip)?;
        package.start_entry(&format!("archive/{name}"))?;
        package.write(&warcinfo)?;
        while let Some(capture) = next.take_if(|capture| capture.location.file == source.number) {
            let [request, response, conversion] = source.gzip_members(&capture, &mut gzip)?;
            package.write(&request)?;
            let offset = package.write(&response)?;
            if let Some(line) = cdxj::line(&capture, &name, offset, response.len() as u64) {
                if let Some(copy) = cdxj::line_for_replayweb(&line, &capture.link) {
                    index.push(copy)?;
                }
                index.push(line)?;
            }
            package.write(&conversion)?;
            let members = source.gzip_pictures(&capture, &mut gzip)?;
            for (picture, member) in capture.pictures().iter().zip(members) {
                let offset = package.write(&member)?;
                let range = offset..offset + member.len() as u64;
                index.push(cdxj::picture_line(&capture, picture, &name, range))?;
            }
            next = captures.next()?;
        }
    }
    Ok(index)
}

/// The entry of the ZIP file that is being written, with its hash and size so far.
#[derive(Default)]
struct Entry {
    path: String,
    hash: Sha256,
    size: u64,
}

/// Writes the ZIP file. Nothing is deflated, so that offsets in the index are offsets in its
/// entries.
struct Package<'a> {
    zip: ZipWriter<BufWriter<&'a mut File>>,
    entry: Entry,
    /// The finished entries, as `datapackage.json` lists them.
    resources: Vec<Value>,
}

impl<'a> Package<'a> {
    fn new(out: &'a mut File) -> Self {
        Self {
            zip: ZipWriter::new(BufWriter::new(out)),
            entry: Entry::default(),
            resources: Vec::new(),
        }
    }

    /// Finishes the current entry, and starts another.
    fn start_entry(&mut self, path: &str) -> Result<()> {
        let finished = std::mem::take(&mut self.entry);
        // The entries at the top level are the manifest itself, and are not listed in it.
        if let Some((_, name)) = finished.path.rsplit_once('/') {
            self.resources.push(json!({
                "name": name,
                "path": finished.path,
                "hash": format_hash(finished.hash),
                "bytes": finished.size,
            }));
        }
        self.entry.path = path.into();
        let options = SimpleFileOptions::default().large_file(true);
        self.zip.start_file(path, options)?;
        Ok(())
    }

    /// Appends to the current entry, and returns the offset at which the bytes start.
    fn write(&mut self, bytes: &[u8]) -> Result<u64> {
        let offset = self.entry.size;
        self.zip.write_all(bytes)?;
        self.entry.hash.update(bytes);
        self.entry.size += bytes.len() as u64;
        Ok(offset)
    }

    fn write_json(&mut self, value: &Value) -> Result<()> {
        self.write(format!("{value}\n").as_bytes())?;
        Ok(())
    }

    /// Writes the CDXJ index as gzipped blocks, and then a directory of those blocks.
    fn write_index(&mut self, index: Sorter) -> Result<()> {
        self.start_entry("indexes/index.cdx.gz")?;
        let meta = json!({"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"});
        let mut directory = format!("!meta 0 {meta}\n");
        let mut block: Vec<String> = Vec::new();
        index.finish(|line| {
            let limit = match block.last() {
                Some(last) if path_of(last) == path_of(line) => MAX_BLOCK_LINES,
                _ => BLOCK_LINES,
            };
            if block.len() >= limit {
                directory += &self.write_index_block(&block)?;
                block.clear();
            }
            block.push(line.to_owned());
            Ok(())
        })?;
        if !block.is_empty() {
            directory += &self.write_index_block(&block)?;
        }
        self.start_entry("indexes/index.idx")?;
        self.write(directory.as_bytes())?;
        Ok(())
    }

    /// Writes a block of at least one line, and returns its line in the directory.
    fn write_index_block(&mut self, lines: &[String]) -> Result<String> {
        let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
        for line in lines {
            writeln!(gzip, "{line}")?;
        }
        let block = gzip.finish()?;
        let offset = self.write(&block)?;
        let digest = format_hash(Sha256::new_with_prefix(&block));
        let first_key = lines[0].split(" {").next().unwrap_or_default();
        let fields = json!({"offset": offset, "length": block.len(), "digest": digest});
        Ok(format!("{first_key} {fields}\n"))
    }

    /// Writes the manifest and its digest, and ends the ZIP file.
    fn finish(mut self) -> Result<()> {
        self.start_entry("datapackage.json")?;
        self.write_json(&json!({
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "created": timestamp(SystemTime::now()),
            "software": concat!("crawlhost ", env!("CARGO_PKG_VERSION")),
            "resources": self.resources,
        }))?;
        let hash = format_hash(self.entry.hash.clone());
        self.start_entry("datapackage-digest.json")?;
        self.write_json(&json!({"path": "datapackage.json", "hash": hash}))?;
        self.zip.finish()?.flush()?;
        Ok(())
    }
}

/// Returns the key of a line of the index, without its query.
fn path_of(line: &str) -> &str {
    line.split(['?', ' ']).next().unwrap_or_default()
}

fn format_hash(hash: Sha256) -> String {
    let hex = data_encoding::HEXLOWER.encode(&hash.finalize());
    format!("sha256:{hex}")
}
