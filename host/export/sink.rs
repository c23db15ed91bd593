//! Where an export goes: standard output, or a file that is compressed as its name says.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use flate2::write::GzEncoder;

enum Encoder {
    Plain(File),
    Gzip(GzEncoder<File>),
    Zstd(zstd::Encoder<'static, File>),
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(gzip) => gzip.write(bytes),
            Self::Zstd(zstd) => zstd.write(bytes),
        }
    }

    /// Only [`Sink::finish`] ends a stream.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file is written under another name until it is whole, so a failed export leaves an earlier one as it was.
struct Draft {
    scratch: PathBuf,
    path: PathBuf,
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.scratch);
    }
}

pub struct Sink {
    out: BufWriter<Encoder>,
    draft: Option<Draft>,
}

impl Sink {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let buffered = |encoder| BufWriter::with_capacity(256 << 10, encoder);
        let Some(path) = path else {
            let stdout = io::stdout().as_fd().try_clone_to_owned()?;
            return Ok(Self { out: buffered(Encoder::Plain(stdout.into())), draft: None });
        };
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if ["xz", "bz2", "br", "lz4", "zip", "7z"].contains(&extension.as_str()) {
            bail!("--out {}: cannot compress as .{extension}; end the name in .gz or .zst", path.display());
        } else if path.is_dir() {
            bail!("--out {} is a folder; give the name of a file", path.display());
        }
        // A device, a pipe or a link must be written to, not replaced.
        let is_special = path.symlink_metadata().is_ok_and(|about| !about.is_file());
        let draft = (!is_special).then(|| Draft { scratch: path.with_added_extension("part"), path: path.into() });
        let file = File::create(draft.as_ref().map_or(path, |draft| &draft.scratch));
        let file = file.with_context(|| format!("cannot write --out {}", path.display()))?;
        let encoder = match extension.as_str() {
            "gz" => Encoder::Gzip(GzEncoder::new(file, flate2::Compression::new(4))),
            "zst" | "zstd" => Encoder::Zstd(zstd::Encoder::new(file, 3)?),
            _ => Encoder::Plain(file),
        };
        Ok(Self { out: buffered(encoder), draft })
    }

    /// For a format that has to seek. `None` if it is compressed, or not a file.
    pub fn file(&mut self) -> Option<&mut File> {
        match self.out.get_mut() {
            Encoder::Plain(file) if file.metadata().is_ok_and(|about| about.is_file()) => Some(file),
            _ => None,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.out.into_inner()? {
            Encoder::Plain(file) => file,
            Encoder::Gzip(gzip) => gzip.finish()?,
            Encoder::Zstd(zstd) => zstd.finish()?,
        };
        self.draft.map_or(Ok(()), |draft| std::fs::rename(&draft.scratch, &draft.path))
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
