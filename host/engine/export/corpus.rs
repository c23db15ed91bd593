//! Brings a folder of Markdown up to date with the crawl.
//!
//! A URL's file is found by its name, and known as ours by the URL in its front matter. So the folder needs no index,
//! several crawls can share it, and no other file in it is ever touched.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use crawlhost_archive::Capture;
use crawlhost_util::clock::Time;
use crawlhost_util::disk;
use crawlhost_util::sync::lock;

use super::draft::{TempOutput, folder_of};
use super::selection::RowVerdict;
use super::{Export, Row, Sink, markdown};

const FOLDERS_KEPT: usize = 65_536;

/// What an export did to a page's file.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Added,
    Modified,
    Deleted,
    Unchanged,
}

/// How many files met each kind of edit.
#[derive(Default)]
pub struct Edits([u64; 4]);

impl Edits {
    pub fn count(&self, edit: Edit) -> u64 {
        self.0[edit as usize]
    }
}

struct Corpus<'a> {
    folder: &'a Path,
    /// It was empty and `--since` is given, so it will hold only changes, and must show deletions too.
    is_delta: bool,
    /// Those of its folders that have been cleared of old drafts.
    swept: Mutex<HashSet<PathBuf>>,
}

impl Export {
    /// `list` gets a line for each file that is touched: `A`, `M` or `D`, a tab, and its path.
    pub fn markdown_folder(&self, folder: &Path, mut list: Option<&mut Sink>) -> Result<Edits> {
        let is_delta = self.selection.since.is_some() && folder.read_dir()?.next().is_none();
        let corpus = Corpus {
            folder,
            is_delta,
            swept: Mutex::default(),
        };
        let mut edits = Edits::default();
        let note = |(edit, path): (Edit, PathBuf)| {
            edits.0[edit as usize] += 1;
            match (list.as_mut(), b"AMD".get(edit as usize)) {
                (Some(list), Some(letter)) => Ok(writeln!(
                    list,
                    "{}\t{}",
                    char::from(*letter),
                    path.display()
                )?),
                _ => Ok(()),
            }
        };
        self.all_rows(
            &|capture| corpus.is_behind(capture),
            |row, verdict| corpus.update(&row, verdict),
            note,
        )?;
        Ok(edits)
    }

    /// All pages, one after the other.
    pub fn markdown_file(&self, out: &mut Sink) -> Result<u64> {
        self.rows(
            |row| markdown::document(&row),
            |document| Ok(writeln!(out, "{document}")?),
        )
    }
}

impl Corpus<'_> {
    /// Whether the page has a file from before its last change, as it does if `--since` has left a gap.
    fn is_behind(&self, capture: &Capture) -> bool {
        let written = self
            .folder
            .join(markdown::path_of(&capture.link.url))
            .metadata()
            .and_then(|it| it.modified());
        written.is_ok_and(|written| Time::from(written) < capture.history().changed_at)
    }

    /// `None` if the row has no file, and had none.
    fn update(&self, row: &Row, verdict: RowVerdict) -> Result<Option<(Edit, PathBuf)>> {
        let path = self.folder.join(markdown::path_of(&row.url));
        let old =
            disk::read_if_exists(&path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let new = match verdict {
            RowVerdict::Unchanged if old.is_none() => None,
            RowVerdict::Wanted | RowVerdict::Unchanged => markdown::document(row)?,
            RowVerdict::Skipped => None,
        };
        let new = match new {
            None if self.is_delta && row.change == Some("gone") => {
                Some(markdown::with_front_matter(row, "")?)
            }
            new => new,
        };
        // A power cut can leave a new file empty.
        if path.is_symlink()
            || old
                .as_ref()
                .is_some_and(|old| !old.is_empty() && !markdown::is_for(old, &row.url))
        {
            tracing::warn!(
                "{} was not written by an export, and is left alone; move it to get {}",
                path.display(),
                row.url
            );
            return Ok(None);
        }
        let edit = match (&old, &new) {
            (None, None) => return Ok(None),
            (Some(old), Some(new)) if markdown::say_the_same(old, new) => {
                return Ok(Some((Edit::Unchanged, path)));
            }
            (None, Some(_)) => Edit::Added,
            (Some(_), Some(_)) => Edit::Modified,
            (Some(_), None) => Edit::Deleted,
        };
        let done = new.map_or_else(
            || std::fs::remove_file(&path),
            |new| self.write(&path, &new),
        );
        done.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Some((edit, path)))
    }

    fn write(&self, path: &Path, content: &str) -> std::io::Result<()> {
        let folder = folder_of(path);
        std::fs::create_dir_all(folder)?;
        // Under the lock, so that no thread of ours has a draft there that it has yet to lock.
        let mut swept = lock(&self.swept);
        if swept.len() < FOLDERS_KEPT && swept.insert(folder.into()) {
            TempOutput::sweep(folder);
        }
        drop(swept);
        let mut draft = TempOutput::of(path)?;
        draft.file.as_file_mut().write_all(content.as_bytes())?;
        draft.finish()
    }
}
