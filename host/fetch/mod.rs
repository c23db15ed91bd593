//! The network: name look-ups and HTTP requests. It decides nothing, and follows no redirect.

mod budget;
mod client;
mod connect;
mod dial;
mod dns;
mod download;
mod failure;
mod issuers;
mod pool;
mod request;
mod trust;
mod verifier;

pub use budget::{Budget, Charge};
pub use client::{Access, Client};
pub use dns::Dns;
pub use issuers::Issuers;
pub use request::fetch;
pub use trust::{config as tls_config, install_crypto};
