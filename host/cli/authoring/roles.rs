//! The names that users write and read for plugins' roles.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use crawlhost_plugin::Role;

/// Returns the parser for `--role`.
pub fn role_parser() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.map(possible_value))
        .map(|name| parse_role(&name).expect("clap has checked the name"))
}

/// Finds a role by its short name, or by the name of its interface.
pub fn parse_role(name: &str) -> Option<Role> {
    Role::ALL
        .into_iter()
        .find(|role| possible_value(*role).matches(name, false))
}

fn possible_value(role: Role) -> PossibleValue {
    let help = match role {
        Role::Handler => "Reads a type of response, for its links and text",
        Role::Analyser => "Adds fields or a quality to each page",
        Role::Classifier => "Tells documents from views, login walls and soft 404s",
        Role::Filter => "Refuses URLs (also url-filter)",
        Role::Prioritizer => "Decides which URLs come first",
        Role::Recrawler => "Decides when --recrawl visits a page again",
    };
    PossibleValue::new(role_name(role))
        .alias(role.interface())
        .help(help)
}

/// Returns a role's short name, such as `filter` for the interface `url-filter`.
pub fn role_name(role: Role) -> &'static str {
    role.interface().trim_start_matches("url-")
}

/// Lists the short names of roles, with commas between them.
pub fn role_names(roles: &[Role]) -> String {
    let names: Vec<_> = roles.iter().copied().map(role_name).collect();
    names.join(", ")
}
