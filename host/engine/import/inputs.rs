//! Finds the WARC files in what the user named: a file itself, or those in a WACZ package.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_util::format::printable;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::records::{Item, Records};
use super::section::Section;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// Browsertrix packs the packages of several crawls into one.
const MAX_NESTING: u8 = 2;
/// A file is taken for a WARC if a record starts within this many bytes.
const PROBE_BYTES: u64 = 16 << 20;
/// A deflated entry is unpacked to disk, up to this many times its size.
const MAX_INFLATION: u64 = 200;

type Visitor<'a> = &'a mut dyn FnMut(&str, Section) -> Result<()>;

/// Fails unless the file is one to import. This reads little, and writes nothing.
pub fn check_file(path: &Path) -> Result<()> {
    let section = open(path)?;
    if is_zip(&section)? {
        return archives_in(&section).map(drop);
    }
    let mut records = Records::new(section.part(0, PROBE_BYTES), 0)?;
    while let Some(item) = records.next()? {
        if matches!(item, Item::Record(_)) || records.has_met_a_record() {
            return Ok(());
        }
    }
    bail!(
        "it has no WARC record; give a .warc, .warc.gz, .warc.zst or .wacz file, and convert an ARC file with 'warcio recompress'"
    )
}

/// Passes each WARC file to `visit`, with its name. Temporary files go to `scratch`.
pub fn for_each_warc(path: &Path, scratch: &Path, visit: Visitor) -> Result<()> {
    let name = path.display().to_string();
    open(path)
        .and_then(|section| descend(&name, section, MAX_NESTING, scratch, visit))
        .with_context(|| format!("cannot read {name}"))
}

fn open(path: &Path) -> Result<Section> {
    ensure!(
        !path.is_dir(),
        "it is a folder; name the files in it, as in {}",
        path.join("*.warc.gz").display()
    );
    ensure!(
        path != Path::new("-") && path.metadata()?.is_file(),
        "it is a stream, which cannot be searched after damage; save it as a file first"
    );
    Ok(Section::whole(File::open(path)?)?)
}

fn is_zip(section: &Section) -> io::Result<bool> {
    Ok(section.bytes_at(0, 4)? == ZIP_MAGIC)
}

fn descend(name: &str, section: Section, levels: u8, scratch: &Path, visit: Visitor) -> Result<()> {
    if levels == 0 || !is_zip(&section)? {
        return visit(name, section);
    }
    for entry in archives_in(&section)? {
        let name = format!("{name}/{}", printable(&entry.name));
        let section = match entry.is_deflated {
            true => inflate(&name, entry.data, scratch)?,
            false => entry.data,
        };
        descend(&name, section, levels - 1, scratch, visit)?;
    }
    Ok(())
}

struct Entry {
    name: String,
    data: Section,
    is_deflated: bool,
}

/// Lists the WARC files and the packages in a package.
fn archives_in(package: &Section) -> Result<Vec<Entry>> {
    const UNREADABLE: &str = "it is a ZIP file that is damaged or cut short; get it again, or unzip it and import the files in its archive/";
    let mut zip = ZipArchive::new(BufReader::new(package.clone())).context(UNREADABLE)?;
    let mut entries = Vec::new();
    for index in 0..zip.len() {
        let name = zip.name_for_index(index).unwrap_or_default().to_owned();
        let endings = [".warc", ".warc.gz", ".warc.zst", ".wacz"];
        let is_archive = endings.iter().any(|end| name.to_lowercase().ends_with(end));
        if !is_archive || name.starts_with("__MACOSX/") {
            continue;
        }
        let entry = zip.by_index_raw(index).context(UNREADABLE)?;
        let is_deflated = entry.compression() == CompressionMethod::DEFLATE;
        ensure!(
            !entry.encrypted() && (is_deflated || entry.compression() == CompressionMethod::STORE),
            "{} in it is encrypted, or compressed in a way that WACZ does not allow; unzip it, and import that file",
            printable(&name)
        );
        let start = entry.data_start().context(UNREADABLE)?;
        entries.push(Entry {
            name,
            data: package.part(start, entry.compressed_size()),
            is_deflated,
        });
    }
    ensure!(
        !entries.is_empty(),
        "it is a ZIP file with no WARC file in it; give a WACZ package or a WARC file"
    );
    Ok(entries)
}

fn inflate(name: &str, data: Section, scratch: &Path) -> Result<Section> {
    let limit = data.len.saturating_mul(MAX_INFLATION).max(PROBE_BYTES);
    let mut file = tempfile::tempfile_in(scratch)?;
    match io::copy(&mut DeflateDecoder::new(data).take(limit), &mut file) {
        Ok(size) => ensure!(
            size < limit,
            "{name} unpacks to over {MAX_INFLATION} times its size; unzip it, and import that file"
        ),
        Err(error) if error.raw_os_error().is_some() => return Err(error.into()),
        Err(error) => tracing::warn!("{name} is damaged, and is read only up to there: {error}"),
    }
    Ok(Section::whole(file)?)
}
