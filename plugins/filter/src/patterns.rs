//! A set of regular expressions, searched for in one pass over a URL.

use std::borrow::Cow;
use std::error::Error;
use std::slice;

use crawlhost_sdk::{Result, Settings};
use percent_encoding::percent_decode_str;
use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;

/// The limit on the compiled patterns. One such as `(a{999}){999}` expands enormously.
const MAX_AUTOMATON_BYTES: usize = 8 << 20;

/// The compiled patterns of one setting.
///
/// Only the lazy DFA is linked in, without Unicode tables: URLs are ASCII, and the component stays
/// small.
pub struct Patterns {
    sources: Vec<String>,
    automaton: DFA,
    cache: Cache,
    /// Whether a pattern has characters that a URL can hold only percent-encoded, as `/café/` does.
    needs_decoding: bool,
}

impl Patterns {
    /// Compiles every value of a setting. Returns `None` if the setting was not given.
    pub fn from_setting(settings: &Settings, name: &str) -> Result<Option<Self>> {
        let sources: Vec<String> = settings.all(name).map(String::from).collect();
        if sources.is_empty() {
            return Ok(None);
        }
        let automaton = compile(&sources).map_err(|cause| explain_error(name, &sources, &cause))?;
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

    /// Returns a pattern that occurs in the URL, if any does.
    pub fn find(&mut self, url: &str) -> Result<Option<&str>> {
        let mut found = self.search(url.as_bytes())?;
        if found.is_none() && self.needs_decoding {
            let decoded = Cow::from(percent_decode_str(url));
            found = self.search(&decoded)?;
        } else if found.is_none() && url.contains('%') {
            found = self.search(&decode_unreserved(url))?;
        }
        Ok(found.map(|index| self.sources[index].as_str()))
    }

    /// Returns the index of the pattern whose match ends first.
    fn search(&mut self, text: &[u8]) -> Result<Option<usize>> {
        let input = Input::new(text).earliest(true);
        let found = self.automaton.try_search_fwd(&mut self.cache, &input)?;
        Ok(found.map(|found| found.pattern().as_usize()))
    }
}

/// Undoes the escapes that need none. To a server, `/%73ecret` is `/secret` (RFC 3986, section 2.3).
fn decode_unreserved(url: &str) -> Vec<u8> {
    let mut parts = url.split('%');
    let mut decoded = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let byte = part
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok());
        match byte.filter(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(byte)) {
            Some(byte) => decoded.extend([byte].into_iter().chain(part[2..].bytes())),
            None => decoded.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    decoded
}

fn compile(sources: &[String]) -> Result<DFA, String> {
    let nfa_config = thompson::Config::new()
        .utf8(false)
        .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
    DFA::builder()
        .configure(DFA::config().skip_cache_capacity_check(true))
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(nfa_config)
        .build_many(sources)
        .map_err(|error| root_cause(&error))
}

/// The innermost cause of an error, on one line.
fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    // A syntax error draws the pattern over several lines, and gives the reason on the last.
    let message = error.to_string();
    let last_line = message.lines().last().unwrap_or_default();
    last_line.trim_start_matches("error: ").to_owned()
}

/// The message for patterns that did not compile together. It names the first that also fails
/// alone, if one does.
fn explain_error(setting: &str, sources: &[String], joint_cause: &str) -> String {
    for source in sources {
        if let Err(cause) = compile(slice::from_ref(source)) {
            return format!(
                "--{setting} `{source}` is not a usable regular expression: {cause}; \
                 write `.*` for any text, and `\\` before a literal one of .?*+()[]"
            );
        }
    }
    format!("the --{setting} patterns are too large together: {joint_cause}")
}
