//! One scheme and port of a host, which is what a robots.txt speaks for.

use serde::{Deserialize, Serialize};

use super::{HostId, Key, UrlParts};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OriginId {
    pub https: bool,
    pub port: u16,
}

impl OriginId {
    pub fn of(parts: &UrlParts) -> Self {
        Self {
            https: parts.https,
            port: parts.port_or_default(),
        }
    }

    /// Stands for it among a cluster's records.
    pub fn name_on(self, host: HostId) -> Key {
        Key::new(u32::from(self.https) << 16 | u32::from(self.port), host.0)
    }
}
