//! Runs the html plugin's own code on pages for `train.py`, so that no feature is written twice.
//!
//! It reads the paths of UTF-8 pages from standard input, one on each line, and answers for each:
//!
//! - `tokens`: a line of JSON with the page's lines and elements.
//! - `rows MODEL`: the features of its lines, as little-endian 32-bit floats.
//! - `text MODEL`: a line of JSON with its main text.

use std::io::{self, BufWriter, Write};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use crawlhost_html::training::{self, Model};
use serde_json::{Value, json};

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let (command, model) = match &arguments[..] {
        [command] => (command, Model::default()),
        [command, path] => (command, read_model(path)?),
        _ => bail!("give `tokens`, `rows MODEL` or `text MODEL`"),
    };
    let mut out = BufWriter::new(io::stdout().lock());
    for path in io::stdin().lines() {
        let path = path?;
        let html = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
        match command.as_str() {
            "tokens" => writeln!(out, "{}", tokens(&html))?,
            "rows" => out.write_all(&rows(&html, &model))?,
            "text" => writeln!(out, "{}", json!(training::text(&html, &model)))?,
            _ => bail!("there is no command `{command}`; give `tokens`, `rows` or `text`"),
        }
    }
    Ok(out.flush()?)
}

fn read_model(path: &str) -> Result<Model> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {path}"))?;
    Model::parse(&bytes).with_context(|| format!("{path} is cut short"))
}

fn tokens(html: &str) -> Value {
    let (lines, elements) = training::tokens(html);
    let lines = lines
        .iter()
        .map(|line| json!([line.text, line.tokens, line.element]));
    let elements = elements
        .iter()
        .map(|element| json!([element.id, element.parent, element.tokens]));
    json!([lines.collect::<Value>(), elements.collect::<Value>()])
}

fn rows(html: &str, model: &Model) -> Vec<u8> {
    let mut bytes = Vec::new();
    training::for_each_row(html, model, |row| {
        bytes.extend(row.iter().flat_map(|value| value.to_le_bytes()));
    });
    bytes
}
