//! What the commands say of pages that need a browser and have not had one.

use crawlhost_engine::export::Export;
use crawlhost_util::format::{count, printable};

use super::target::Target;

/// Reads after a number of pages.
pub const WHAT: &str = "empty without a browser, and not rendered";
/// Only one machine keeps a list of those pages.
pub const CLUSTER_REMEDY: &str = "start the crawl again with --render auto --refresh";

/// The command that renders them, for the folder that this `--dir` flag names.
pub fn command(flag: &str) -> String {
    format!("crawlhost{flag} --refresh-unrendered")
}

fn remedy(target: &Target) -> String {
    if target.is_one_machines_folder() {
        command(&target.folder().flag())
    } else {
        CLUSTER_REMEDY.into()
    }
}

/// Call once an export has been written.
pub fn warn(export: &Export, target: &Target) {
    let shells = export.shells();
    if shells.pages > 0 {
        tracing::warn!(
            "the content is missing from {} ({WHAT}), such as {}; to render: {}",
            count(shells.pages, "page"),
            printable(&shells.example),
            remedy(target)
        );
    }
}
