//! `--extract`, `--select` and `--drop`, which are settings of the plugins `extract` and `html`.

use anyhow::{Context, Result, ensure};
use crawlhost_model::input::read_text;

use super::options::Options;

const MAX_RULES_BYTES: usize = 256 << 10;

impl Options {
    /// Reads the file that `--extract` names. A crawl remembers its text, and so an export needs
    /// no file, on this machine or another.
    pub fn with_rules_read(mut self) -> Result<Self> {
        let Some(path) = &self.extract else {
            return Ok(self);
        };
        let mut rules = String::new();
        if !path.as_os_str().is_empty() {
            let flag = format!("--extract {}", path.display());
            rules = read_text(path).with_context(|| format!("cannot read {flag}"))?;
            ensure!(
                !rules.trim().is_empty(),
                "{flag} is empty; start a rule with [[record]]"
            );
            ensure!(
                rules.len() <= MAX_RULES_BYTES,
                "{flag} is over 256 KiB; give a TOML file of rules"
            );
        }
        self.extract_rules = Some(rules);
        Ok(self)
    }

    /// Returns the text of the rules for records, if there are any.
    pub fn rules(&self) -> Option<&str> {
        self.extract_rules.as_deref().filter(|it| !it.is_empty())
    }

    /// Returns the three flags as `(PLUGIN.KEY, VALUE)`.
    pub(super) fn scraping_settings(&self) -> Vec<(String, String)> {
        let mut settings = Vec::new();
        if let Some(rules) = self.rules() {
            settings.push(("extract.rules".into(), rules.into()));
            if let Some(name) = self.extract.as_ref().and_then(|path| path.file_name()) {
                settings.push(("extract.file".into(), name.to_string_lossy().into()));
            }
        }
        for (key, selectors) in [("html.select", &self.select), ("html.drop", &self.drop)] {
            let given = selectors.iter().filter(|css| !css.is_empty());
            settings.extend(given.map(|css| (key.into(), css.clone())));
        }
        settings
    }
}
