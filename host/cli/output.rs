//! Answers on standard output. What came from the web stays text.

use std::io::Write;

use anyhow::Result;
use crawlhost_util::format::{printable, printable_json};

pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    Ok(stdout.write_all(bytes).and_then(|()| stdout.flush())?)
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    bytes(
        format!(
            "{}\n",
            printable_json(&serde_json::to_string_pretty(value)?)
        )
        .as_bytes(),
    )
}

/// Lines under labels.
#[derive(Default)]
pub struct Table(String);

impl Table {
    pub fn line(&mut self, text: &str) {
        self.0 += &format!("{}\n", printable(text).trim_end());
    }

    /// The label stands beside the first line, and is left out if there is none.
    pub fn rows(&mut self, mut label: &str, lines: impl IntoIterator<Item = String>) {
        lines
            .into_iter()
            .for_each(|text| self.line(&format!("{:<12}{text}", std::mem::take(&mut label))));
    }

    pub fn row(&mut self, label: &str, text: String) {
        self.rows(label, [text]);
    }

    pub fn print(self) -> Result<()> {
        bytes(self.0.as_bytes())
    }
}
