//! Converts names such as `url-filter` to the forms that source code has.

pub fn camel_case(name: &str) -> String {
    let words = name
        .split(['-', '_'])
        .filter_map(|word| word.split_at_checked(1));
    words
        .map(|(first, rest)| first.to_uppercase() + rest)
        .collect()
}

pub fn lower_camel_case(name: &str) -> String {
    let (first, rest) = name.split_once('-').unwrap_or((name, ""));
    first.to_owned() + &camel_case(rest)
}
