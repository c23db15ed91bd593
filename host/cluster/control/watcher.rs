//! Watches the user's own plugin files. A node runs copies of them, so its registry does not.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crawlhost_plugin::Selection;

#[derive(Clone, PartialEq)]
struct FileState {
    path: PathBuf,
    /// The size and the time of the last change, or `None` if the file cannot be read.
    stamp: Option<(u64, SystemTime)>,
}

pub struct SourceWatcher {
    selection: Selection,
    /// The files at the last poll.
    latest: Vec<FileState>,
    /// The files when changes were last reported.
    reported: Vec<FileState>,
}

impl SourceWatcher {
    /// `plugins` are files and folders.
    pub fn new(plugins: Vec<PathBuf>) -> Self {
        let selection = Selection {
            plugins,
            ..Selection::default()
        };
        let files = scan(&selection);
        Self {
            selection,
            latest: files.clone(),
            reported: files,
        }
    }

    /// Returns the files that have changed. It waits until none has changed between two polls, so
    /// that it never reports one that is half written.
    pub fn poll(&mut self) -> Vec<PathBuf> {
        let files = scan(&self.selection);
        if files != self.latest {
            self.latest = files;
            return Vec::new();
        }
        let changed = files
            .iter()
            .filter(|file| file.stamp.is_some() && !self.reported.contains(file));
        let paths = changed.map(|file| file.path.clone()).collect();
        self.reported = files;
        paths
    }
}

fn scan(selection: &Selection) -> Vec<FileState> {
    let paths = selection.files().unwrap_or_default().into_iter();
    paths
        .map(|path| FileState {
            stamp: stamp(&path),
            path,
        })
        .collect()
}

fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}
