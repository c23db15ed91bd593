//! The real binary against real sockets.

#[path = "../support/mod.rs"]
mod support;

mod archive;
mod bad_calls;
mod changes;
mod check;
mod cookies;
mod corpus;
mod discovery;
mod dns;
mod duplicates;
mod editions;
mod exit_status;
mod exports;
mod failures;
mod file_links;
mod follow;
mod given_secrets;
mod guards;
mod import;
mod intranet;
mod limits;
mod llms;
mod login;
mod lost_work;
mod network;
#[cfg(feature = "parquet")]
mod parquet;
mod politeness;
mod proxies;
mod records;
mod recovery;
mod replay;
mod replies;
mod retention;
mod revisits;
mod rows;
mod run_limits;
mod rust_docs;
mod scope;
mod scrape;
mod secrets;
mod shells;
mod slips;
mod terms;
mod tls;
mod traps;
mod views;
mod walls;

/// The links of a page that has none.
const NONE: &[&str] = &[];
