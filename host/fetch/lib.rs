//! Name look-ups and HTTP requests. Only this crate knows hickory and hyper's client.
//!
//! [`Dns`] resolves a name, and [`fetch`] makes one request with a [`Client`]. The caller decides
//! what to request and when, and follows any redirect.

mod bandwidth;
mod body;
mod budget;
mod client;
mod config;
mod connect;
mod crowd;
mod dial;
mod dns;
mod error;
mod headers;
mod issuers;
mod pool;
mod proxy;
mod request;
mod signatures;
mod socket;
mod stream;
mod tls;
mod verifier;

pub use bandwidth::Bandwidth;
pub use budget::{MemoryBudget, Reservation};
pub use client::Client;
pub use config::ClientConfig;
pub use dns::Dns;
pub use issuers::Issuers;
pub use request::fetch;
pub use tls::tls_config;
