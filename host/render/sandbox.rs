//! Chromium's sandbox does not work for root. So root runs the browser as a user who has no rights.

use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::RenderConfig;

/// The user and the group `nobody`.
const NOBODY: u32 = 65_534;

pub fn changes_user(setup: &RenderConfig) -> bool {
    setup.has_sandbox && rustix::process::geteuid().is_root()
}

/// Where the browser's files go, given the place for them in the crawl's folder. Another user may be unable to reach
/// that, or root's `TMPDIR`. The name is the same in each run, so that the next removes what a kill leaves behind.
pub fn profile(setup: &RenderConfig, in_crawl: &Path) -> std::io::Result<PathBuf> {
    let own = std::path::absolute(in_crawl)?;
    let hash = xxhash_rust::xxh3::xxh3_64(own.as_os_str().as_encoded_bytes());
    Ok(if changes_user(setup) {
        format!("/tmp/crawlhost-browser-{hash:016x}").into()
    } else {
        own
    })
}

/// Makes it anew. That fails if anyone else has put something in its place.
pub fn make_profile(setup: &RenderConfig, profile: &Path) -> std::io::Result<()> {
    let _ = std::fs::remove_dir_all(profile);
    std::fs::DirBuilder::new().mode(0o700).create(profile)?;
    if changes_user(setup) {
        std::os::unix::fs::lchown(profile, Some(NOBODY), Some(NOBODY))
    } else {
        Ok(())
    }
}

pub fn confine(command: &mut Command, setup: &RenderConfig, profile: &Path) {
    if !setup.has_sandbox {
        command.arg("--no-sandbox");
    } else if changes_user(setup) {
        command
            .uid(NOBODY)
            .gid(NOBODY)
            .current_dir(profile)
            .env("HOME", profile)
            .env("TMPDIR", profile);
    }
}
