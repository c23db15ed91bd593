//! Which payloads and which texts the crawl has seen, and where in the archive they are.

use anyhow::Result;
use crawlhost_model::fingerprint::Fingerprint;
use crawlhost_model::link::{CaptureLocation, HostId, Key};
use crawlhost_state::{Db, DiskMap};
use serde::{Deserialize, Serialize};

use super::TableId;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Signature {
    place: CaptureLocation,
    signature: [u8; 16],
    /// Stands for the domain.
    partition: u16,
}

pub struct DedupIndex {
    payloads: DiskMap<CaptureLocation>,
    /// By outline and by each band of the sketch, so a look-up costs the same in a crawl of any size.
    likenesses: DiskMap<Signature>,
    /// In a cluster, each addition with the partition of its page, until someone takes them.
    pub changes: Option<Vec<(u16, Key, DedupEntry)>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum DedupEntry {
    Payload(CaptureLocation),
    Text(Signature),
}

fn key(hash: u64) -> Key {
    Key::new(0, hash)
}

impl DedupIndex {
    pub fn open(store: &Db) -> Result<Self> {
        let payloads = DiskMap::open(store, TableId::Payloads as u8, 200_000)?;
        Ok(Self {
            payloads,
            likenesses: DiskMap::open(store, TableId::Likenesses as u8, 200_000)?,
            changes: None,
        })
    }

    pub fn commit(&mut self, store: &mut Db) -> Result<()> {
        self.payloads.commit(store)?;
        self.likenesses.commit(store)
    }

    pub fn original(&mut self, payload: Key) -> Result<Option<CaptureLocation>> {
        self.payloads.get(payload)
    }

    pub fn add_original(&mut self, host: HostId, payload: Key, place: CaptureLocation) {
        self.add(host, payload, DedupEntry::Payload(place));
    }

    fn add(&mut self, host: HostId, key: Key, sighting: DedupEntry) {
        self.adopt(key, sighting);
        self.changes
            .iter_mut()
            .for_each(|changes| changes.push((host.partition(), key, sighting)));
    }

    pub fn adopt(&mut self, key: Key, sighting: DedupEntry) {
        match sighting {
            DedupEntry::Payload(place) => self.payloads.put(key, place),
            DedupEntry::Text(likeness) => self.likenesses.put(key, likeness),
        }
    }

    /// An earlier page with nearly the same text.
    pub fn lookalike(
        &mut self,
        host: HostId,
        print: &Fingerprint,
    ) -> Result<Option<CaptureLocation>> {
        if print.has_own_numbers {
            return Ok(None);
        }
        if let Some(same) = print
            .exact
            .map(|text| self.likenesses.get(key(text)))
            .transpose()?
            .flatten()
        {
            return Ok(Some(same.place));
        }
        if let Some(same) = print
            .outline
            .map(|outline| self.likenesses.get(key(outline)))
            .transpose()?
            .flatten()
        {
            return Ok(Some(same.place));
        }
        let Some(sketch) = print.sketch.as_ref().filter(|_| !print.has_own_passage) else {
            return Ok(None);
        };
        for band in sketch.bands {
            let Some(other) = self.likenesses.get(key(band))? else {
                continue;
            };
            let perhaps_template = print.template_unknown && other.partition == host.partition();
            if !perhaps_template && sketch.resembles(u128::from_le_bytes(other.signature)) {
                return Ok(Some(other.place));
            }
        }
        Ok(None)
    }

    pub fn add_text(&mut self, host: HostId, print: &Fingerprint, place: CaptureLocation) {
        let signature = print
            .sketch
            .as_ref()
            .map_or(0, |sketch| sketch.signature)
            .to_le_bytes();
        // A page that is mostly template would only take the place of a better one.
        let bands = print
            .sketch
            .iter()
            .filter(|_| !print.has_own_passage)
            .flat_map(|sketch| sketch.bands);
        // The first page of an outline keeps it. Those with other numbers are found by their whole text.
        let text = if print.has_own_numbers {
            print.exact.or(print.outline)
        } else {
            print.outline
        };
        for hash in text.into_iter().chain(bands) {
            self.add(
                host,
                key(hash),
                DedupEntry::Text(Signature {
                    place,
                    signature,
                    partition: host.partition(),
                }),
            );
        }
    }
}
