//! What any program needs. Nothing here knows about crawling.

pub mod clock;
pub mod disk;
pub mod format;
pub mod memory;
pub mod sync;
