//! Splits off YAML front matter, and finds the title in it.
//!
//! Only one scalar is wanted, which does not repay the size of a YAML parser.

use crawlhost_markdown::Words;

/// Returns the title that a file's front matter gives, and the rest of the file.
pub fn split(source: &str) -> (Option<String>, &str) {
    match find(source) {
        Some((yaml, body)) => (title(yaml), body),
        None => (None, source),
    }
}

fn find(source: &str) -> Option<(&str, &str)> {
    let (first_line, rest) = source.split_once('\n')?;
    if first_line.trim_end() != "---" {
        return None;
    }
    let mut at = 0;
    for line in rest.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            let yaml = &rest[..at];
            return is_mapping(yaml).then(|| (yaml, &rest[at + line.len()..]));
        }
        at += line.len();
    }
    None
}

/// Tells front matter from text between two rules.
fn is_mapping(yaml: &str) -> bool {
    let first_entry = yaml
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    match first_entry {
        Some(line) => line.contains(": ") || line.ends_with(':'),
        None => yaml.trim().is_empty(),
    }
}

fn title(yaml: &str) -> Option<String> {
    let mut lines = yaml.lines();
    let first = lines.find_map(|line| line.strip_prefix("title:"))?.trim();
    let is_block = first.starts_with(['>', '|']);
    let mut words = Words::default();
    if !is_block {
        words.push(first);
    }
    for line in lines.take_while(|line| line.starts_with([' ', '\t'])) {
        words.end_word();
        words.push(line);
    }
    let value = words.text();
    let title = match value.chars().next()? {
        _ if is_block => value.into(),
        quote @ ('"' | '\'') => unquote(&value[1..], quote),
        '#' => return None,
        _ => value.split(" #").next()?.into(),
    };
    let mut words = Words::default();
    words.push(&title);
    Some(words.text().to_owned()).filter(|title| !title.is_empty())
}

/// Reads a quoted scalar, given what follows its opening quote.
fn unquote(rest: &str, quote: char) -> String {
    let mut value = String::new();
    let mut characters = rest.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\'' if quote == '\'' && characters.next_if_eq(&'\'').is_some() => value.push('\''),
            '\\' if quote == '"' => value.extend(unescape(&mut characters)),
            _ if character == quote => break,
            _ => value.push(character),
        }
    }
    value
}

/// Reads what follows a backslash.
fn unescape(characters: &mut impl Iterator<Item = char>) -> Option<char> {
    let digits = match characters.next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        'n' | 'r' | 't' => return Some(' '),
        character => return Some(character),
    };
    let hex: String = characters.take(digits).collect();
    char::from_u32(u32::from_str_radix(&hex, 16).ok()?)
}
