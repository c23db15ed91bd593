//! Builds a project into a component, and checks that it loads.

mod borrows;
mod javascript;
mod python;
mod rust;
mod tool;
mod world;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_plugin::{CallError, Limits, Plugin, Role, Runtime};
use crawlhost_util::disk;
use crawlhost_util::format::size;
pub use rust::Target;

use super::roles::role_names;

/// A plugin's source directory.
pub struct Project {
    dir: PathBuf,
    kind: ProjectKind,
}

enum ProjectKind {
    Rust { target: Option<Target> },
    Python { roles: Vec<Role> },
    JavaScript(javascript::Package),
}

impl Project {
    /// Detects the language of the project in `dir`. `target` is only for Rust.
    pub fn open(dir: PathBuf, target: Option<Target>) -> Result<Self> {
        let refuse_target = |language: &str| {
            ensure!(
                target.is_none(),
                "--target is for Rust, and {} is a {language} project; leave it out",
                dir.display()
            );
            Ok(())
        };
        let kind = if dir.join("Cargo.toml").is_file() {
            ProjectKind::Rust { target }
        } else if dir.join("pyproject.toml").is_file() {
            refuse_target("Python")?;
            ProjectKind::Python {
                roles: python::roles(&dir)?,
            }
        } else if dir.join("package.json").is_file() {
            refuse_target("JavaScript")?;
            ProjectKind::JavaScript(javascript::Package::read(&dir)?)
        } else {
            bail!(
                "there is no Cargo.toml, pyproject.toml or package.json in '{}'; give a plugin's folder, \
                 or write one with 'crawlhost plugin new'",
                dir.display()
            )
        };
        Ok(Self { dir, kind })
    }

    /// Builds the plugin, and writes it to `out` or else into the project.
    ///
    /// A crawl may be watching the file, so it is replaced atomically, and only by one that loads.
    pub fn build(&self, out: Option<PathBuf>, limits: Limits) -> Result<()> {
        let component = match &self.kind {
            ProjectKind::Rust { target } => rust::build(&self.dir, *target)?,
            ProjectKind::Python { roles } => python::build(&self.dir, roles)?,
            ProjectKind::JavaScript(package) => package.build(&self.dir)?,
        };
        let plugin =
            check_loads(&component, limits).context("the plugin was built, but does not load")?;

        let file_name = format!("{}.wasm", plugin.name());
        let path = match out {
            Some(out) if names_directory(&out) => out.join(file_name),
            Some(out) => out,
            None => self.dir.join(file_name),
        };
        let parent = path.parent().unwrap_or(Path::new(""));
        std::fs::create_dir_all(parent)
            .with_context(|| format!("cannot make the folder {}", parent.display()))?;
        disk::replace(&path, &component)?;

        let short_path = path.strip_prefix(".").unwrap_or(&path).display();
        tracing::info!(
            "Built {short_path} ({}; {}).",
            role_names(&plugin.roles),
            size(component.len() as u64)
        );
        Ok(())
    }
}

/// Whether a path is a directory, or ends in a slash.
fn names_directory(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// Compiles and starts a component. That also leaves its code in the cache, where a crawl finds it.
fn check_loads(component: &[u8], limits: Limits) -> Result<Plugin> {
    let plugin = Plugin::compile(&Runtime::new(limits, false)?, component, None)?;
    match plugin.start() {
        Ok(_) => {}
        Err(CallError::Returned(reason)) => tracing::info!(
            "note: {} does not start with its default settings: {reason}",
            plugin.name()
        ),
        Err(error) => bail!("init {error}"),
    }
    Ok(plugin)
}
