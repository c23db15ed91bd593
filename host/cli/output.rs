//! Prints commands' results to standard output. `json` and `Table` escape control characters,
//! since their text may come from the web.

use std::io::Write;

use anyhow::Result;
use crawlhost_util::format::{printable, printable_json};
use serde::Serialize;

pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(bytes)?;
    Ok(stdout.flush()?)
}

pub fn json(value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    bytes(format!("{}\n", printable_json(&text)).as_bytes())
}

/// Lines of text, most of them beside a label. The dashboard gets it as JSON.
#[derive(Default, Serialize)]
pub struct Table(Vec<Entry>);

#[derive(Serialize)]
struct Entry {
    label: Option<&'static str>,
    lines: Vec<String>,
}

impl Table {
    pub fn line(&mut self, text: &str) {
        self.0.push(Entry {
            label: None,
            lines: vec![text.into()],
        });
    }

    pub fn row(&mut self, label: &'static str, text: String) {
        self.rows(label, [text]);
    }

    /// The label stands beside the first line, and is left out if there is none.
    pub fn rows(&mut self, label: &'static str, lines: impl IntoIterator<Item = String>) {
        let lines = Vec::from_iter(lines);
        if !lines.is_empty() {
            let label = Some(label);
            self.0.push(Entry { label, lines });
        }
    }

    pub fn print(self) -> Result<()> {
        let mut text = String::new();
        for Entry { label, lines } in self.0 {
            for (index, line) in lines.into_iter().enumerate() {
                let line = match label {
                    Some(label) if index == 0 => format!("{label:<12}{line}"),
                    Some(_) => format!("{:<12}{line}", ""),
                    None => line,
                };
                text += printable(&line).trim_end();
                text += "\n";
            }
        }
        bytes(text.as_bytes())
    }
}
