//! Swaps a plugin when its file changes, and swaps back when the new version keeps failing.
//!
//! Files are polled rather than subscribed to, which works alike for renames, slow copies, symbolic
//! links and network file systems.

use anyhow::{Result, bail};
use crawlhost_util::sync::lock;

use crate::event::{PluginEvent, Swap};
use crate::plugin::sha256_hex;
use crate::registry::Registry;
use crate::selection::read_file;
use crate::watched_file::{FileStamp, WatchedFile};

/// A file that cannot be loaded is reported only after this many polls without a change, since it
/// may still be being written.
const POLLS_BEFORE_REFUSAL: u32 = 8;

impl Registry {
    /// Swaps in the files that have changed, and rolls back the versions that keep failing.
    ///
    /// Call it about twenty times a second, from a thread that may block while a version compiles.
    pub fn poll(&self) -> Vec<PluginEvent> {
        let mut files = lock(&self.files);
        self.add_new_files(&mut files);
        let mut events = Vec::new();
        for file in files.iter_mut() {
            if let Some(event) = file.roll_back_if_failing() {
                events.push(event);
            } else if let Some(event) = self.poll_file(file) {
                events.push(event);
            }
        }
        for event in events.iter().filter(|event| event.plugin.is_some()) {
            // Moving the swapped file to the end makes it win over others with its plugin's name.
            files.sort_by_key(|file| file.path == event.file && file.was_swapped());
            self.publish(&files);
        }
        events
    }

    /// Starts watching the files that have appeared since the last poll.
    fn add_new_files(&self, files: &mut Vec<WatchedFile>) {
        for path in self.selection().files().unwrap_or_default() {
            let is_watched = files.iter().any(|file| file.path == path);
            // A directory that is gone is listed as if it were a file.
            if !is_watched && path.exists() {
                let mut file = WatchedFile::new(path);
                // Without a stamp, the file counts as changed.
                file.stamp = None;
                files.push(file);
            }
        }
    }

    /// Loads a changed file, once it has stayed the same from one poll to the next.
    fn poll_file(&self, file: &mut WatchedFile) -> Option<PluginEvent> {
        let stamp = FileStamp::of(&file.path);
        if stamp != file.stamp {
            file.stamp = stamp;
            file.polls_since_change = Some(0);
            file.load_error = None;
            return None;
        }
        let polls = file.polls_since_change?;
        file.polls_since_change = Some(polls + 1);
        if polls == 0 {
            match self.reload(file) {
                Ok(event) => {
                    file.polls_since_change = None;
                    return event;
                }
                Err(_) if stamp.is_none() => file.load_error = Some("it is gone".into()),
                Err(error) => file.load_error = Some(format!("{error:#}")),
            }
        }
        if polls < POLLS_BEFORE_REFUSAL {
            return None;
        }
        let error = file.load_error.take()?;
        file.polls_since_change = None;
        Some(refusal(file, &error))
    }

    /// Swaps in a file's contents. Returns `None` if they are those of the current version.
    fn reload(&self, file: &mut WatchedFile) -> Result<Option<PluginEvent>> {
        let bytes = read_file(&file.path)?;
        if let Some(current) = &file.current
            && current.hash == sha256_hex(&bytes)
        {
            return Ok(None);
        }
        let Some(plugin) = self.prepare(bytes.into(), Some(&file.path))? else {
            bail!("--disable names it, or it is only on request and --types does not");
        };
        Ok(Some(file.swap_in(plugin)))
    }
}

fn refusal(file: &WatchedFile, error: &str) -> PluginEvent {
    let mut message = format!("cannot load {}: {error}", file.path.display());
    if let Some(current) = &file.current {
        message += &format!("; {} carries on", current.label());
    }
    PluginEvent {
        action: Swap::Refused,
        file: file.path.clone(),
        plugin: None,
        message,
    }
}
