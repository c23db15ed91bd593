//! Builds a Python project with componentize-py.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_model::input::read_text;
use crawlhost_plugin::Role;

use super::run;
use crate::cli::authoring::{role_named, role_names};

const GET_IT: &str =
    "run 'pip install componentize-py' in a virtual environment, or 'pipx install componentize-py'";
/// For editors and type checkers. The build makes its own copy.
const BINDINGS: &str = ".bindings";

/// The roles that pyproject.toml lists.
pub fn roles(folder: &Path) -> Result<Vec<Role>> {
    let path = folder.join("pyproject.toml");
    let read = || {
        let project: toml::Table = read_text(&path)?
            .parse()
            .map_err(|error: toml::de::Error| anyhow!("{}", error.message()))?;
        let listed = project
            .get("tool")
            .and_then(|tool| tool.get("crawlhost")?.get("roles")?.as_array());
        let listed = (listed.filter(|roles| !roles.is_empty()))
            .context("it lists no roles; add a table [tool.crawlhost] with a line like roles = [\"handler\"]")?;
        let role = |value: &toml::Value| {
            let role = value.as_str().and_then(role_named);
            role.with_context(|| {
                format!(
                    "{value} is not a role; choose from {}",
                    role_names(&Role::ALL)
                )
            })
        };
        listed.iter().map(role).collect::<Result<_>>()
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

pub fn build(folder: &Path, roles: &[Role]) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
    let [wit, component] = ["plugin.wit", "plugin.wasm"].map(|name| scratch.path().join(name));
    fs::write(&wit, with_world(folder, roles)?)
        .with_context(|| format!("cannot write {}", wit.display()))?;
    let componentize = |args: &[&OsStr]| {
        let mut tool = Command::new("componentize-py");
        tool.args(["--quiet", "--world", "these-roles", "--wit-path"])
            .arg(&wit);
        let ended = run(
            tool.args(args).current_dir(folder).stderr(Stdio::inherit()),
            GET_IT,
        )?;
        ensure!(
            ended.status.success(),
            "componentize-py could not build the plugin; mend the errors above"
        );
        Ok(())
    };
    // It does not write over old bindings.
    let _ = fs::remove_dir_all(folder.join(BINDINGS));
    componentize(&["bindings", BINDINGS].map(OsStr::new))?;

    tracing::info!(
        "Building with componentize-py. The result holds a whole interpreter, so it is slow to compile."
    );
    componentize(&[
        "componentize".as_ref(),
        "app".as_ref(),
        "--output".as_ref(),
        component.as_ref(),
    ])?;
    fs::read(&component).context("cannot read what componentize-py built")
}

/// The project's WIT, and one world for all its roles: componentize-py 0.25 panics if it is given several.
fn with_world(folder: &Path, roles: &[Role]) -> Result<String> {
    let path = folder.join("wit/plugin.wit");
    let wit = fs::read_to_string(&path).map_err(|error| {
        anyhow!(
            "cannot read {}: {error}; 'crawlhost plugin new --lang python' writes one to copy",
            path.display()
        )
    })?;
    let filled = Role::ALL.into_iter().filter(|role| roles.contains(role));
    let exports: String = filled
        .map(|role| format!(" export {};", role.interface()))
        .collect();
    Ok(format!(
        "{wit}\nworld these-roles {{ include base;{exports} }}\n"
    ))
}
