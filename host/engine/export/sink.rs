//! The destination of an export: standard output, or a file that is compressed as its name says.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::write::GzEncoder;

use super::temp_output::{TempOutput, folder_of};

const BUFFER_BYTES: usize = 256 << 10;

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

    /// Does nothing, because only [`Sink::finish`] may end a compressed stream.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A buffered writer for an export. A regular file is replaced only by [`Sink::finish`].
pub struct Sink {
    out: BufWriter<Encoder>,
    /// `None` if the output is written in place.
    temp: Option<TempOutput>,
}

impl Sink {
    /// Opens the file at `path`, or standard output if there is none.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            let stdout = io::stdout().as_fd().try_clone_to_owned()?;
            return Ok(Self::new(Encoder::Plain(stdout.into()), None));
        };
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        if ["xz", "bz2", "br", "lz4", "zip", "7z"].contains(&extension.as_str()) {
            bail!(
                "--out {}: cannot compress as .{extension}; end the name in .gz or .zst",
                path.display()
            );
        }
        if names_a_folder(path) {
            bail!(
                "--out {} is a folder, which only markdown needs; give the name of a file",
                path.display()
            );
        }
        let (file, temp) =
            create(path).with_context(|| format!("cannot write --out {}", path.display()))?;
        let encoder = match extension.as_str() {
            "gz" => Encoder::Gzip(GzEncoder::new(file, flate2::Compression::new(4))),
            "zst" | "zstd" => Encoder::Zstd(zstd::Encoder::new(file, 3)?),
            _ => Encoder::Plain(file),
        };
        Ok(Self::new(encoder, temp))
    }

    fn new(encoder: Encoder, temp: Option<TempOutput>) -> Self {
        Self {
            out: BufWriter::with_capacity(BUFFER_BYTES, encoder),
            temp,
        }
    }

    /// Returns the underlying file, for a format that has to seek. Returns `None` if the output is
    /// compressed, or is not a regular file.
    pub fn file(&mut self) -> Option<&mut File> {
        let Encoder::Plain(file) = self.out.get_mut() else {
            return None;
        };
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        is_regular.then_some(file)
    }

    /// Ends the output, and moves the file into place.
    pub fn finish(self) -> io::Result<()> {
        let file = match self.out.into_inner()? {
            Encoder::Plain(file) => file,
            Encoder::Gzip(gzip) => gzip.finish()?,
            Encoder::Zstd(zstd) => zstd.finish()?,
        };
        let Some(temp) = self.temp else {
            return Ok(());
        };
        // Some file systems report a full disk only now.
        file.sync_data()?;
        temp.persist()
    }
}

/// Returns whether a path is an existing folder, or ends in a slash.
pub fn names_a_folder(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// Opens the file to write to, which is a temporary one unless `path` must be written in place.
fn create(path: &Path) -> io::Result<(File, Option<TempOutput>)> {
    // A device or a pipe must be written to, not replaced. So must the file behind /dev/stdout.
    let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file())
        || path.starts_with("/dev/fd")
        || folder_of(path) == Path::new("/dev");
    let is_dangling_symlink = path.is_symlink() && !path.exists();
    if is_special || is_dangling_symlink {
        return Ok((File::create(path)?, None));
    }
    // A symlink stays, and the file that it leads to is replaced.
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = folder_of(&path);
    std::fs::create_dir_all(folder)?;
    TempOutput::remove_abandoned(folder);
    let temp = TempOutput::create(&path)?;
    Ok((temp.file.as_file().try_clone()?, Some(temp)))
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
