//! The record of what each committed component was built from, kept in `plugins/built.txt`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

const RECORD_FILE: &str = "built.txt";
const RECORD_HEADING: &str = "# Written by plugins/build: a plugin, the SHA-256 of its sources, and that of its component.\n";

/// The hashes that were recorded when a plugin was built.
struct Build {
    source_hash: String,
    component_hash: String,
}

/// A plugin whose component is out of date.
pub struct StalePlugin {
    pub name: String,
    /// What is wrong with the component, worded to follow its file name.
    pub reason: &'static str,
}

/// Writes `NAME.wasm` into the `plugins` folder, and records it as built from the sources now
/// there.
pub fn install(plugins: &Path, name: &str, component: &[u8]) -> Result<()> {
    let mut record = read_record(plugins);
    let build = Build {
        source_hash: source_hash(plugins, name)?,
        component_hash: hash(component),
    };
    record.insert(name.to_owned(), build);
    fs::write(component_path(plugins, name), component)?;
    write_record(plugins, &record)
}

/// Lists the plugins whose components are out of date.
pub fn stale(plugins: &Path) -> Result<Vec<StalePlugin>> {
    let record = read_record(plugins);
    let mut stale = Vec::new();
    for name in shipped_plugins(plugins)? {
        if let Some(reason) = why_stale(plugins, &name, record.get(&name))? {
            stale.push(StalePlugin { name, reason });
        }
    }
    Ok(stale)
}

/// Says why a plugin's component is out of date, or returns `None` if it is current.
fn why_stale(plugins: &Path, name: &str, build: Option<&Build>) -> Result<Option<&'static str>> {
    let component = fs::read(component_path(plugins, name));
    let (Some(build), Ok(component)) = (build, component) else {
        return Ok(Some("has not been built"));
    };
    if build.source_hash != source_hash(plugins, name)? {
        return Ok(Some("was built from other source"));
    }
    if build.component_hash != hash(&component) {
        return Ok(Some("differs from the recorded build"));
    }
    Ok(None)
}

fn component_path(plugins: &Path, name: &str) -> PathBuf {
    plugins.join(format!("{name}.wasm"))
}

/// The names of the crates that are plugins, rather than libraries or tools.
fn shipped_plugins(plugins: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(plugins)? {
        let entry = entry?;
        let manifest = fs::read_to_string(entry.path().join("Cargo.toml"));
        if manifest.is_ok_and(|manifest| manifest.contains("\"cdylib\"")) {
            names.insert(entry.file_name().to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

/// Reads the builds by plugin name. A missing file is an empty record.
fn read_record(plugins: &Path) -> BTreeMap<String, Build> {
    let text = fs::read_to_string(plugins.join(RECORD_FILE)).unwrap_or_default();
    let mut record = BTreeMap::new();
    for line in text.lines() {
        let columns: Vec<_> = line.split(' ').collect();
        if let [name, source_hash, component_hash] = columns[..] {
            let build = Build {
                source_hash: source_hash.to_owned(),
                component_hash: component_hash.to_owned(),
            };
            record.insert(name.to_owned(), build);
        }
    }
    record
}

fn write_record(plugins: &Path, record: &BTreeMap<String, Build>) -> Result<()> {
    let mut text = String::from(RECORD_HEADING);
    for (name, build) in record {
        text += &format!("{name} {} {}\n", build.source_hash, build.component_hash);
    }
    fs::write(plugins.join(RECORD_FILE), text)?;
    Ok(())
}

fn hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Hashes the path and the text of each file that a plugin is built from.
fn source_hash(plugins: &Path, name: &str) -> Result<String> {
    let mut digest = Sha256::new();
    for file in source_files(plugins, name)? {
        let bytes = if is_data_file(&file) {
            fs::read(plugins.join(&file))?
        } else {
            read_text(&plugins.join(&file))?.into_bytes()
        };
        let path = file.to_string_lossy().replace('\\', "/");
        digest.update(format!("{path} {}\n", bytes.len()));
        digest.update(bytes);
    }
    Ok(format!("{:x}", digest.finalize()))
}

/// Lists the files of the plugin's crate, of the crates beside it that it depends on, and of the
/// WIT. The paths are relative to `plugins`.
fn source_files(plugins: &Path, name: &str) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    add_sources(plugins, Path::new("../wit"), &mut files)?;
    let mut crates = vec![PathBuf::from(name)];
    while let Some(folder) = crates.pop() {
        let manifest_path = folder.join("Cargo.toml");
        if files.contains(&manifest_path) {
            continue;
        }
        let manifest = read_text(&plugins.join(&manifest_path))?;
        files.insert(manifest_path);
        crates.extend(sibling_dependencies(&manifest).map(PathBuf::from));
        add_sources(plugins, &folder.join("src"), &mut files)?;
    }
    Ok(files)
}

/// The `NAME` of each `path = "../NAME"` in a manifest.
fn sibling_dependencies(manifest: &str) -> impl Iterator<Item = &str> {
    manifest
        .split("path = \"../")
        .skip(1)
        .filter_map(|rest| rest.split('"').next())
}

/// Adds the Rust, WIT and data files under `folder`, except for test code.
fn add_sources(plugins: &Path, folder: &Path, files: &mut BTreeSet<PathBuf>) -> Result<()> {
    let entries = fs::read_dir(plugins.join(folder))
        .with_context(|| format!("cannot list {}", folder.display()))?;
    for entry in entries {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if is_test_code(&path) {
            continue;
        }
        if entry.path().is_dir() {
            add_sources(plugins, &path, files)?;
        } else if is_source_file(&path) || is_data_file(&path) {
            files.insert(path);
        }
    }
    Ok(())
}

fn is_test_code(path: &Path) -> bool {
    path.file_stem()
        .is_some_and(|stem| stem == "tests" || stem == "testing")
}

fn is_source_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "rs" || extension == "wit")
}

fn is_data_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "bin")
}

/// Reads a file with `\n` line endings, since Git may check text out with either kind.
fn read_text(path: &Path) -> Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.replace("\r\n", "\n"))
}
