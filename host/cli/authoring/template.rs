//! Fills in the files under `templates/`.
//!
//! The lines from `@if ROLE...` to `@end` are kept if the plugin has any of those roles. `@name@`,
//! `@Type@`, `@Traits@` and `@roles@` are replaced.

use crawlhost_plugin::Role;

use super::roles::role_name;

/// Fills in a template for a plugin with this name and these roles.
pub fn render(template: &str, name: &str, roles: &[Role]) -> String {
    let roles: Vec<_> = roles.iter().copied().map(role_name).collect();
    let mut lines = Vec::new();
    let mut is_included = true;
    for line in template.lines() {
        if let Some(condition) = line.strip_prefix("@if ") {
            is_included = condition.split(' ').any(|role| roles.contains(&role));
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
}

fn camel_case(name: &str) -> String {
    let words = name
        .split(['-', '_'])
        .filter_map(|word| word.split_at_checked(1));
    words
        .map(|(first, rest)| first.to_uppercase() + rest)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parts_for_the_given_roles_are_kept() {
        let template = "@Type@: @Traits@\n@if handler\nno\n@end\n@if analyser filter\n@name@ [@roles@]\n\n@end\n";
        let text = render(template, "my--2nd_try", &[Role::Filter, Role::Recrawler]);
        assert_eq!(
            text,
            "My2ndTryPlugin: Filter, Recrawler\nmy--2nd_try [\"filter\", \"recrawler\"]\n"
        );
    }
}
