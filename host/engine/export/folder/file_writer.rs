//! Replaces a folder's files, each in one step.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::export::temp_output::{TempOutput, folder_of};

/// An export clears at most this many subfolders of abandoned temporary files.
const MAX_CLEANED_FOLDERS: usize = 65_536;

#[derive(Default)]
pub struct FileWriter {
    /// The subfolders that have been cleared of abandoned temporary files.
    cleaned: HashSet<PathBuf>,
}

impl FileWriter {
    pub fn write(&mut self, path: &Path, content: &str) -> io::Result<()> {
        let folder = folder_of(path);
        std::fs::create_dir_all(folder)?;
        if self.cleaned.len() < MAX_CLEANED_FOLDERS && self.cleaned.insert(folder.into()) {
            TempOutput::remove_abandoned(folder);
        }
        let mut temp = TempOutput::create(path)?;
        temp.file.as_file_mut().write_all(content.as_bytes())?;
        temp.persist()
    }
}
