//! How `--cache-size` is divided between what the store has and what it has yet to get.

const MAX_FILE_BYTES: u64 = 256 << 20;

/// The bytes of archive that a folder with a store may hold.
#[derive(Clone, Copy)]
pub struct CacheSize(pub u64);

impl CacheSize {
    /// The size at which an archive file is finished and uploaded.
    pub fn file_bytes(self) -> u64 {
        (self.0 / 4).clamp(1, MAX_FILE_BYTES)
    }

    /// How much may be archived after an upload, before fetching waits for the next. It is at
    /// least one byte, or a crawl with a tiny cache would never fetch.
    pub fn unsent_bytes(self) -> u64 {
        (self.0 / 2).max(1)
    }

    /// How much of what has been uploaded stays in the folder.
    pub fn kept_bytes(self) -> u64 {
        self.0 / 2
    }
}
