//! Compares the archive's gzip encoder with `flate2` at levels 1 and 2, on one thread.
//!
//! ```text
//! cargo run --release -p crawlhost-archive --example gzip_bench -- FOLDER
//! ```
//!
//! Every file under `FOLDER` is read into memory and compressed as a gzip member of its own. The
//! times include each file's SHA-1, since the archive needs that for every response and its encoder
//! overlaps the two.

use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crawlhost_archive::GzipEncoder;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use sha1::{Digest, Sha1};

/// Each encoder makes this many passes over the files, and its fastest counts.
const PASSES: usize = 10;
/// The size of a gzip member's header and trailer.
const GZIP_FRAMING_BYTES: usize = 18;

fn main() -> Result<()> {
    let folder = std::env::args_os()
        .nth(1)
        .context("usage: gzip_bench FOLDER")?;
    let mut files = Vec::new();
    read_files(Path::new(&folder), &mut files)?;
    let input_bytes: usize = files.iter().map(Vec::len).sum();
    ensure!(input_bytes > 0, "{} holds no data", folder.display());
    println!("{} files, {input_bytes} bytes", files.len());
    println!(
        "{:<16}{:>10}{:>16}{:>12}",
        "encoder", "MB/s", "output bytes", "of input"
    );

    let mut ours = GzipEncoder::new();
    measure("crawlhost", &files, |file| {
        let empty_head = |sha1: &[u8]| {
            black_box(sha1);
            Vec::new()
        };
        Ok(black_box(ours.compress_with_digest(empty_head, file, &[])).len())
    })?;

    for level in [1, 2] {
        // Unlike flate2's `GzEncoder`, this one can be reset, so it reuses its memory as ours does.
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(level));
        measure(&format!("flate2 level {level}"), &files, |file| {
            black_box(Sha1::digest(file));
            black_box(crc32fast::hash(file));
            encoder.get_mut().reserve(file.len() / 4);
            encoder.write_all(file)?;
            let deflated = encoder.reset(Vec::new())?;
            Ok(black_box(deflated).len() + GZIP_FRAMING_BYTES)
        })?;
    }
    Ok(())
}

/// Reads every regular file under `folder`.
fn read_files(folder: &Path, files: &mut Vec<Vec<u8>>) -> Result<()> {
    let cannot_read = |path: &Path| format!("cannot read {}", path.display());
    for entry in folder.read_dir().with_context(|| cannot_read(folder))? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            read_files(&path, files)?;
        } else if path.is_file() {
            files.push(std::fs::read(&path).with_context(|| cannot_read(&path))?);
        }
    }
    Ok(())
}

/// Prints one row of the table. `compress` returns the compressed size of a file.
fn measure(
    name: &str,
    files: &[Vec<u8>],
    mut compress: impl FnMut(&[u8]) -> Result<usize>,
) -> Result<()> {
    let mut fastest = Duration::MAX;
    let mut output_bytes = 0;
    for _ in 0..PASSES {
        let started = Instant::now();
        output_bytes = 0;
        for file in files {
            output_bytes += compress(file)?;
        }
        fastest = fastest.min(started.elapsed());
    }
    let input_bytes = files.iter().map(Vec::len).sum::<usize>() as f64;
    let speed = input_bytes / 1e6 / fastest.as_secs_f64();
    let percent = 100.0 * output_bytes as f64 / input_bytes;
    println!("{name:<16}{speed:>10.0}{output_bytes:>16}{percent:>11.1}%");
    Ok(())
}
