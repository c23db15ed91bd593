//! Knows a sign-out by the text of its link.

use crate::phrases::{self, key};
use crate::url;

/// A user's name or "of all devices" fits in this many words. More make a headline.
const MAX_FURTHER_WORDS: usize = 4;
/// After a phrase, one of these makes the text a topic and not a command.
const TOPIC_WORDS: &[&str] = &[
    "api",
    "behavior",
    "behaviour",
    "bug",
    "button",
    "configuration",
    "does",
    "doesnt",
    "endpoint",
    "error",
    "errors",
    "event",
    "example",
    "explained",
    "fails",
    "faq",
    "flow",
    "guide",
    "help",
    "how",
    "instructions",
    "is",
    "issue",
    "issues",
    "link",
    "not",
    "options",
    "page",
    "policy",
    "problem",
    "problems",
    "procedure",
    "procedures",
    "process",
    "redirect",
    "settings",
    "sheet",
    "tips",
    "tutorial",
    "url",
    "why",
];
const LEAD_INS: &[&str] = &["clickhereto", "clickto"];

pub fn signs_out(text: &str, url: &str) -> bool {
    has_phrase_as_a_clause(text) || starts_as_a_command(text, url)
}

/// As in "Sign out", "Salir (ana)" and "Not Anna? Log out".
fn has_phrase_as_a_clause(text: &str) -> bool {
    let is_short = text.split_whitespace().count() <= phrases::MAX_WORDS + MAX_FURTHER_WORDS;
    is_short
        && text
            .split(['(', ')', '[', ']', '（', '）', '?', '|'])
            .map(key)
            .any(|clause| {
                let phrase = LEAD_INS
                    .iter()
                    .find_map(|lead_in| clause.strip_prefix(lead_in));
                phrases::is_phrase(phrase.unwrap_or(&clause))
            })
}

/// As in "Log out anna" and "Sign out of all devices", but not "Logout procedure".
fn starts_as_a_command(text: &str, url: &str) -> bool {
    let words: Vec<_> = text
        .split_whitespace()
        .map(key)
        .filter(|word| !word.is_empty())
        .collect();
    let mut lengths = (1..=words.len().min(phrases::MAX_WORDS)).rev();
    let Some(length) = lengths.find(|&length| phrases::is_clear(&words[..length].concat())) else {
        return false;
    };
    let further = &words[length..];
    let is_topic = further
        .iter()
        .any(|word| TOPIC_WORDS.contains(&word.as_str()));
    // An article's URL tends to spell out its title.
    let title = words.concat();
    let is_title = url::decode(url)
        .split('/')
        .any(|segment| key(segment).contains(&title));
    further.len() <= MAX_FURTHER_WORDS && !is_topic && !is_title && !text.ends_with('?')
}
