//! Prints commands' results to standard output. `json` and `Table` escape control characters,
//! since their text may come from the web.

use std::io::Write;

use anyhow::Result;
use crawlhost_util::format::{printable, printable_json};

pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(bytes)?;
    Ok(stdout.flush()?)
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    bytes(format!("{}\n", printable_json(&text)).as_bytes())
}

/// Lines of text, most of them beside a label.
#[derive(Default)]
pub struct Table(String);

impl Table {
    pub fn line(&mut self, text: &str) {
        self.0 += printable(text).trim_end();
        self.0 += "\n";
    }

    pub fn row(&mut self, label: &str, text: String) {
        self.rows(label, [text]);
    }

    /// The label stands beside the first line, and is left out if there is none.
    pub fn rows(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        for (index, text) in lines.into_iter().enumerate() {
            let label = if index == 0 { label } else { "" };
            self.line(&format!("{label:<12}{text}"));
        }
    }

    pub fn print(self) -> Result<()> {
        bytes(self.0.as_bytes())
    }
}
