//! Decides what becomes of each page's file, and then makes those edits.
//!
//! A URL's file is found by its name, and recognised as an export's by the URL in its front matter.
//! So the folder needs no index, several crawls can share it, and no other file in it is ever
//! touched.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use crawlhost_archive::Capture;
use crawlhost_util::clock::Time;
use crawlhost_util::disk;
use crawlhost_util::sync::lock;
use url::Url;

use super::draft::Draft;
use super::file_writer::FileWriter;
use super::survey::{Edit, EditCounts, Pending, Plan, Survey};
use super::targets::{ReadPage, Target, Targets};
use crate::export::context::ExportContext;
use crate::export::filter::RowVerdict;
use crate::export::markdown;
use crate::export::pipeline::Rows;
use crate::export::row::Row;
use crate::export::sink::Sink;

/// Updates `root`, and lists the files that were touched in `change_list`. An unchanged page is
/// written again if it links to a file that is deleted, or with `relink` if any of its links should
/// now lead elsewhere.
pub fn export(
    context: &ExportContext,
    root: &Path,
    relink: bool,
    change_list: Option<&mut Sink>,
) -> Result<EditCounts> {
    let folder = MarkdownFolder {
        context,
        root,
        relink,
        is_delta: context.filter.since.is_some() && root.read_dir()?.next().is_none(),
    };
    let rows = Rows::new(context)?;
    let survey = folder.survey(&rows)?;
    folder.edit(survey, &rows, change_list)
}

struct MarkdownFolder<'a> {
    context: &'a ExportContext,
    root: &'a Path,
    relink: bool,
    /// True if the folder was empty and `--since` is given. It will then hold only changes, and
    /// must show deletions too.
    is_delta: bool,
}

