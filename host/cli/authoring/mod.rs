//! The plugin author's loop: write a project, build it, try it and look inside it.
//!
//! Plugins are loaded and run here by the code that a crawl uses, so that what works here works there.

mod build;
mod inspect;
mod report;
mod scaffold;
mod sdk;
mod template;
mod test_run;

use std::path::Path;

use anyhow::{Context, Result};
pub use build::{Project, Target};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use crawlhost_plugin::{Limits, Plugin, Role, Runtime, is_shipped};
pub use inspect::inspect;
pub use scaffold::{Language, Scaffold};
pub use test_run::{TestContext, TestRun};

/// Parses `--role`.
pub fn role_parser() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.map(describe_role))
        .map(|name| role_named(&name).expect("clap has checked the name"))
}

/// Finds a role by its short name or by its interface's.
fn role_named(name: &str) -> Option<Role> {
    Role::ALL
        .into_iter()
        .find(|role| describe_role(*role).matches(name, false))
}

fn describe_role(role: Role) -> PossibleValue {
    let help = match role {
        Role::Handler => "Reads a type of response, for its links and text",
        Role::Analyser => "Adds fields or a quality to each page",
        Role::Filter => "Refuses URLs (also url-filter)",
        Role::Prioritizer => "Decides which URLs come first",
        Role::Recrawler => "Decides when --recrawl visits a page again",
    };
    PossibleValue::new(role_name(role))
        .alias(role.interface())
        .help(help)
}

/// Marks an error as a wrong call, where the plugin is not to blame.
#[derive(Debug)]
pub struct UsageError(pub anyhow::Error);

impl std::fmt::Display for UsageError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl std::error::Error for UsageError {}

fn role_name(role: Role) -> &'static str {
    role.interface().trim_start_matches("url-")
}

fn role_names(roles: &[Role]) -> String {
    roles
        .iter()
        .map(|role| role_name(*role))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Compiles a file or a shipped plugin, with its debug messages shown. Also returns its size.
fn load(source: &Path, limits: Limits) -> Result<(Plugin, usize)> {
    let load = || {
        anyhow::ensure!(
            !source.is_dir() || is_shipped(source),
            "it is a folder; give the .wasm file that is built in it"
        );
        let (bytes, file) = (
            crawlhost_plugin::bytes_of(source)?,
            (!is_shipped(source)).then(|| source.into()),
        );
        Ok((
            Plugin::compile(&Runtime::new(limits, true)?, &bytes, file)?,
            bytes.len(),
        ))
    };
    load().with_context(|| format!("cannot load {}", source.display()))
}
