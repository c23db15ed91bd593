//! Shows what a plugin declares and imports, without giving it settings or pages.

use std::io;
use std::path::Path;

use anyhow::Result;
use crawlhost_plugin::{Limits, Plugin};
use crawlhost_util::format::size;

use super::error::UsageError;
use super::load::load;
use super::report::{heading, row, rows};
use super::roles::role_names;

/// Runs `crawlhost plugin inspect`.
pub fn inspect(source: &Path, limits: Limits) -> Result<()> {
    let (plugin, file_size) = load(source, limits).map_err(UsageError)?;
    let manifest = &plugin.manifest;
    heading(format_args!("{} {}", manifest.name, manifest.version))?;
    row("about", &manifest.about)?;
    row("sha256", &plugin.hash)?;
    row("size", size(file_size as u64))?;
    row("roles", role_names(&plugin.roles))?;
    rows_or_none("types", &describe_types(&plugin))?;
    rows("urls", &manifest.urls.sources)?;
    rows_or_none("settings", &describe_settings(&plugin))?;
    rows_or_none("imports", &plugin.imports())?;
    Ok(())
}

fn describe_types(plugin: &Plugin) -> Vec<String> {
    let mut lines = Vec::new();
    for (mime, extensions) in &plugin.manifest.types {
        if extensions.is_empty() {
            lines.push(mime.clone());
        } else {
            lines.push(format!("{mime} (.{})", extensions.join(", .")));
        }
    }
    if plugin.manifest.only_on_request {
        lines.push(format!("fetched only with --types {}", plugin.name()));
    }
    lines
}

fn describe_settings(plugin: &Plugin) -> Vec<String> {
    let mut lines = Vec::new();
    for setting in &plugin.manifest.settings {
        let mut line = format!("{}.{}: {}", plugin.name(), setting.name, setting.help);
        if let Some(default) = &setting.default {
            line += &format!(" [default: {default}]");
        }
        lines.push(line);
    }
    lines
}

fn rows_or_none(label: &str, values: &[String]) -> io::Result<()> {
    if values.is_empty() {
        row(label, "none")
    } else {
        rows(label, values)
    }
}
