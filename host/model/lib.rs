//! The values that the other crates pass to each other, and the parsers that make them.

pub mod fingerprint;
pub mod input;
pub mod journal;
pub mod link;
pub mod page;
pub mod proxies;
pub mod request;
pub mod response;
pub mod robots;
pub mod seen_cache;
pub mod session;
pub mod site;
pub mod verdict;
pub mod web;
