//! A set of regular expressions, searched for in one pass over a URL.

use std::borrow::Cow;
use std::error::Error;

use crawlhost_sdk::{Result, Settings};
use percent_encoding::percent_decode_str;
use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;

/// Bounds what a pattern such as `(a{999}){999}` may unfold into.
const MAX_AUTOMATON_BYTES: usize = 8 << 20;

/// Only the lazy DFA is linked in, without Unicode tables: URLs are ASCII, and the component stays small.
pub struct Patterns {
    sources: Vec<String>,
    automaton: DFA,
    cache: Cache,
    /// Whether a pattern has characters that a URL can hold only percent-encoded, as `/café/` does.
    needs_decoding: bool,
}

impl Patterns {
    /// `None` if the setting was not given.
    pub fn from_setting(settings: &Settings, name: &str) -> Result<Option<Self>> {
        let sources: Vec<String> = settings.all(name).map(String::from).collect();
        if sources.is_empty() {
            return Ok(None);
        }
        let automaton = compile(&sources).map_err(|cause| {
            match sources
                .chunks(1)
                .find_map(|source| Some((&source[0], compile(source).err()?)))
            {
                Some((source, cause)) => format!(
                    "--{name} `{source}` is not a usable regular expression: {cause}; \
                     write `.*` for any text, and `\\` before a literal one of .?*+()[]"
                ),
                None => format!("the --{name} patterns are too large together: {cause}"),
            }
        })?;
        let needs_decoding = sources
            .iter()
            .any(|source| !source.is_ascii() || source.contains(' '));
        Ok(Some(Self {
            sources,
            cache: automaton.create_cache(),
            automaton,
            needs_decoding,
        }))
    }

    /// A pattern that occurs in the URL.
    pub fn find(&mut self, url: &str) -> Result<Option<&str>> {
        let mut search = |bytes: &[u8]| {
            self.automaton
                .try_search_fwd(&mut self.cache, &Input::new(bytes).earliest(true))
        };
        let mut found = search(url.as_bytes())?;
        if found.is_none() && self.needs_decoding {
            found = search(&Cow::from(percent_decode_str(url)))?;
        }
        Ok(found.map(|found| self.sources[found.pattern().as_usize()].as_str()))
    }
}

fn compile(sources: &[String]) -> Result<DFA, String> {
    DFA::builder()
        .configure(DFA::config().skip_cache_capacity_check(true))
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(
            thompson::Config::new()
                .utf8(false)
                .nfa_size_limit(Some(MAX_AUTOMATON_BYTES)),
        )
        .build_many(sources)
        .map_err(|error| {
            let mut cause: &dyn Error = &error;
            while let Some(deeper) = cause.source() {
                cause = deeper;
            }
            // A syntax error draws the pattern over several lines, and gives the reason on the last.
            cause
                .to_string()
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .to_owned()
        })
}
