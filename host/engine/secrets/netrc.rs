//! Reads the passwords for Basic authentication from `.netrc`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use crawlhost_model::input::read_text;
use foldhash::HashMap;
use http::HeaderValue;

#[derive(Default)]
pub struct Netrc {
    /// The `Authorization` for each machine. A `default` entry is left out, since it would go to
    /// every site.
    machines: HashMap<String, HeaderValue>,
    /// True if `$NETRC` is empty.
    pub is_switched_off: bool,
}

impl Netrc {
    /// Reads `$NETRC`, or else `~/.netrc` if there is one.
    pub fn find() -> Result<Self> {
        match std::env::var_os("NETRC").map(PathBuf::from) {
            Some(path) if path.as_os_str().is_empty() => Ok(Self {
                is_switched_off: true,
                ..Self::default()
            }),
            Some(path) => Self::read(&path).context("$NETRC"),
            None => {
                let path = std::env::home_dir().map(|home| home.join(".netrc"));
                let found = path.filter(|path| path.is_file());
                // The file is there for other programs, so it must not stop a crawl.
                let netrc = found.map(|path| Self::read(&path)).transpose();
                let netrc = netrc.inspect_err(|error| tracing::warn!("leaving out {error:#}"));
                Ok(netrc.ok().flatten().unwrap_or_default())
            }
        }
    }

    fn read(path: &Path) -> Result<Self> {
        read_text(path)
            .and_then(|text| Self::parse(&text))
            .with_context(|| path.display().to_string())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut words = Words { rest: text };
        while let Some(word) = words.next() {
            let before = &text[..text.len() - words.rest.len()];
            let problem = || {
                let line = before.matches('\n').count() + 1;
                anyhow!(
                    "line {line}: write it like: machine example.com login NAME password \"A SECRET\""
                )
            };
            match (word.to_ascii_lowercase().as_str(), entries.last_mut()) {
                ("machine", _) => entries.push(Entry {
                    machine: Some(words.next().ok_or_else(problem)?),
                    ..Entry::default()
                }),
                ("default", _) => entries.push(Entry::default()),
                ("login" | "user", Some(entry)) => {
                    entry.login = words.next().ok_or_else(problem)?
                }
                ("password", Some(entry)) => {
                    entry.password = Some(words.next().ok_or_else(problem)?)
                }
                ("account" | "port" | "protocol", _) => _ = words.next(),
                ("macdef", _) => words.skip_past("\n\n"),
                (comment, _) if comment.starts_with('#') => words.skip_past("\n"),
                _ => bail!(problem()),
            }
        }
        let mut netrc = Self::default();
        for entry in entries {
            if let (Some(machine), Some(password)) = (entry.machine, entry.password) {
                let pair = format!("{}:{password}", entry.login);
                let encoded = data_encoding::BASE64.encode(pair.as_bytes());
                let mut value = HeaderValue::try_from(format!("Basic {encoded}"))?;
                value.set_sensitive(true);
                netrc
                    .machines
                    .entry(machine.to_ascii_lowercase())
                    .or_insert(value);
            }
        }
        Ok(netrc)
    }

    pub fn is_empty(&self) -> bool {
        self.machines.is_empty()
    }

    pub fn authorization(&self, host: &str) -> Option<&HeaderValue> {
        self.machines.get(host.trim_matches(['[', ']']))
    }
}

#[derive(Default)]
struct Entry {
    machine: Option<String>,
    login: String,
    password: Option<String>,
}

/// Splits text at white space. As in curl, a word may be in double quotes, with `\` as the escape.
struct Words<'a> {
    rest: &'a str,
}

impl Words<'_> {
    fn next(&mut self) -> Option<String> {
        let rest = Some(self.rest.trim_start()).filter(|rest| !rest.is_empty())?;
        let Some(quoted) = rest.strip_prefix('"') else {
            let word;
            (word, self.rest) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
            return Some(word.into());
        };
        let mut word = String::new();
        let mut chars = quoted.chars();
        while let Some(c) = chars.next().filter(|c| *c != '"') {
            word.extend(if c == '\\' { chars.next() } else { Some(c) });
        }
        self.rest = chars.as_str();
        Some(word)
    }

    fn skip_past(&mut self, end: &str) {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_named_machines_have_a_password() {
        let netrc = Netrc::parse(
            "# machine c.test\nmachine A.test\n login ada\n password \"a \\\"b\" # mine\n\
             macdef init\nmachine d.test login x password y\n\n\
             machine b.test login bo password #1\nmachine a.test login x password y\n\
             default login any password one",
        )
        .unwrap();
        assert_eq!(netrc.machines.len(), 2);
        assert_eq!(netrc.authorization("a.test").unwrap(), "Basic YWRhOmEgImI=");
        assert_eq!(netrc.authorization("b.test").unwrap(), "Basic Ym86IzE=");
    }

    #[test]
    fn an_error_names_the_line_and_quotes_no_word() {
        let error = Netrc::parse("\nmachine a.test login ada password two hush");
        let error = error.err().unwrap().to_string();
        assert!(error.starts_with("line 2:") && !error.contains("hush"));
    }
}
