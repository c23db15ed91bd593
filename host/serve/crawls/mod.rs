//! Turns what a caller asked for into a crawl: its settings, its plugins and its browser.

mod cancel;
mod launcher;
mod plan;
mod plugins;

pub use cancel::Canceller;
pub use launcher::Launcher;
pub use plan::Plan;
