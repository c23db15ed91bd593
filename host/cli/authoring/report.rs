//! Prints labelled lines to standard output. Text from a page or a plugin is made printable first,
//! so that it cannot control the terminal.

use std::fmt::Display;
use std::io::{Result, Write, stdout};

use crawlhost_util::format::printable;

pub fn heading(text: impl Display) -> Result<()> {
    writeln!(stdout(), "{}", printable(&text.to_string()))
}

pub fn row(label: &str, value: impl Display) -> Result<()> {
    heading(format_args!("  {label:<9} {value}"))
}

/// Prints a row for each value, with the label only on the first.
pub fn rows(mut label: &str, values: impl IntoIterator<Item: Display>) -> Result<()> {
    for value in values {
        row(label, value)?;
        label = "";
    }
    Ok(())
}
