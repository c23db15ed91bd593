//! Builds a Python project with componentize-py.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use crawlhost_model::input::read_text;
use crawlhost_plugin::Role;

use super::{tool, world};

const INSTALL_ADVICE: &str =
    "run 'pip install componentize-py' in a virtual environment, or 'pipx install componentize-py'";
/// Where bindings are written for editors and type checkers. The build makes its own copy.
const BINDINGS_DIR: &str = ".bindings";
/// The project's own virtual environment, which is used without being activated.
const VENV_DIR: &str = ".venv";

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
    let name = |value: &toml::Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from)
    };
    world::parse_roles(&values.iter().map(name).collect::<Vec<_>>())
}

/// Builds the project, and returns the component's bytes.
pub fn build(dir: &Path, roles: &[Role]) -> Result<Vec<u8>> {
    let temp_dir = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
    let wit = temp_dir.path().join("plugin.wit");
    fs::write(&wit, world::with_world(&world::read_wit(dir)?, roles))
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
    let venv = dir.join(VENV_DIR).canonicalize().ok();
    let own_copy = venv
        .as_ref()
        .map(|venv| venv.join("bin/componentize-py"))
        .filter(|program| program.is_file());
    let mut command = Command::new(own_copy.unwrap_or_else(|| "componentize-py".into()));
    if let Some(venv) = &venv {
        command.env("VIRTUAL_ENV", venv);
    }
    command
        .args(["--quiet", "--world", world::NAME, "--wit-path"])
        .arg(wit)
        .args(args)
        .current_dir(dir);
    let output = tool::run(&mut command, INSTALL_ADVICE)?;
    let advice = if dir.join("requirements.txt").is_file() {
        ". If a module is missing, run 'python3 -m venv .venv' and \
         '.venv/bin/pip install -r requirements.txt' in the project"
    } else {
        ""
    };
    ensure!(
        output.status.success(),
        "componentize-py could not build the plugin; mend the errors above{advice}"
    );
    Ok(())
}
