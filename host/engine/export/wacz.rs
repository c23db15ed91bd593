//! WACZ 1.1.1: the archive, its index and a list of pages, in one ZIP file that replay tools read in parts.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::SystemTime;

use anyhow::Result;
use crawlhost_archive::{Capture, Codec, Compressor, Source};
use crawlhost_model::link::LinkKind;
use crawlhost_plugin::Wants;
use crawlhost_util::clock::timestamp;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::sorter::Sorter;
use super::{ArchiveScan, Corrections, Export, Row, cdxj};
use crate::process::Parser;

/// A reader fetches the index a block at a time.
const BLOCK_LINES: usize = 1024;

fn label(hash: Sha256) -> String {
    format!(
        "sha256:{}",
        data_encoding::HEXLOWER.encode(&hash.finalize())
    )
}

/// Nothing is deflated, so that offsets in the index are offsets in the ZIP's entries.
struct Package<'a> {
    zip: ZipWriter<BufWriter<&'a mut File>>,
    /// The path, hash and size so far of the entry being written.
    entry: (String, Sha256, u64),
    resources: Vec<Value>,
}

impl Package<'_> {
    fn begin(&mut self, path: &str) -> Result<()> {
        let (ended, hash, bytes) =
            std::mem::replace(&mut self.entry, (path.into(), Sha256::new(), 0));
        if let Some((_, name)) = ended.rsplit_once('/') {
            self.resources
                .push(json!({"name": name, "path": ended, "hash": label(hash), "bytes": bytes}));
        }
        Ok(self
            .zip
            .start_file(path, SimpleFileOptions::default().large_file(true))?)
    }

    /// Returns where in the entry it starts.
    fn write(&mut self, bytes: &[u8]) -> Result<u64> {
        self.zip.write_all(bytes)?;
        self.entry.1.update(bytes);
        self.entry.2 += bytes.len() as u64;
        Ok(self.entry.2 - bytes.len() as u64)
    }

    fn write_json(&mut self, value: &Value) -> Result<()> {
        self.write(format!("{value}\n").as_bytes()).map(drop)
    }

    fn write_index(&mut self, index: Sorter) -> Result<()> {
        self.begin("indexes/index.cdx.gz")?;
        let mut blocks = format!(
            "!meta 0 {}\n",
            json!({"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"})
        );
        let mut write_block = |lines: &mut Vec<String>| -> Result<()> {
            let Some(key) = lines.first().and_then(|line| line.split(" {").next()) else {
                return Ok(());
            };
            let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
            lines.iter().try_for_each(|line| writeln!(gzip, "{line}"))?;
            let block = gzip.finish()?;
            let (offset, digest) = (self.write(&block)?, label(Sha256::new_with_prefix(&block)));
            blocks += &format!(
                "{key} {}\n",
                json!({"offset": offset, "length": block.len(), "digest": digest})
            );
            lines.clear();
            Ok(())
        };
        let mut lines = Vec::new();
        index.finish(|line| {
            lines.push(line.to_owned());
            if lines.len() == BLOCK_LINES {
                write_block(&mut lines)
            } else {
                Ok(())
            }
        })?;
        write_block(&mut lines)?;
        self.begin("indexes/index.idx")?;
        self.write(blocks.as_bytes()).map(drop)
    }

    fn finish(mut self) -> Result<()> {
        self.begin("datapackage.json")?;
        self.write_json(&json!({
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "created": timestamp(SystemTime::now()),
            "software": concat!("crawlhost ", env!("CARGO_PKG_VERSION")),
            "resources": self.resources,
        }))?;
        let hash = label(self.entry.1.clone());
        self.begin("datapackage-digest.json")?;
        self.write_json(&json!({"path": "datapackage.json", "hash": hash}))?;
        Ok(self.zip.finish()?.flush()?)
    }
}

impl Export {
    pub fn wacz(&self, out: &mut File) -> Result<u64> {
        let mut package = Package {
            zip: ZipWriter::new(BufWriter::new(out)),
            entry: Default::default(),
            resources: Vec::new(),
        };
        let mut amendments = Corrections::read(&self.folder.journal())?;
        // Before the archive, so that a running crawl cannot list a page that the package lacks.
        package.begin("pages/pages.jsonl")?;
        package.write_json(
            &json!({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}),
        )?;
        let mut pages = 0;
        let write = |page: Option<Value>| {
            page.iter()
                .inspect(|_| pages += 1)
                .try_for_each(|it| package.write_json(it))
        };
        self.pages(
            &mut amendments,
            &|_| false,
            |capture, reader| Ok(self.page_entry(capture, reader)),
            write,
        )?;
        let index = self.copy_archive(&mut package)?;
        package.write_index(index)?;
        package.finish().map(|()| pages)
    }

    fn page_entry(&self, capture: Capture, reader: &mut Parser) -> Option<Value> {
        if matches!(
            capture.link.kind,
            LinkKind::Asset | LinkKind::Resource | LinkKind::Sitemap | LinkKind::Feed
        ) {
            return None;
        }
        let id = capture.place.to_string();
        let (row, ..) = Row::of_capture(capture, &self.folder.archive(), reader, Wants::default());
        let is_page = row.is_success() && row.text.is_some();
        let title = row.title.as_ref().unwrap_or(&row.url);
        is_page.then(|| json!({"id": id, "url": row.url, "ts": row.fetched_at, "title": title}))
    }

    /// Capture by capture, which leaves out damage and the torn end of a running crawl.
    fn copy_archive(&self, package: &mut Package) -> Result<Sorter> {
        let (mut captures, mut index) = (
            ArchiveScan::new(&self.folder, "Packing", self.quiet)?,
            Sorter::default(),
        );
        let (mut gzip, mut next) = (Compressor::new(Codec::Gzip)?, captures.next()?);
        while let Some(first) = &next {
            let mut source = Source::open(&self.folder.archive(), first.place.file)?;
            let (name, info) = source.begin_gzip(&mut gzip)?;
            package.begin(&format!("archive/{name}"))?;
            package.write(&info)?;
            while let Some(capture) = next.take_if(|capture| capture.place.file == source.number) {
                let [request, answer, conversion] = source.gzip_members(&capture, &mut gzip)?;
                package.write(&request)?;
                let line = cdxj::line(
                    &capture,
                    &name,
                    package.write(&answer)?,
                    answer.len() as u64,
                );
                line.map_or(Ok(()), |line| index.push(line))?;
                package.write(&conversion)?;
                next = captures.next()?;
            }
        }
        Ok(index)
    }
}
