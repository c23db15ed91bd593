//! The scheme and port that, with a host, make an origin. Each origin has its own robots.txt.

use serde::{Deserialize, Serialize};

use super::id::{HostId, Key};
use super::parts::UrlParts;

/// Identifies an origin among those of one host.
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

    /// Returns the key that identifies this origin of `host` among a cluster's records.
    pub fn key_on(self, host: HostId) -> Key {
        let group = (u32::from(self.https) << 16) | u32::from(self.port);
        Key::new(group, host.0)
    }
}
