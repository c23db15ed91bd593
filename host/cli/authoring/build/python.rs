//! Builds a Python project with componentize-py.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_model::input::read_text;
use crawlhost_plugin::Role;

use super::tool;
use crate::cli::authoring::roles::{parse_role, role_names};

const INSTALL_ADVICE: &str =
    "run 'pip install componentize-py' in a virtual environment, or 'pipx install componentize-py'";
/// Where bindings are written for editors and type checkers. The build makes its own copy.
const BINDINGS_DIR: &str = ".bindings";

/// Returns the roles that the project's `pyproject.toml` lists.
pub fn roles(dir: &Path) -> Result<Vec<Role>> {
    let path = dir.join("pyproject.toml");
    read_roles(&path).with_context(|| format!("cannot use {}", path.display()))
}

fn read_roles(pyproject: &Path) -> Result<Vec<Role>> {
    let project: toml::Table = read_text(pyproject)?
        .parse()
        .map_err(|error: toml::de::Error| anyhow!("{}", error.message()))?;
    let values = project
        .get("tool")
        .and_then(|tool| tool.get("crawlhost")?.get("roles")?.as_array())
        .filter(|values| !values.is_empty())
        .context("it lists no roles; add a table [tool.crawlhost] with a line like roles = [\"handler\"]")?;
    let mut roles = Vec::new();
    for value in values {
        let role = value.as_str().and_then(parse_role).with_context(|| {
            format!(
                "{value} is not a role; choose from {}",
                role_names(&Role::ALL)
            )
        })?;
        roles.push(role);
    }
    Ok(roles)
}

/// Builds the project, and returns the component's bytes.
pub fn build(dir: &Path, roles: &[Role]) -> Result<Vec<u8>> {
    let temp_dir = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
    let wit = temp_dir.path().join("plugin.wit");
    fs::write(&wit, wit_with_world(dir, roles)?)
        .with_context(|| format!("cannot write {}", wit.display()))?;

    // componentize-py does not overwrite old bindings.
    let _ = fs::remove_dir_all(dir.join(BINDINGS_DIR));
    componentize_py(dir, &wit, &["bindings", BINDINGS_DIR].map(OsStr::new))?;

    tracing::info!(
        "Building with componentize-py. The result holds a whole interpreter, so it is slow to compile."
    );
    let component = temp_dir.path().join("plugin.wasm");
    let args = [
        "componentize".as_ref(),
        "app".as_ref(),
        "--output".as_ref(),
        component.as_os_str(),
    ];
    componentize_py(dir, &wit, &args)?;
    fs::read(&component).context("cannot read what componentize-py built")
}

fn componentize_py(dir: &Path, wit: &Path, args: &[&OsStr]) -> Result<()> {
    let mut command = Command::new("componentize-py");
    command
        .args(["--quiet", "--world", "these-roles", "--wit-path"])
        .arg(wit)
        .args(args)
        .current_dir(dir);
    let output = tool::run(&mut command, INSTALL_ADVICE)?;
    ensure!(
        output.status.success(),
        "componentize-py could not build the plugin; mend the errors above"
    );
    Ok(())
}

/// Returns the project's WIT, plus one world that has all its roles. componentize-py 0.25 panics if
/// it is given several worlds.
fn wit_with_world(dir: &Path, roles: &[Role]) -> Result<String> {
    let path = dir.join("wit/plugin.wit");
    let wit = fs::read_to_string(&path).map_err(|error| {
        anyhow!(
            "cannot read {}: {error}; 'crawlhost plugin new --lang python' writes one to copy",
            path.display()
        )
    })?;
    let exports: String = Role::ALL
        .into_iter()
        .filter(|role| roles.contains(role))
        .map(|role| format!(" export {};", role.interface()))
        .collect();
    Ok(format!(
        "{wit}\nworld these-roles {{ include base;{exports} }}\n"
    ))
}
