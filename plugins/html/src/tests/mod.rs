//! Tests of the whole handler, from a page's bytes to what the host receives.

mod charset;
mod content;
mod generated;
mod losses;
mod markdown;
mod meaning;
mod metadata;
mod oracle;
mod product;
mod scan;
mod scripts;
mod selectors;
mod settings;
mod sniff;
mod support;
mod template;
