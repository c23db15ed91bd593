//! The URLs that a handler or an analyser has picked.

use anyhow::{Result, anyhow, ensure};
use regex::RegexSet;

const MAX_PATTERNS: usize = 256;
const MAX_TOTAL_BYTES: usize = 64 << 10;

/// The regular expressions in a manifest. Without any, a plugin is for every URL.
#[derive(Clone, Default)]
pub struct UrlPatterns {
    pub sources: Vec<String>,
    is_too_large: bool,
    compiled: Option<RegexSet>,
}

impl UrlPatterns {
    pub(crate) fn add(&mut self, pattern: String) {
        let bytes = pattern.len() + self.sources.iter().map(String::len).sum::<usize>();
        self.is_too_large |= self.sources.len() == MAX_PATTERNS || bytes > MAX_TOTAL_BYTES;
        if !self.is_too_large {
            self.sources.push(pattern);
        }
    }

    /// Must be called once all patterns are added. The library bounds their compiled size.
    pub(crate) fn compile(&mut self) -> Result<()> {
        ensure!(
            !self.is_too_large,
            "it has over 256 URL patterns, or 64 KiB of them; give it fewer"
        );
        if !self.sources.is_empty() {
            let set = RegexSet::new(&self.sources).map_err(|error| {
                let message = error.to_string();
                let cause = message.lines().last().unwrap_or_default();
                let cause = cause.trim_start_matches("error: ");
                let is_bad = |source: &&String| regex::Regex::new(source).is_err();
                let bad = self.sources.iter().find(is_bad).unwrap_or(&self.sources[0]);
                anyhow!("its URL pattern '{bad}' cannot be used: {cause}; correct its manifest")
            })?;
            self.compiled = Some(set);
        }
        Ok(())
    }

    pub fn admit(&self, url: &str) -> bool {
        self.compiled.as_ref().is_none_or(|set| set.is_match(url))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compiled(sources: &[&str]) -> Result<UrlPatterns> {
        let mut patterns = UrlPatterns::default();
        sources.iter().for_each(|it| patterns.add((*it).into()));
        patterns.compile().map(|()| patterns)
    }

    #[test]
    fn any_pattern_admits_a_url_and_a_bad_one_is_named() {
        assert!(compiled(&[]).unwrap().admit("https://a.test/"));
        let patterns = compiled(&["/shop/", r"\?id=\d+$"]).unwrap();
        assert!(
            patterns.admit("https://a.test/shop/awl") && patterns.admit("https://a.test/?id=1")
        );
        assert!(!patterns.admit("https://a.test/about"));
        let error = compiled(&["a", "(b"]).err().unwrap().to_string();
        assert!(
            error.contains("'(b'") && error.contains("unclosed"),
            "{error}"
        );
        assert!(compiled(&["a"; MAX_PATTERNS + 1]).is_err());
    }
}
