//! The network: name look-ups and HTTP requests. It decides nothing, and follows no redirect.

mod body;
mod budget;
mod client;
mod connect;
mod dial;
mod dns;
mod error;
mod issuers;
mod pool;
mod request;
mod tls;
mod verifier;

pub use budget::{MemoryBudget, Reservation};
pub use client::{Client, ClientConfig};
pub use dns::Dns;
pub use issuers::Issuers;
pub use request::fetch;
pub use tls::{config as tls_config, install_crypto};
