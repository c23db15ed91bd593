//! Fills in the files under `templates/`.
//!
//! The lines from `@if ROLE...` to `@end` are kept if the plugin has any of those roles, among which
//! `scraper` counts. `@name@`, `@Type@`, `@Traits@`, `@roles@` and `@role_lines@` are replaced.

use crawlhost_plugin::Role;

use super::names::camel_case;
use super::roles::role_name;

/// Fills in a template for a plugin with this name and these roles.
pub fn render(template: &str, name: &str, roles: &[Role], is_scraper: bool) -> String {
    let roles: Vec<_> = roles.iter().copied().map(role_name).collect();
    let mut lines = Vec::new();
    let mut is_included = true;
    for line in template.lines() {
        if let Some(condition) = line.strip_prefix("@if ") {
            let holds = |word| roles.contains(&word) || (is_scraper && word == "scraper");
            is_included = condition.split(' ').any(holds);
        } else if line == "@end" {
            is_included = true;
        } else if is_included {
            lines.push(line);
        }
    }

    // The suffix keeps a name such as `page` or `self` from clashing with the SDK or the language.
    let type_name = format!("{}Plugin", camel_case(name));
    let traits: Vec<_> = roles.iter().copied().map(camel_case).collect();
    let quoted_roles: Vec<_> = roles.iter().map(|role| format!("\"{role}\"")).collect();
    format!("{}\n", lines.join("\n").trim_end())
        .replace("@name@", name)
        .replace("@Type@", &type_name)
        .replace("@Traits@", &traits.join(", "))
        .replace("@roles@", &quoted_roles.join(", "))
        .replace("@role_lines@", &quoted_roles.join(",\n      "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parts_for_the_given_roles_are_kept() {
        let template = "@Type@: @Traits@\n@if handler scraper\nno\n@end\n@if analyser filter\n@name@ [@roles@]\n\n@end\n";
        let text = render(
            template,
            "my--2nd_try",
            &[Role::Filter, Role::Recrawler],
            false,
        );
        assert_eq!(
            text,
            "My2ndTryPlugin: Filter, Recrawler\nmy--2nd_try [\"filter\", \"recrawler\"]\n"
        );
    }
}
