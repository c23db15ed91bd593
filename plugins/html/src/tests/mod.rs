//! Tests of the whole handler, from a page's bytes to what the host receives.

mod charset;
mod content;
mod generated;
mod markdown;
mod metadata;
mod oracle;
mod scan;
mod scripts;
mod sniff;
mod support;
mod template;
