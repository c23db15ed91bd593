//! Reads a layer of settings from a TOML file, and explains what is wrong with one.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use crawlhost_model::input::read_text;
use crawlhost_util::format::suggestion;

use super::options::Options;

pub fn read(path: &Path) -> Result<Options> {
    let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&text, &path.to_string_lossy())
}

/// Parses settings. An error starts with `source`, and names the line.
pub fn parse(text: &str, source: &str) -> Result<Options> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let before = &text[..offset];
        let line_index = before.matches('\n').count();
        let mut problem = explain(&error, before);
        if let Some(artefact) = text.lines().nth(line_index).and_then(pasting_artefact) {
            problem += &format!(" (the line has {artefact})");
        }
        anyhow!("{source}:{}: {problem}", line_index + 1)
    })
}

/// What toml found wrong with some settings.
#[derive(Debug, PartialEq)]
pub enum TomlProblem<'a> {
    UnknownKey {
        key: &'a str,
        expected: Vec<&'a str>,
    },
    /// A number that must be at least 1 is not.
    NotPositive,
    Other(&'a str),
}

impl<'a> TomlProblem<'a> {
    /// Classifies an error by its wording, since toml's error has no variants. No other code
    /// depends on that wording, and a test checks it.
    pub fn of(error: &'a toml::de::Error) -> Self {
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        if message.starts_with("unknown field")
            && let Some(key) = quoted.next()
        {
            let expected = quoted.collect();
            Self::UnknownKey { key, expected }
        } else if message.contains("nonzero") {
            Self::NotPositive
        } else {
            Self::Other(message.trim())
        }
    }
}

/// `before` is the file's text up to the error.
fn explain(error: &toml::de::Error, before: &str) -> String {
    let TomlProblem::UnknownKey { key, expected } = TomlProblem::of(error) else {
        return format!(
            "{}; write settings like `delay = 0.5` and `scope = \"host\"`",
            error.message().trim()
        );
    };
    let is_in_host_table = !expected.contains(&"scope");
    let hint = suggestion(&key.to_lowercase(), expected);
    if !is_in_host_table {
        format!("no flag is called '{key}'{hint}")
    } else if before.ends_with('.') {
        "a host's name needs quotes, as in [hosts.\"example.com\"]".into()
    } else {
        format!(
            "a host can have its own delay, per-host, max-pages, render and header, but no '{key}'{hint}"
        )
    }
}

/// Describes a character that pasting from a document has left in a line, such as a curly quote.
/// These are hard to see, and toml's error does not name them.
fn pasting_artefact(line: &str) -> Option<&'static str> {
    line.chars().find_map(|c| match c {
        '\u{a0}' | '\u{2000}'..='\u{200f}' | '\u{202f}' | '\u{3000}' | '\u{feff}' => {
            Some("a no-break or invisible space, so type it again")
        }
        '“' | '”' | '„' | '‘' | '’' => {
            Some("curly quotes, where straight ones are needed")
        }
        '`' if line.starts_with("```") => Some("a Markdown fence, which is not part of TOML"),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_pasting_leaves_in_a_config_file_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (line, cause) in [
            ("scope =\u{a0}\"all\"", "no-break"),
            ("scope = “all”", "curly"),
            ("```toml", "fence"),
        ] {
            std::fs::write(&file, format!("delay = 1\n{line}")).unwrap();
            let error = read(file.path()).err().unwrap().to_string();
            assert!(error.contains(":2: ") && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn toml_still_words_its_errors_as_expected() {
        let error_of = |text| toml::from_str::<Options>(text).err().unwrap();
        for (text, expects_scope) in [("dealy = 1", true), ("[hosts.a]\ndealy = 1", false)] {
            let error = error_of(text);
            let TomlProblem::UnknownKey { key, expected } = TomlProblem::of(&error) else {
                panic!("{error}");
            };
            assert_eq!(key, "dealy");
            assert!(expected.contains(&"delay"));
            assert_eq!(expected.contains(&"scope"), expects_scope);
        }
        let zero = error_of("per-host = 0");
        assert_eq!(TomlProblem::of(&zero), TomlProblem::NotPositive);
        let syntax = error_of("delay =");
        assert!(matches!(TomlProblem::of(&syntax), TomlProblem::Other(_)));
    }
}
