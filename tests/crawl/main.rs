//! The real binary against real sockets.

#[path = "../support/mod.rs"]
mod support;
