//! General-purpose helpers. Nothing here knows about crawling.

pub mod clock;
pub mod disk;
pub mod format;
pub mod lines;
pub mod memory;
pub mod os;

pub mod sync;
