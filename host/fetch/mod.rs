//! The network: name look-ups and HTTP requests. It decides nothing, and follows no redirect.

mod budget;
mod client;
mod connect;
mod dns;
mod download;
mod failure;
mod pool;
mod request;
mod trust;

pub use budget::{Budget, Charge};
pub use client::{Access, Client};
pub use dns::Dns;
pub use request::fetch;
pub use trust::{config as tls_config, install_crypto};
