//! The one way by which a request leaves the crawler, and the checks that it must pass first.

mod cookies;
mod dispatcher;
mod dns;
pub mod failure;
pub mod guard;
pub mod session;

pub use dispatcher::{Delay, Dispatcher, Started};
