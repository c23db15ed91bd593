//! The WIT world of a project that has no SDK: its own copy of the interface, and the roles it lists.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use crawlhost_plugin::Role;

use crate::cli::authoring::roles::{parse_role, role_names};

/// The name of the world that [`with_world`] adds.
pub const NAME: &str = "these-roles";

/// Parses the names in a project's list of roles.
pub fn parse_roles(names: &[String]) -> Result<Vec<Role>> {
    let parse = |name: &String| {
        parse_role(name).with_context(|| {
            let choices = role_names(&Role::ALL);
            format!("{name:?} is not a role; choose from {choices}")
        })
    };
    names.iter().map(parse).collect()
}

/// Reads the project's copy of the interface.
pub fn read_wit(dir: &Path) -> Result<String> {
    let path = dir.join("wit/plugin.wit");
    fs::read_to_string(&path).map_err(|error| {
        anyhow!(
            "cannot read {}: {error}; 'crawlhost plugin new --lang python' writes one to copy",
            path.display()
        )
    })
}

/// Returns the interfaces that a plugin with these roles exports, each once.
pub fn exports(roles: &[Role]) -> Vec<&'static str> {
    let roles = Role::ALL.into_iter().filter(|role| roles.contains(role));
    std::iter::once("lifecycle")
        .chain(roles.map(Role::interface))
        .collect()
}

/// Returns the WIT, plus one world that has all these roles. componentize-py 0.25 panics if it is
/// given several worlds, and the JavaScript compilers take only one.
pub fn with_world(wit: &str, roles: &[Role]) -> String {
    let exports: String = exports(roles)[1..]
        .iter()
        .map(|interface| format!(" export {interface};"))
        .collect();
    format!("{wit}\nworld {NAME} {{ include base;{exports} }}\n")
}
