//! Tests of the whole handler, on small generated files.

mod file;
mod layout;
mod structure;
mod support;
mod words;
