//! Where an export goes: standard output, or a file that is compressed as its name says.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::write::GzEncoder;

use super::draft::{TempOutput, folder_of};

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

pub struct Sink {
    out: BufWriter<Encoder>,
    draft: Option<TempOutput>,
}

impl Sink {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let buffered = |encoder| BufWriter::with_capacity(256 << 10, encoder);
        let Some(path) = path else {
            let stdout = io::stdout().as_fd().try_clone_to_owned()?;
            return Ok(Self {
                out: buffered(Encoder::Plain(stdout.into())),
                draft: None,
            });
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
        } else if names_a_folder(path) {
            bail!(
                "--out {} is a folder, which only markdown needs; give the name of a file",
                path.display()
            );
        }
        let (file, draft) =
            create(path).with_context(|| format!("cannot write --out {}", path.display()))?;
        let encoder = match extension.as_str() {
            "gz" => Encoder::Gzip(GzEncoder::new(file, flate2::Compression::new(4))),
            "zst" | "zstd" => Encoder::Zstd(zstd::Encoder::new(file, 3)?),
            _ => Encoder::Plain(file),
        };
        Ok(Self {
            out: buffered(encoder),
            draft,
        })
    }

    /// For a format that has to seek. `None` if it is compressed, or not a file.
    pub fn file(&mut self) -> Option<&mut File> {
        match self.out.get_mut() {
            Encoder::Plain(file) if file.metadata().is_ok_and(|about| about.is_file()) => {
                Some(file)
            }
            _ => None,
        }
    }

    pub fn finish(self) -> io::Result<()> {
        let file = match self.out.into_inner()? {
            Encoder::Plain(file) => file,
            Encoder::Gzip(gzip) => gzip.finish()?,
            Encoder::Zstd(zstd) => zstd.finish()?,
        };
        let Some(draft) = self.draft else {
            return Ok(());
        };
        // Some file systems tell only now that the disk is full.
        file.sync_data()?;
        draft.finish()
    }
}

/// Whether it is one, or ends in a slash.
pub fn names_a_folder(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

fn create(path: &Path) -> io::Result<(File, Option<TempOutput>)> {
    // A device or a pipe must be written to, not replaced. So must the file behind /dev/stdout.
    let is_special = path.metadata().is_ok_and(|about| !about.is_file())
        || path.starts_with("/dev/fd")
        || folder_of(path) == Path::new("/dev");
    if is_special || path.is_symlink() && !path.exists() {
        return Ok((File::create(path)?, None));
    }
    // A link stays, and the file that it leads to is replaced.
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    std::fs::create_dir_all(folder_of(&path))?;
    TempOutput::sweep(folder_of(&path));
    let draft = TempOutput::of(&path)?;
    Ok((draft.file.as_file().try_clone()?, Some(draft)))
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
