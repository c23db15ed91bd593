//! Rechecks: passes over the journal for URLs to take up again.
//!
//! A held URL is kept nowhere else, so holding one costs only its journal line and its record.

pub mod pass;
pub mod wanted;
