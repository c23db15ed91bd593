//! The record of what each committed component was built from, kept in `plugins/built.txt`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

const RECORD: &str = "built.txt";
const HEADING: &str = "# Written by plugins/build: a plugin, the SHA-256 of its sources, and that of its component.\n";

/// Writes `NAME.wasm` into the `plugins` folder, and records it as built from the sources now there.
pub fn install(plugins: &Path, name: &str, component: &[u8]) -> Result<()> {
    let mut record = read_record(plugins);
    record.insert(
        name.to_owned(),
        (source_hash(plugins, name)?, hash(component)),
    );
    fs::write(plugins.join(format!("{name}.wasm")), component)?;
    let lines: String = record
        .iter()
        .map(|(name, (source, wasm))| format!("{name} {source} {wasm}\n"))
        .collect();
    Ok(fs::write(
        plugins.join(RECORD),
        format!("{HEADING}{lines}"),
    )?)
}

/// Each plugin whose component is out of date, with the reason.
pub fn stale(plugins: &Path) -> Result<Vec<(String, &'static str)>> {
    let record = read_record(plugins);
    let mut stale = Vec::new();
    for name in shipped(plugins)? {
        let reason = match (
            record.get(&name),
            fs::read(plugins.join(format!("{name}.wasm"))),
        ) {
            (None, _) | (_, Err(_)) => "has not been built",
            (Some((source, _)), _) if *source != source_hash(plugins, &name)? => {
                "was built from other source"
            }
            (Some((_, wasm)), Ok(bytes)) if *wasm != hash(&bytes) => {
                "differs from the recorded build"
            }
            _ => continue,
        };
        stale.push((name, reason));
    }
    Ok(stale)
}

/// The crates that are plugins, rather than libraries or tools.
fn shipped(plugins: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(plugins)? {
        let entry = entry?;
        if fs::read_to_string(entry.path().join("Cargo.toml"))
            .is_ok_and(|manifest| manifest.contains("\"cdylib\""))
        {
            names.insert(entry.file_name().to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

fn read_record(plugins: &Path) -> BTreeMap<String, (String, String)> {
    let text = fs::read_to_string(plugins.join(RECORD)).unwrap_or_default();
    let row = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [name, source, wasm] => Some((name.to_owned(), (source.to_owned(), wasm.to_owned()))),
        _ => None,
    };
    text.lines().filter_map(row).collect()
}

fn hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Covers the plugin's crate, the crates beside it that it depends on, and the WIT.
fn source_hash(plugins: &Path, name: &str) -> Result<String> {
    let mut files = BTreeSet::new();
    add_sources(plugins, Path::new("../wit"), &mut files)?;
    let mut crates = vec![PathBuf::from(name)];
    while let Some(folder) = crates.pop() {
        if files.insert(folder.join("Cargo.toml")) {
            let manifest = read_text(&plugins.join(&folder).join("Cargo.toml"))?;
            let siblings = manifest
                .split("path = \"../")
                .skip(1)
                .filter_map(|rest| rest.split('"').next());
            crates.extend(siblings.map(PathBuf::from));
            add_sources(plugins, &folder.join("src"), &mut files)?;
        }
    }
    let mut digest = Sha256::new();
    for file in files {
        let text = read_text(&plugins.join(&file))?;
        digest.update(format!(
            "{} {}\n{text}",
            file.to_string_lossy().replace('\\', "/"),
            text.len()
        ));
    }
    Ok(format!("{:x}", digest.finalize()))
}

fn add_sources(plugins: &Path, folder: &Path, files: &mut BTreeSet<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(plugins.join(folder))
        .with_context(|| format!("cannot list {}", folder.display()))?
    {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if path
            .file_stem()
            .is_some_and(|stem| stem == "tests" || stem == "testing")
        {
            continue;
        }
        if entry.path().is_dir() {
            add_sources(plugins, &path, files)?;
        } else if path
            .extension()
            .is_some_and(|extension| extension == "rs" || extension == "wit")
        {
            files.insert(path);
        }
    }
    Ok(())
}

/// Git may check text out with either line ending.
fn read_text(path: &Path) -> Result<String> {
    Ok(fs::read_to_string(path)
        .with_context(|| format!("cannot read {}", path.display()))?
        .replace("\r\n", "\n"))
}
