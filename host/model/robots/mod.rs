//! Parses and applies robots.txt, by RFC 9309.
//!
//! `texting_robots` does the matching. It is handed one group of rules in one spelling, because its
//! own choice of groups and its comparison of escapes depart from the RFC.

mod parse;
mod rules;
pub mod terms;
#[cfg(test)]
mod tests;

pub use parse::{MAX_BYTES, RobotsFile, parse, product_token};
pub use rules::{Rules, forbidding_line};
