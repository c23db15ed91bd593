//! Finds the URLs that JavaScript spells out: what it imports or names, and where it sends the browser.
//!
//! It reads tokens and runs nothing, so a URL counts only where one whole string literal gives it.
//! It takes linear time, and no memory except for the URL being reported.

mod files;
mod imports;
mod lexer;
mod literal;
mod navigations;
#[cfg(test)]
mod tests;

pub use files::{Place, files};
pub use imports::{imports, is_url_specifier};
pub use navigations::{Navigation, navigations};