impl MarkdownFolder<'_> {
    fn survey(&self, rows: &Rows) -> Result<Survey> {
        let cannot_write = || format!("cannot write in {}", self.root.display());
        let survey = Mutex::new(Survey::new_in(self.root).with_context(cannot_write)?);
        let force_read = |capture: &Capture| {
            let written_at = self.written_at(&capture.link.url);
            if written_at.is_some_and(|written_at| self.may_need_edit(capture, written_at)) {
                return true;
            }
            // If the note cannot be kept, the page is read now, and then needs none.
            let noted = lock(&survey).add_unread(capture, written_at.is_some());
            noted.is_err()
        };
        let plan = |row, verdict| self.plan(row, verdict).map(Some);
        rows.write(&force_read, plan, |plan| {
            lock(&survey).add(plan).with_context(cannot_write)
        })?;
        Ok(survey.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn edit(
        &self,
        survey: Survey,
        rows: &Rows,
        mut change_list: Option<&mut Sink>,
    ) -> Result<EditCounts> {
        let Survey {
            mut targets,
            mut removals,
            writes,
            deletions,
            unread,
        } = survey;
        let parser = RefCell::new(self.context.new_parser());
        let plan_at = |location| -> Result<Option<Plan>> {
            let row = rows.read_at(location, &mut parser.borrow_mut())?;
            // It keeps its file, whatever the filter says of it.
            row.map(|row| self.plan(row, RowVerdict::Unchanged))
                .transpose()
        };
        let mut read_page = |location| Ok(plan_at(location)?.map(|plan| (plan.url, plan.target)));
        let mut writer = FileWriter::default();
        let mut counts = EditCounts::default();
        let mut apply = |pending| -> Result<()> {
            let (edit, path) =
                self.carry_out(pending, &mut targets, &mut read_page, &mut writer)?;
            counts.add(edit);
            if let Some(list) = &mut change_list
                && let Some(letter) = edit.letter()
            {
                writeln!(list, "{letter}\t{}", path.display())?;
            }
            Ok(())
        };
        let path_of = |url: &str| self.root.join(markdown::path_of(url));

        writes.for_each(|mut pending| {
            if pending.edit == Edit::Unchanged
                && !self.relink
                && !removals.has_dead_link(&path_of(&pending.url))?
            {
                pending.draft = None;
            }
            apply(pending)
        })?;
        unread.for_each(|(url, location)| {
            // Unless a file is deleted, `--since` spares these files even a look.
            if !removals.is_empty()
                && removals.has_dead_link(&path_of(&url))?
                && let Some(pending) = plan_at(location)?.and_then(|plan| plan.pending)
                && pending.edit != Edit::Deleted
            {
                apply(pending)?;
            }
            Ok(())
        })?;
        deletions.for_each(&mut apply)?;
        Ok(counts)
    }

    /// Returns when a URL's file was written, if it has one.
    fn written_at(&self, url: &str) -> Option<Time> {
        let metadata = self.root.join(markdown::path_of(url)).metadata().ok()?;
        metadata.modified().ok().map(Time::from)
    }

    /// Returns whether a page's file may need an edit, although the filter rules the page out. The file
    /// is older than the last change if `--since` has left a gap between two exports.
    fn may_need_edit(&self, capture: &Capture, written_at: Time) -> bool {
        self.relink
            || !self.context.filter.urls.admit(&capture.link.url)
            || written_at < capture.history().changed_at
    }

    fn plan(&self, row: Row, verdict: RowVerdict) -> Result<Plan> {
        let path = self.root.join(markdown::path_of(&row.url));
        let old_bytes = disk::read_if_exists(&path)?;
        let old = old_bytes.as_deref().map(String::from_utf8_lossy);

        // An empty file may be an export's: a power cut can leave a new file so.
        let is_foreign = |old: &str| !old.is_empty() && !markdown::is_export_of(old, &row.url);
        if path.is_symlink() || old.as_deref().is_some_and(is_foreign) {
            tracing::warn!(
                "{} was not written by an export, and is left alone; move it to get {}",
                path.display(),
                row.url
            );
            return Ok(Plan {
                url: row.url,
                target: Target::Web,
                pending: None,
            });
        }

        let is_wanted = match verdict {
            RowVerdict::Wanted => true,
            RowVerdict::Unchanged => old.is_some(),
            RowVerdict::Skipped => false,
        };
        let body = markdown::document_body(&row).filter(|_| is_wanted);
        let mut draft = body.map(|body| Draft::new(&row, &body)).transpose()?;
        let alias = row.leads_to.as_ref().or(row.duplicate_of.as_ref());
        let target = match &mut draft {
            Some(draft) => Target::File(std::mem::take(&mut draft.anchors)),
            None => alias.cloned().map_or(Target::Web, Target::Alias),
        };
        if draft.is_none() && self.is_delta && row.change == Some("gone") && row.was_document {
            draft = Some(Draft::new(&row, "")?);
        }

        let edit = match (&old, &draft) {
            (None, None) => None,
            (Some(old), Some(draft)) if draft.is_version_in(old) => Some(Edit::Unchanged),
            (None, Some(_)) => Some(Edit::Added),
            (Some(_), Some(_)) => Some(Edit::Modified),
            (Some(_), None) => Some(Edit::Deleted),
        };
        let pending = edit.map(|edit| Pending {
            url: row.url.clone(),
            edit,
            draft,
        });
        Ok(Plan {
            url: row.url,
            target,
            pending,
        })
    }

    /// Writes or removes a file, and returns what was done to which.
    fn carry_out(
        &self,
        pending: Pending,
        targets: &mut Targets,
        read_page: ReadPage,
        writer: &mut FileWriter,
    ) -> Result<(Edit, PathBuf)> {
        let name = markdown::path_of(&pending.url);
        let path = self.root.join(&name);
        let cannot_write = || format!("cannot write {}", path.display());
        let mut edit = pending.edit;
        if let Some(draft) = pending.draft {
            let base = Url::parse(&pending.url).ok();
            let file = draft.finish(|href| match &base {
                Some(base) => targets.resolve(href, base, &name, read_page),
                None => Ok(None),
            })?;
            if edit == Edit::Unchanged && !has_body_of(&path, &file)? {
                edit = Edit::Modified;
            }
            if edit != Edit::Unchanged {
                writer.write(&path, &file).with_context(cannot_write)?;
            }
        } else if edit == Edit::Deleted {
            // Another export to this folder may have come first.
            match std::fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => result.with_context(cannot_write)?,
            }
        }
        Ok((edit, path))
    }
}

/// Returns whether the file at `path` has the same text as `file` after its front matter.
fn has_body_of(path: &Path, file: &str) -> Result<bool> {
    let old = disk::read_if_exists(path)?.unwrap_or_default();
    let old = String::from_utf8_lossy(&old);
    let [old, new] = [&old, file].map(|file| markdown::split(file).map(|(_, body)| body));
    Ok(old == new)
}
