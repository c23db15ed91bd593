//! Finds the earlier versions of a page in the archive.

use crawlhost_archive::{Archive, Capture, versions};
use crawlhost_util::clock::Time;

/// How far back an earlier version is looked for.
const MAX_VERSIONS: usize = 32;

/// Iterates over the captures before this one, newest first, if its page has ever changed.
fn earlier_versions(capture: &Capture, archive: &Archive) -> impl Iterator<Item = Capture> {
    let history = capture.history();
    let previous = capture.annotations.replaces;
    let previous = previous.filter(|_| history.changed_at > history.first_at);
    let all = previous
        .into_iter()
        .flat_map(move |location| versions(archive, location));
    all.take(MAX_VERSIONS)
}

pub fn version_before(capture: &Capture, time: Time, archive: &Archive) -> Option<Capture> {
    earlier_versions(capture, archive).find(|version| version.at() < time)
}

/// Returns what a page was before its latest change.
pub fn last_version(capture: &Capture, archive: &Archive) -> Option<Capture> {
    version_before(capture, capture.history().changed_at, archive)
}

pub fn first_version(capture: &Capture, archive: &Archive) -> Option<Capture> {
    earlier_versions(capture, archive).last()
}
