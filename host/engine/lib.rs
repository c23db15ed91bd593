//! Runs one crawl on one machine: it joins the core's decisions to threads, sockets, plugins and files.

pub mod config;
pub mod control;
pub mod crawl_dir;
pub mod driver;
pub mod export;
pub mod logging;
pub mod process;
pub mod retention;
pub mod terminal;
