//! Keeps Chromium's sandbox working. It does not work for root, so root runs the browser as the
//! user `nobody`.

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::config::RenderConfig;

/// The id of the user and of the group `nobody`.
const NOBODY: u32 = 65_534;

/// Whether the browser runs as `nobody`.
pub fn changes_user(config: &RenderConfig) -> bool {
    config.has_sandbox && rustix::process::geteuid().is_root()
}

/// Returns the directory for the browser's files. That is `preferred`, in the crawl's directory,
/// unless the browser runs as `nobody`.
///
/// `nobody` may be unable to reach the crawl's directory or root's `TMPDIR`, so it gets a directory
/// in `/tmp`. The name is the same in each run, so that the next removes what a kill leaves behind.
pub fn profile_dir(config: &RenderConfig, preferred: &Path) -> io::Result<PathBuf> {
    let preferred = std::path::absolute(preferred)?;
    if !changes_user(config) {
        return Ok(preferred);
    }
    let hash = xxhash_rust::xxh3::xxh3_64(preferred.as_os_str().as_encoded_bytes());
    Ok(format!("/tmp/crawlhost-browser-{hash:016x}").into())
}

/// Replaces the profile directory with an empty one that only the browser's user can read. Fails
/// if someone else puts something in its place.
pub fn create_profile_dir(config: &RenderConfig, profile: &Path) -> io::Result<()> {
    let _ = std::fs::remove_dir_all(profile);
    std::fs::DirBuilder::new().mode(0o700).create(profile)?;
    if changes_user(config) {
        std::os::unix::fs::lchown(profile, Some(NOBODY), Some(NOBODY))?;
    }
    Ok(())
}

/// Makes the browser's command run as `nobody`, or without the sandbox, if either is called for.
pub fn confine(command: &mut Command, config: &RenderConfig, profile: &Path) {
    if !config.has_sandbox {
        command.arg("--no-sandbox");
    } else if changes_user(config) {
        command
            .uid(NOBODY)
            .gid(NOBODY)
            .current_dir(profile)
            .env("HOME", profile)
            .env("TMPDIR", profile);
    }
}
