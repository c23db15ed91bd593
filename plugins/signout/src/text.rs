//! Recognises a sign-out link by its anchor text.

use crate::phrases::{self, normalise};
use crate::url;

/// The most words that may come with a phrase. A user's name or "of all devices" fits, and more
/// make a headline.
const MAX_EXTRA_WORDS: usize = 4;
/// Words that, after a phrase, make the text a topic and not a command.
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
/// What may come before a phrase, in normalised form.
const LEAD_INS: &[&str] = &["clickhereto", "clickto"];

/// Whether the anchor text of a link to `url` says that it signs out.
pub fn signs_out(text: &str, url: &str) -> bool {
    has_phrase_as_a_clause(text) || starts_as_a_command(text, url)
}

/// Whether a short text has a clause that is only a phrase, as in "Sign out", "Salir (ana)" and
/// "Not Anna? Log out".
fn has_phrase_as_a_clause(text: &str) -> bool {
    if text.split_whitespace().count() > phrases::MAX_WORDS + MAX_EXTRA_WORDS {
        return false;
    }
    text.split(['(', ')', '[', ']', '（', '）', '?', '|'])
        .map(normalise)
        .any(|clause| phrases::is_phrase(strip_lead_in(&clause)))
}

fn strip_lead_in(clause: &str) -> &str {
    LEAD_INS
        .iter()
        .find_map(|lead_in| clause.strip_prefix(lead_in))
        .unwrap_or(clause)
}

/// Whether the text is a command that starts with a phrase, as "Log out anna" and "Sign out of all
/// devices" are, and "Logout procedure" is not.
fn starts_as_a_command(text: &str, url: &str) -> bool {
    let words: Vec<_> = text
        .split_whitespace()
        .map(normalise)
        .filter(|word| !word.is_empty())
        .collect();
    let Some(phrase_length) = leading_phrase_length(&words) else {
        return false;
    };
    let extra_words = &words[phrase_length..];
    let is_topic = extra_words
        .iter()
        .any(|word| TOPIC_WORDS.contains(&word.as_str()));
    // An article's URL tends to spell out its title.
    let title = words.concat();
    let is_title = url::decode(url)
        .split('/')
        .any(|segment| normalise(segment).contains(&title));
    extra_words.len() <= MAX_EXTRA_WORDS && !is_topic && !is_title && !text.ends_with('?')
}

/// The number of words in the longest unambiguous phrase that `words` start with.
fn leading_phrase_length(words: &[String]) -> Option<usize> {
    let max_length = words.len().min(phrases::MAX_WORDS);
    (1..=max_length).rfind(|&length| phrases::is_unambiguous(&words[..length].concat()))
}
