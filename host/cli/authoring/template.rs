//! Fills in the files under `templates/`.
//!
//! The lines from `@if ROLE...` to `@end` are kept if the plugin has any of those roles. `@name@`,
//! `@Type@`, `@Traits@` and `@roles@` are replaced.

use crawlhost_plugin::Role;

use super::role_name;

pub fn render(template: &str, name: &str, roles: &[Role]) -> String {
    let (mut lines, mut keeping) = (Vec::new(), true);
    for line in template.lines() {
        match line.strip_prefix("@if ") {
            Some(any) => {
                keeping = any
                    .split(' ')
                    .any(|word| roles.iter().any(|role| role_name(*role) == word))
            }
            None if line == "@end" => keeping = true,
            None => lines.extend(keeping.then_some(line)),
        }
    }
    let list = |item: fn(&str) -> String| {
        roles
            .iter()
            .map(|role| item(role_name(*role)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    // The suffix keeps a name such as `page` or `self` from clashing with the SDK or the language.
    format!("{}\n", lines.join("\n").trim_end())
        .replace("@name@", name)
        .replace("@Type@", &format!("{}Plugin", camel_case(name)))
        .replace("@Traits@", &list(camel_case))
        .replace("@roles@", &list(|role| format!("\"{role}\"")))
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
