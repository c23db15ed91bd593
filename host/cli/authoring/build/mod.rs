//! From a project to a component that is known to load.

mod python;
mod rust;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crawlhost_plugin::{CallError, Instance, Limits, Plugin, Role, Runtime};
use crawlhost_util::disk;
use crawlhost_util::format::size;
pub use rust::Target;

use super::role_names;

pub struct Project {
    folder: PathBuf,
    recipe: Recipe,
}

enum Recipe {
    Rust(Option<Target>),
    Python(Vec<Role>),
}

impl Project {
    pub fn open(folder: PathBuf, target: Option<Target>) -> Result<Self> {
        let recipe = if folder.join("Cargo.toml").is_file() {
            Recipe::Rust(target)
        } else if folder.join("pyproject.toml").is_file() {
            ensure!(
                target.is_none(),
                "--target is for Rust, and {} is a Python project; leave it out",
                folder.display()
            );
            Recipe::Python(python::roles(&folder)?)
        } else {
            bail!(
                "there is no Cargo.toml or pyproject.toml in '{}'; give a plugin's folder, \
                 or write one with 'crawlhost plugin new'",
                folder.display()
            )
        };
        Ok(Self { folder, recipe })
    }

    /// A crawl may be watching the result, so it is replaced in one step, and only by one that loads.
    pub fn build(&self, out: Option<PathBuf>, limits: Limits) -> Result<()> {
        let component = match &self.recipe {
            Recipe::Rust(target) => rust::build(&self.folder, *target)?,
            Recipe::Python(roles) => python::build(&self.folder, roles)?,
        };
        let plugin =
            check(&component, limits).context("the plugin was built, but does not load")?;
        let file = format!("{}.wasm", plugin.name());
        let path = match out {
            Some(out) if out.is_dir() || out.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                out.join(file)
            }
            Some(out) => out,
            None => self.folder.join(file),
        };
        let folder = path.parent().unwrap_or(Path::new(""));
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        disk::replace(&path, &component)?;
        let shown = path.strip_prefix(".").unwrap_or(&path).display();
        tracing::info!(
            "Built {shown} ({}; {}).",
            role_names(&plugin.roles),
            size(component.len() as u64)
        );
        Ok(())
    }
}

/// This also leaves the compiled code in the cache, where a crawl finds it.
fn check(component: &[u8], limits: Limits) -> Result<Plugin> {
    let plugin = Plugin::compile(&Runtime::new(limits, false)?, component, None)?;
    match Instance::start(&plugin) {
        Ok(_) => {}
        Err(CallError::Declined(why)) => tracing::info!(
            "note: {} does not start with its default settings: {why}",
            plugin.name()
        ),
        Err(fault) => bail!("init {fault}"),
    }
    Ok(plugin)
}

/// Runs a tool to its end. `remedy` says how to install it.
fn run(command: &mut Command, remedy: &str) -> Result<Output> {
    command.output().map_err(|error| {
        let tool = command.get_program().display();
        match error.kind() {
            ErrorKind::NotFound => anyhow!("{tool} is not on the PATH; {remedy}"),
            _ => anyhow!("cannot run {tool}: {error}"),
        }
    })
}
