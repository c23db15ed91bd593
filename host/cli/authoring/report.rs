//! Labelled lines on standard output. Whatever a page or a plugin wrote stays text.

use std::fmt::Display;
use std::io::{Result, Write, stdout};

use crawlhost_util::format::printable;

pub fn heading(text: impl Display) -> Result<()> {
    writeln!(stdout(), "{}", printable(&text.to_string()))
}

pub fn row(label: &str, value: impl Display) -> Result<()> {
    heading(format_args!("  {label:<9} {value}"))
}

/// The label stands only before the first.
pub fn rows(label: &str, values: impl IntoIterator<Item: Display>) -> Result<()> {
    values
        .into_iter()
        .enumerate()
        .try_for_each(|(index, value)| row(if index == 0 { label } else { "" }, value))
}
