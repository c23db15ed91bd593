//! Learns each site from the whole archive, before any row is written. So what an export makes of a
//! page does not depend on the order of the crawl.
//!
//! `survey` reads every page once, and `templates` learns from a sample of them what recurs. `model`
//! then gathers the evidence on each page for the classifiers: `originals` finds the page that it
//! may be a view of, `all_in_one` the pages that it may be made of, and `history` looks at its
//! earlier versions.

mod all_in_one;
mod claim;
mod dead_links;
mod history;
mod lowest;
mod model;
mod originals;
mod reader;
mod samples;
mod survey;
mod template_edits;
mod templates;
mod versions;
mod view_shapes;

pub use model::SiteModel;
