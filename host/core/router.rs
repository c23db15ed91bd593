//! Decides who owns a host, and queues the messages for hosts that another node owns.
//!
//! One machine owns every partition. A node of a cluster owns some, and they come and go. A
//! message may arrive twice, or at a node that has to pass it on.

use crawlhost_model::link::{CaptureLocation, HostId, Key, Link, Partitioner, Partitions};
use crawlhost_model::request::RobotsFetch;
use crawlhost_model::robots::RobotsFile;
use serde::{Deserialize, Serialize};

use crate::tables::dedup::DedupEntry;

/// With this many messages unsent, the node takes on no more work.
const MAX_OUTGOING: usize = 1 << 18;

/// What one node tells another about that node's partitions.
///
/// This is part of the cluster's format, so variants and fields must keep their order.
#[derive(Serialize, Deserialize)]
pub enum HostMessage {
    Link(Link),
    Seed(String),
    /// A seed redirects to this URL, so the receiver must add it to its scope.
    SeedRedirect(String),
    /// A robots.txt redirects to one of the receiver's hosts, which only the receiver may fetch
    /// from.
    FetchRobots(RobotsFetch),
    RobotsResult {
        fetch: RobotsFetch,
        result: Result<RobotsFile, RobotsError>,
    },
    /// The URL's latest capture was removed from the archive.
    Pruned {
        link: Link,
        location: CaptureLocation,
    },
    FetchSubresource(SubresourceRequest),
    SubresourceResult {
        page_host: HostId,
        url: String,
        result: Result<CaptureLocation, String>,
    },
    /// A link, with the rank that its page passes to it.
    RankedLink(Link, f32),
    /// An entry for the receiver's part of the index of duplicates. Its capture is in the store.
    Fingerprint(Key, DedupEntry),
}

/// Why a robots.txt could not be fetched.
#[derive(Serialize, Deserialize)]
pub struct RobotsError {
    pub message: String,
    /// True if a retry would not help.
    pub is_permanent: bool,
}

/// Something that a page in the browser asks for.
#[derive(Serialize, Deserialize)]
pub struct SubresourceRequest {
    pub link: Link,
    /// The host of the page that asks.
    pub page_host: HostId,
    /// True if that page has been visited before.
    pub is_revisit: bool,
}

impl HostMessage {
    /// Whether the message brings a URL to be crawled.
    pub fn is_url(&self) -> bool {
        matches!(self, Self::Link(_) | Self::RankedLink(..) | Self::Seed(_))
    }

    /// Whether the message still matters after a delay. The others are requests and their answers,
    /// which are made again if they get lost.
    pub fn is_lasting(&self) -> bool {
        self.is_url()
            || matches!(
                self,
                Self::SeedRedirect(_) | Self::Pruned { .. } | Self::Fingerprint(..)
            )
    }

    /// The host whose owner must get the message. A fingerprint's hash stands in for a host.
    pub fn host(&self, partitioner: &Partitioner) -> HostId {
        match self {
            Self::Link(link)
            | Self::RankedLink(link, _)
            | Self::FetchRobots(RobotsFetch { link, .. })
            | Self::Pruned { link, .. }
            | Self::FetchSubresource(SubresourceRequest { link, .. }) => {
                partitioner.host_id_of_url(&link.url)
            }
            Self::Seed(url) | Self::SeedRedirect(url) => partitioner.host_id_of_url(url),
            Self::RobotsResult { fetch, .. } => fetch.owner,
            Self::SubresourceResult { page_host, .. } => *page_host,
            Self::Fingerprint(key, _) => HostId(key.mixed_bits()),
        }
    }
}

#[derive(Default)]
pub struct Router {
    /// `None` on one machine, which owns everything.
    owned: Option<Partitions>,
    /// Each message with the partition that it is for.
    outgoing: Vec<(u16, HostMessage)>,
}

impl Router {
    /// The router of a node that owns no partition yet.
    pub fn for_cluster() -> Self {
        Self {
            owned: Some(Partitions::default()),
            outgoing: Vec::new(),
        }
    }

    pub fn is_in_cluster(&self) -> bool {
        self.owned.is_some()
    }

    pub fn owned(&self) -> Partitions {
        self.owned.unwrap_or(Partitions::ALL)
    }

    pub fn set_owned(&mut self, partitions: Partitions) {
        self.owned = Some(partitions);
    }

    pub fn owns(&self, host: HostId) -> bool {
        self.owns_partition(host.partition())
    }

    /// Whether we own the host of the URL that has this key.
    pub fn owns_url(&self, key: Key) -> bool {
        self.owns_partition(key.partition())
    }

    fn owns_partition(&self, partition: u16) -> bool {
        self.owned
            .as_ref()
            .is_none_or(|owned| owned.contains(partition))
    }

    /// Returns `work` if the host is ours. Otherwise queues it, as a message, for the owner.
    pub fn route<T>(
        &mut self,
        host: HostId,
        work: T,
        into_message: impl FnOnce(T) -> HostMessage,
    ) -> Option<T> {
        if self.owns(host) {
            return Some(work);
        }
        self.outgoing.push((host.partition(), into_message(work)));
        None
    }

    pub fn take_outgoing(&mut self) -> Vec<(u16, HostMessage)> {
        std::mem::take(&mut self.outgoing)
    }

    pub fn is_backed_up(&self) -> bool {
        self.outgoing.len() >= MAX_OUTGOING
    }
}
