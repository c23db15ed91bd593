//! Makes records of HTML pages, by the rules that `--extract` reads from a file.

mod field;
mod number;
mod page;
mod query;
mod rule;
mod rules_file;
#[cfg(test)]
mod tests;
mod text;

use crawlhost_sdk::{Analyser, Document, Manifest, Output, Page, Plugin, Result, Settings};

use crate::page::PageContext;
use crate::rule::Rule;

struct Extract {
    rules: Vec<Rule>,
}

impl Plugin for Extract {
    fn manifest() -> Manifest {
        Manifest::new(
            "extract",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .setting("rules", "The rules, as TOML")
        .setting_with_default("file", "What errors call the rules", "rules")
    }

    fn new(settings: &Settings) -> Result<Self> {
        let rules = match settings.all("rules").last() {
            Some(text) => rules_file::parse(text, &settings.require::<String>("file")?)?,
            None => Vec::new(),
        };
        Ok(Self { rules })
    }
}

impl Analyser for Extract {
    fn analyse(&mut self, page: &Page, _: &Document, out: &mut Output) -> Result {
        if !out.wants_records() || !matches!(&*page.mime(), "text/html" | "application/xhtml+xml") {
            return Ok(());
        }
        let url = page.url();
        let mut rules: Vec<_> = self.rules.iter().collect();
        rules.retain(|rule| rule.takes(&url, out));
        if rules.is_empty() {
            return Ok(());
        }
        let dom = page::parse(&page.text());
        let root = dom.root().ok_or("the page has no elements")?;
        let context = PageContext::of(root, &url);
        for rule in rules {
            rule.apply(root, &context, out);
        }
        Ok(())
    }
}

crawlhost_sdk::plugin!(Extract: Analyser);
