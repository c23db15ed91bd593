//! Writes the pages' screenshots to a folder, each under the name that its row gives.

use std::path::Path;

use anyhow::{Context, Result};
use bytes::Bytes;
use crawlhost_util::disk;

use super::context::{ExportContext, screenshot_path};
use super::pipeline;
use super::row::Row;

/// Returns the number of screenshots. A file that is there already is replaced.
pub fn export(context: &ExportContext, root: &Path) -> Result<u64> {
    let format = |row: Row| Ok(row.screenshot.map(|png| (screenshot_path(&row.url), png)));
    pipeline::write_wanted_rows(context, format, |(path, png): (_, Bytes)| {
        let path = root.join(path);
        let folder = path.parent().unwrap_or(root);
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        disk::replace(&path, &png)
    })
}
