//! Brings a folder of Markdown files up to date with the crawl.
//!
//! A URL's file is found by its name, and recognised as an export's by the URL in its front matter.
//! So the folder needs no index, several crawls can share it, and no other file in it is ever
//! touched.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use crawlhost_archive::Capture;
use crawlhost_util::clock::Time;
use crawlhost_util::disk;
use crawlhost_util::sync::lock;

use super::context::ExportContext;
use super::filter::RowVerdict;
use super::row::Row;
use super::sink::Sink;
use super::temp_output::{TempOutput, folder_of};
use super::{markdown, pipeline};

/// An export clears at most this many subfolders of abandoned temporary files.
const MAX_CLEANED_FOLDERS: usize = 65_536;

/// What an export did to a page's file.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Added,
    Modified,
    Deleted,
    Unchanged,
}

impl Edit {
    /// Returns the letter that `--list-changes` prints.
    fn letter(self) -> Option<char> {
        match self {
            Self::Added => Some('A'),
            Self::Modified => Some('M'),
            Self::Deleted => Some('D'),
            Self::Unchanged => None,
        }
    }
}

/// The number of files with each kind of [`Edit`].
#[derive(Default)]
pub struct EditCounts([u64; 4]);

impl EditCounts {
    pub fn count(&self, edit: Edit) -> u64 {
        self.0[edit as usize]
    }
}

/// Updates `root`, and lists the files that were touched in `change_list`.
pub fn export(
    context: &ExportContext,
    root: &Path,
    mut change_list: Option<&mut Sink>,
) -> Result<EditCounts> {
    let folder = MarkdownFolder {
        root,
        is_delta: context.filter.since.is_some() && root.read_dir()?.next().is_none(),
        cleaned: Mutex::default(),
    };
    let mut counts = EditCounts::default();
    let record = |(edit, path): (Edit, PathBuf)| {
        counts.0[edit as usize] += 1;
        if let Some(list) = &mut change_list
            && let Some(letter) = edit.letter()
        {
            writeln!(list, "{letter}\t{}", path.display())?;
        }
        Ok(())
    };
    pipeline::write_rows(
        context,
        &|capture| folder.has_outdated_file(capture),
        |row, verdict| folder.update(&row, verdict),
        record,
    )?;
    Ok(counts)
}

struct MarkdownFolder<'a> {
    root: &'a Path,
    /// True if the folder was empty and `--since` is given. It will then hold only changes, and
    /// must show deletions too.
    is_delta: bool,
    /// The subfolders that have been cleared of abandoned temporary files.
    cleaned: Mutex<HashSet<PathBuf>>,
}

impl MarkdownFolder<'_> {
    /// Returns whether a page's file is older than its last change, as happens if `--since` has
    /// left a gap between two exports.
    fn has_outdated_file(&self, capture: &Capture) -> bool {
        let path = self.root.join(markdown::path_of(&capture.link.url));
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        modified.is_ok_and(|modified| Time::from(modified) < capture.history().changed_at)
    }

    /// Writes or removes a row's file. Returns `None` if the row has no file, and had none.
    fn update(&self, row: &Row, verdict: RowVerdict) -> Result<Option<(Edit, PathBuf)>> {
        let path = self.root.join(markdown::path_of(&row.url));
        let old_bytes = disk::read_if_exists(&path)?;
        let old = old_bytes.as_deref().map(String::from_utf8_lossy);
        let new = self.new_content(row, verdict, old.is_some())?;

        // An empty file may be an export's: a power cut can leave a new file so.
        let is_foreign = |old: &str| !old.is_empty() && !markdown::is_export_of(old, &row.url);
        if path.is_symlink() || old.as_deref().is_some_and(is_foreign) {
            tracing::warn!(
                "{} was not written by an export, and is left alone; move it to get {}",
                path.display(),
                row.url
            );
            return Ok(None);
        }

        let (edit, result) = match (&old, &new) {
            (None, None) => return Ok(None),
            (Some(old), Some(new)) if markdown::same_content(old, new) => (Edit::Unchanged, Ok(())),
            (None, Some(new)) => (Edit::Added, self.write(&path, new)),
            (Some(_), Some(new)) => (Edit::Modified, self.write(&path, new)),
            (Some(_), None) => (Edit::Deleted, std::fs::remove_file(&path)),
        };
        result.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Some((edit, path)))
    }

    /// Returns what a row's file should contain, or `None` if it should have no file.
    fn new_content(
        &self,
        row: &Row,
        verdict: RowVerdict,
        has_file: bool,
    ) -> Result<Option<String>> {
        let document = match verdict {
            RowVerdict::Wanted => markdown::document(row)?,
            RowVerdict::Unchanged if has_file => markdown::document(row)?,
            RowVerdict::Unchanged | RowVerdict::Skipped => None,
        };
        if document.is_none() && self.is_delta && row.change == Some("gone") && row.was_document {
            return Ok(Some(markdown::with_front_matter(row, "")?));
        }
        Ok(document)
    }

    fn write(&self, path: &Path, content: &str) -> io::Result<()> {
        let folder = folder_of(path);
        std::fs::create_dir_all(folder)?;
        self.clean_once(folder);
        let mut temp = TempOutput::create(path)?;
        temp.file.as_file_mut().write_all(content.as_bytes())?;
        temp.persist()
    }

    fn clean_once(&self, folder: &Path) {
        // The mutex is held while cleaning, so that no other thread has a temporary file there that
        // it has yet to lock.
        let mut cleaned = lock(&self.cleaned);
        if cleaned.len() < MAX_CLEANED_FOLDERS && cleaned.insert(folder.into()) {
            TempOutput::remove_abandoned(folder);
        }
    }
}
