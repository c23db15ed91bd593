//! Rechecks: passes over the journal that find the URLs to queue or parse again.
//!
//! A held URL's text is only in the journal, so holding one costs only its journal line and its
//! record.

pub mod pass;
pub mod wanted;
