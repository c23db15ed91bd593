//! What a crawl's journal says of the URLs that it has no capture of.

use std::path::Path;

use anyhow::Result;
use crawlhost_archive::journal::{Frame, JournalReader};
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{Key, LinkKind};
use crawlhost_state::TempMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Outcome {
    Refused(RefusalCause),
    Failed,
    Pruned,
}

#[derive(Default)]
pub struct Outcomes(TempMap<Outcome>);

impl Outcomes {
    pub fn read(&mut self, journal: &Path) -> Result<()> {
        let mut reader = JournalReader::open_at(journal, 0)?;
        while let Some(frame) = reader.next_frame()? {
            let Frame::Entries(entries) = frame else {
                continue;
            };
            for entry in entries {
                let (link, outcome) = match entry.event {
                    // What keeps a URL from being a page need not keep it from being an asset.
                    JournalEvent::Refused { link, cause, .. }
                        if link.kind == LinkKind::Asset || cause == RefusalCause::Robots =>
                    {
                        (link, Outcome::Refused(cause))
                    }
                    JournalEvent::Failed { link, .. } => (link, Outcome::Failed),
                    JournalEvent::Pruned { link, .. } => (link, Outcome::Pruned),
                    _ => continue,
                };
                self.0.put(Key::of_url(&link.url), outcome)?;
            }
        }
        Ok(())
    }

    pub fn of(&mut self, url: &str) -> Result<Option<Outcome>> {
        self.0.get(Key::of_url(url))
    }
}
