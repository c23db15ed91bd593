//! The kinds of things in the database.

/// The first byte of every key. If a key has a host's id, and so a partition, that comes next.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Keyspace {
    /// Crawl-wide values, each under a fixed name.
    Meta = b'c',
    Host = b'h',
    Robots = b'r',
    /// What each site last said about the use of its pages.
    Terms = b'u',
    /// The blocks of each `DiskQueue`.
    Queue = b'q',
    /// The list of runs of each tree.
    Manifest = b'm',
    /// The write-ahead log of each tree.
    Log = b'l',
    /// The sorted runs, in a folder of format 2.
    Run = b't',
}

impl Keyspace {
    /// The keyspaces that grow with the crawl, and so are kept out of sled.
    pub(crate) const OF_RECORDS: [Self; 4] = [Self::Host, Self::Robots, Self::Terms, Self::Queue];

    /// Builds a key in this keyspace by joining `parts`.
    pub fn key(self, parts: &[&[u8]]) -> Vec<u8> {
        let mut key = Vec::with_capacity(24);
        key.push(self as u8);
        for part in parts {
            key.extend_from_slice(part);
        }
        key
    }
}
