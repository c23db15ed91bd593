//! The ids of hosts and URLs. They are stored, so the way to compute them is part of the state's
//! format.
//!
//! They come from SHA-1 rather than a faster hash, so that a page cannot craft a link whose id
//! collides with that of another site's URL.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use super::normalise;
use super::partitions::PARTITION_BITS;
use super::parts::{UrlParts, literal_address};

/// Returns the first 64 bits of the SHA-1.
pub(super) fn hash(bytes: &[u8]) -> u64 {
    let digest = Sha1::digest(bytes);
    u64::from_be_bytes(*digest.first_chunk().expect("a digest has 20 bytes"))
}

/// Returns a host's registrable domain. An IP address, or a name that has none, is returned as it
/// is.
pub fn domain_of(host: &str) -> &str {
    if literal_address(host).is_some() {
        host
    } else {
        psl::domain_str(host).unwrap_or(host)
    }
}

/// Iterates over a host and then each domain above it, which are the names by which a rule can
/// refer to the host. An IP address has no parents.
pub fn with_parents(host: &str) -> impl Iterator<Item = &str> {
    let is_address = literal_address(host).is_some();
    std::iter::successors(Some(host), move |name| {
        if is_address {
            return None;
        }
        name.split_once('.').map(|(_, parent)| parent)
    })
}

/// Whether `host` is `domain` or one of its subdomains.
pub fn is_within(host: &str, domain: &str) -> bool {
    with_parents(host).any(|name| name == domain)
}

/// The partition of a registrable domain when there are no region rules.
pub(super) fn hashed_partition(domain: &str) -> u16 {
    HostId(hash(domain.as_bytes())).partition()
}

/// The id of a host name, whatever the scheme and port. Its top bits are the partition, which comes
/// from the registrable domain, so that all of a domain's keys lie together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HostId(pub u64);

impl HostId {
    pub(super) fn new(partition: u16, host: &str) -> Self {
        let name_bits = hash(host.as_bytes()) & (u64::MAX >> PARTITION_BITS);
        Self((u64::from(partition) << (64 - PARTITION_BITS)) | name_bits)
    }

    pub fn partition(self) -> u16 {
        (self.0 >> (64 - PARTITION_BITS)) as u16
    }
}

/// The key of a map on disk: 32 bits that group related keys, and then a 64-bit hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(pub [u8; 12]);

impl Key {
    pub fn new(group: u32, hash: u64) -> Self {
        let mut bytes = [0; 12];
        bytes[..4].copy_from_slice(&group.to_be_bytes());
        bytes[4..].copy_from_slice(&hash.to_be_bytes());
        Self(bytes)
    }

    /// Returns a URL's key for a temporary map. The crawl's own maps take theirs from its
    /// partitioner.
    pub fn of_url(url: &str) -> Self {
        let host = UrlParts::of(url).host;
        let host = HostId::new(hashed_partition(domain_of(host)), host);
        UrlId::on_host(host, url).key
    }

    /// Returns the key of `text` in the group of `host`.
    pub fn under_host(host: HostId, text: &[u8]) -> Self {
        Self::new((host.0 >> 32) as u32, hash(text))
    }

    /// Returns the partition of a key that was made in a host's group.
    pub fn partition(&self) -> u16 {
        u16::from_be_bytes([self.0[0], self.0[1]]) >> (16 - PARTITION_BITS)
    }

    /// Returns the key's 64-bit hash, which needs no further mixing.
    #[inline]
    pub fn mixed_bits(&self) -> u64 {
        u64::from_be_bytes(*self.0.last_chunk().expect("a key has 12 bytes"))
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.mixed_bits());
    }
}

/// The id of a URL. Spellings that normalise to the same text share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UrlId {
    pub host: HostId,
    pub key: Key,
}

impl UrlId {
    /// Returns the id of a URL whose host has the id `host`.
    pub fn on_host(host: HostId, url: &str) -> Self {
        Self {
            host,
            key: Key::under_host(host, normalise::key(url).as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_domain_is_the_registrable_one_or_the_address() {
        assert_eq!(
            [domain_of("a.b.example.co.uk"), domain_of("10.0.0.1")],
            ["example.co.uk", "10.0.0.1"]
        );
    }
}
