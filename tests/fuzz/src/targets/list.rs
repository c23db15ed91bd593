//! A file of seeds or of blocked domains.

use std::path::Path;

use crawlhost_model::input::{List, blocked_domain, seed};
use crawlhost_model::link::MAX_URL_BYTES;

type Parser = fn(&str) -> Result<String, String>;

fn entries(path: &Path, content: &[u8], parse: Parser) -> Option<Vec<String>> {
    std::fs::write(path, content).unwrap();
    let mut list = List::open(path, parse).ok()?;
    Some(std::iter::from_fn(|| list.next_entry().unwrap()).collect())
}

pub fn list(data: &[u8]) {
    let mut dice = super::dice(data);
    let file = tempfile::Builder::new()
        .suffix(if dice.bool() { ".csv" } else { ".txt" })
        .tempfile()
        .unwrap();
    let parse: Parser = if dice.bool() { seed } else { blocked_domain };
    let Some(found) = entries(file.path(), data, parse) else {
        return;
    };
    for entry in &found {
        assert!(entry.is_ascii() && entry.len() <= MAX_URL_BYTES);
        let url = if entry.contains("://") {
            entry.clone()
        } else {
            format!("http://{entry}")
        };
        assert_eq!(parse(&url).as_ref(), Ok(entry));
    }
    if let Ok(text) = str::from_utf8(data)
        && !text.contains(['\0', '\r', '\u{feff}'])
    {
        let from_windows = super::utf16(&text.replace('\n', "\r\n"));
        assert_eq!(entries(file.path(), &from_windows, parse), Some(found));
    }
}
