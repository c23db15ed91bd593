//! The edits that an export has decided on, before it makes any.

use std::path::Path;

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_model::link::CaptureLocation;
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::removals::Removals;
use super::spool::Spool;
use super::targets::{Target, Targets};

/// What an export did to a page's file.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    Added,
    Modified,
    Deleted,
    Unchanged,
}

impl Edit {
    /// Returns the letter that `--list-changes` prints.
    pub(super) fn letter(self) -> Option<char> {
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

    pub(super) fn add(&mut self, edit: Edit) {
        self.0[edit as usize] += 1;
    }
}

/// An edit that is still to be made.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub url: String,
    pub edit: Edit,
    /// What to write. An unchanged page has one too, in case its links need mending.
    pub draft: Option<Draft>,
}

/// What an export makes of one row.
pub struct Plan {
    pub url: String,
    pub target: Target,
    /// `None` if the row has no file, and had none.
    pub pending: Option<Pending>,
}

/// All that an export has to do, before it has touched any file.
pub struct Survey {
    pub targets: Targets,
    pub removals: Removals,
    pub writes: Spool<Pending>,
    pub deletions: Spool<Pending>,
    /// The pages that have a file, and that `--since` has passed over.
    pub unread: Spool<(String, CaptureLocation)>,
}

impl Survey {
    /// The folder must have room for the texts anyway, which TMPDIR may not.
    pub fn new_in(root: &Path) -> Result<Self> {
        Ok(Self {
            targets: Targets::default(),
            removals: Removals::default(),
            writes: Spool::new_in(root)?,
            deletions: Spool::new_in(root)?,
            unread: Spool::new_in(root)?,
        })
    }

    pub fn add(&mut self, plan: Plan) -> Result<()> {
        self.targets.add(&plan.url, plan.target)?;
        match plan.pending {
            Some(pending) if pending.edit == Edit::Deleted => {
                self.removals.add(&pending.url)?;
                self.deletions.push(&pending)
            }
            Some(pending) => self.writes.push(&pending),
            None => Ok(()),
        }
    }

    pub fn add_unread(&mut self, capture: &Capture, has_file: bool) -> Result<()> {
        let url = &capture.link.url;
        self.targets.add_unread(url, capture.location, has_file)?;
        if has_file {
            self.unread.push(&(url.clone(), capture.location))?;
        }
        Ok(())
    }
}
