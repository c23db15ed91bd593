//! Several machines on one crawl: `--cluster`. docs/architecture.md has the protocol.
//!
//! NATS keeps who has what (`roster`), who is alive (`lease`) and links on their way (`mail`). The store keeps all else.

mod agreement;
mod assignment;
mod chain;
mod checkpoint;
mod console;
mod lease;
mod mail;
mod nats;
mod node;
mod pieces;
mod roster;
mod steward;

pub use agreement::{Agreement, Outdated};
pub use console::Console;
pub use nats::Nats;
pub use node::{Node, Outcome};
