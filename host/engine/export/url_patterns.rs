//! An export's `--include` and `--exclude`. They are read as the `filter` plugin reads a crawl's.

use std::borrow::Cow;
use std::slice;

use anyhow::{Result, anyhow};
use percent_encoding::percent_decode_str;
use regex::bytes::{RegexSet, RegexSetBuilder};

#[derive(Default)]
pub struct UrlPatterns {
    include: Option<Patterns>,
    exclude: Option<Patterns>,
}

impl UrlPatterns {
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self> {
        Ok(Self {
            include: Patterns::new("include", include)?,
            exclude: Patterns::new("exclude", exclude)?,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.include.is_none() && self.exclude.is_none()
    }

    pub(super) fn admit(&self, url: &str) -> bool {
        let occur = |patterns: &Patterns| patterns.occur_in(url);
        self.include.as_ref().is_none_or(occur) && !self.exclude.as_ref().is_some_and(occur)
    }
}

struct Patterns {
    set: RegexSet,
    /// Whether a pattern has characters that a URL can hold only percent-encoded, as `/café/` does.
    needs_decoding: bool,
}

impl Patterns {
    fn new(flag: &str, sources: &[String]) -> Result<Option<Self>> {
        if sources.is_empty() {
            return Ok(None);
        }
        for source in sources {
            compile(slice::from_ref(source)).map_err(|cause| {
                anyhow!(
                    "--{flag} `{source}` is not a usable regular expression: {cause}; \
                     write `.*` for any text, and `\\` before a literal one of .?*+()[]"
                )
            })?;
        }
        let set = compile(sources)
            .map_err(|cause| anyhow!("the --{flag} patterns are too large together: {cause}"))?;
        let needs_decoding = sources
            .iter()
            .any(|source| !source.is_ascii() || source.contains(' '));
        Ok(Some(Self {
            set,
            needs_decoding,
        }))
    }

    fn occur_in(&self, url: &str) -> bool {
        self.set.is_match(url.as_bytes())
            || (self.needs_decoding && self.set.is_match(&Cow::from(percent_decode_str(url))))
    }
}

fn compile(sources: &[String]) -> Result<RegexSet, String> {
    let set = RegexSetBuilder::new(sources).unicode(false).build();
    set.map_err(|error| {
        // A syntax error draws the pattern over several lines, and gives the reason on the last.
        let message = error.to_string();
        let last_line = message.lines().last().unwrap_or_default();
        last_line.trim_start_matches("error: ").to_owned()
    })
}
