//! Writes the records that plugins make of pages, as JSON Lines or CSV.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result, bail, ensure};
use crawlhost_plugin::{Record, RecordFields};
use crawlhost_util::format::{printable_json, suggestion};
use foldhash::HashMap;
use serde_json::Value;

use super::context::ExportContext;
use super::row::Row;
use super::{csv, pipeline};

/// As many as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;
const MAX_COLUMN_NAME_BYTES: usize = 1024;
/// The most types that an error lists.
const MAX_LISTED_TYPES: usize = 20;

/// Formats a record of the page at `url` as a line of JSON.
pub fn record_line(record: &Record, url: &str) -> String {
    let members = &record.json["{".len()..];
    let separator = if members == "}" { "" } else { "," };
    let [kind, url] = [record.kind.as_str(), url].map(Value::from);
    let json = format!(r#"{{"_type":{kind},"_url":{url}{separator}{members}"#);
    printable_json(&json) + "\n"
}

/// Writes the records of one type, or of all, and returns their number.
pub fn jsonl(context: &ExportContext, kind: Option<&str>, out: &mut impl Write) -> Result<u64> {
    for_each_line(context, kind, |line| Ok(out.write_all(line.as_bytes())?))
}

/// Like [`jsonl`], with a column for each field that any record has, in the order of appearance.
pub fn csv(context: &ExportContext, kind: Option<&str>, out: &mut impl Write) -> Result<u64> {
    // The header is known only after the last record.
    let spool = tempfile::tempfile().context("cannot make a temporary file; check TMPDIR")?;
    let mut spool = BufWriter::new(spool);
    let mut columns = Columns::default();
    columns.add("_type".into())?;
    columns.add("_url".into())?;
    let written = for_each_line(context, kind, |line| {
        let RecordFields(fields) = serde_json::from_str(line)?;
        fields
            .into_iter()
            .try_for_each(|(name, _)| columns.add(name))?;
        Ok(spool.write_all(line.as_bytes())?)
    })?;
    let mut spool = spool.into_inner()?;
    spool.rewind()?;
    out.write_all(&csv::line(&columns.names))?;
    for line in BufReader::new(spool).lines() {
        let RecordFields(fields) = serde_json::from_str(&line?)?;
        let mut cells = vec![Value::Null; columns.names.len()];
        for (name, value) in fields {
            cells[columns.positions[&name]] = value;
        }
        out.write_all(&csv::line_of_values(&cells))?;
    }
    Ok(written)
}

#[derive(Default)]
struct Columns {
    names: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Columns {
    fn add(&mut self, name: String) -> Result<()> {
        if !self.positions.contains_key(&name) {
            ensure!(
                self.names.len() < MAX_COLUMNS && name.len() <= MAX_COLUMN_NAME_BYTES,
                "the records have too many fields for a table, or one with too long a name; give --format jsonl"
            );
            self.positions.insert(name.clone(), self.names.len());
            self.names.push(name);
        }
        Ok(())
    }
}

fn for_each_line(
    context: &ExportContext,
    kind: Option<&str>,
    mut write: impl FnMut(&str) -> Result<()>,
) -> Result<u64> {
    let mut written = 0;
    let mut other_kinds = BTreeSet::new();
    let keep = |row: Row| Ok(row.gives_records().then_some((row.url, row.records)));
    pipeline::write_wanted_rows(context, keep, |(url, records)| {
        for record in records.as_slice() {
            if kind.is_none_or(|kind| kind == record.kind) {
                write(&record_line(record, &url))?;
                written += 1;
            } else if other_kinds.len() < MAX_LISTED_TYPES {
                other_kinds.insert(record.kind.clone());
            }
        }
        Ok(())
    })?;
    if written == 0 && context.filter.since.is_none() {
        explain_no_records(context, kind, &other_kinds)?;
    }
    Ok(written)
}

/// Fails if a type was named, so that an empty file does not replace a good one.
fn explain_no_records(
    context: &ExportContext,
    kind: Option<&str>,
    others: &BTreeSet<String>,
) -> Result<()> {
    let others: Vec<_> = others.iter().map(String::as_str).collect();
    let has_rules = context.plugins.plugins().any(|it| it.name() == "extract");
    let advice = match has_rules {
        true => "try the rules on one: crawlhost scrape URL --extract FILE",
        false => "give rules with --extract FILE",
    };
    match kind {
        Some(kind) if !others.is_empty() => bail!(
            "no record has the type '{kind}' (there are: {}){}",
            others.join(", "),
            suggestion(kind, others.iter().copied())
        ),
        Some(_) => bail!("no page gave a record; {advice}"),
        None => tracing::warn!("no page gave a record; {advice}"),
    }
    Ok(())
}
