//! Finds a URL's latest capture in a cluster's store, without NATS or a running node.
//!
//! The segments are the index: they have each URL's record, sorted by its key.

use anyhow::Result;
use crawlhost_core::DeltaKey;
use crawlhost_model::link::CaptureLocation;
use crawlhost_store::Bucket;

use crate::membership::ClusterState;
use crate::roster::copies;
use crate::segment;

pub struct ClusterUrlIndex {
    bucket: Bucket,
    state: ClusterState,
}

impl ClusterUrlIndex {
    /// Returns `None` for a store of format 1, whose roster is only in NATS.
    pub fn open(bucket: &Bucket) -> Result<Option<Self>> {
        let bucket = bucket.clone();
        Ok(copies::latest(&bucket)?.map(|state| Self { bucket, state }))
    }

    pub fn find(&mut self, url: &str) -> Result<Option<CaptureLocation>> {
        let error = match self.search(url) {
            Err(error) => error,
            found => return found,
        };
        // A node may have merged and removed a segment since the roster was read.
        match copies::latest(&self.bucket)? {
            Some(later) if later.sequence > self.state.sequence => self.state = later,
            _ => return Err(error),
        }
        self.search(url)
    }

    fn search(&self, url: &str) -> Result<Option<CaptureLocation>> {
        let key = DeltaKey::of_url(self.state.partitioner.url_id(url).key);
        for assignment in self.state.assignments() {
            for segment in assignment.segments.as_slice().iter().rev() {
                if segment.partitions.contains(key.partition)
                    && let Some(record) = segment::find(&self.bucket, segment, key)?
                    && let Some(location) = record.capture_location()
                {
                    return Ok(location);
                }
            }
        }
        Ok(None)
    }
}
