//! Shows what a component is, without giving it settings or pages.

use std::path::Path;

use anyhow::Result;
use crawlhost_plugin::{Limits, Plugin};
use crawlhost_util::format::size;

use super::report::{heading, row, rows};
use super::{UsageError, load, role_names};

pub fn inspect(source: &Path, limits: Limits) -> Result<()> {
    let (plugin, bytes) = load(source, limits).map_err(UsageError)?;
    show(&plugin, bytes)
}

fn show(plugin: &Plugin, bytes: usize) -> Result<()> {
    let manifest = &plugin.manifest;
    let types = manifest
        .types
        .iter()
        .map(|(mime, extensions)| match &extensions[..] {
            [] => mime.clone(),
            _ => format!("{mime} (.{})", extensions.join(", .")),
        });
    let on_request = manifest
        .only_on_request
        .then(|| format!("fetched only with --types {}", manifest.name));
    let settings = manifest.settings.iter().map(|setting| {
        let default = setting
            .default
            .as_ref()
            .map(|default| format!(" [default: {default}]"));
        format!(
            "{}.{}: {}{}",
            manifest.name,
            setting.name,
            setting.help,
            default.unwrap_or_default()
        )
    });
    let or_none = |list: Vec<String>| {
        if list.is_empty() {
            vec!["none".into()]
        } else {
            list
        }
    };

    heading(format_args!("{} {}", manifest.name, manifest.version))?;
    row("about", &manifest.about)?;
    row("sha256", &plugin.hash)?;
    row("size", size(bytes as u64))?;
    row("roles", role_names(&plugin.roles))?;
    rows("types", or_none(types.chain(on_request).collect()))?;
    rows("settings", or_none(settings.collect()))?;
    Ok(rows("imports", or_none(plugin.imports()))?)
}
