//! Takes a processed response into the archive, and then into the core.

use anyhow::Result;
use crawlhost_core::Event;
use crawlhost_util::clock::Time;

use super::event_loop::Driver;
use super::message::Processed;
use super::storage::Storage;

impl Driver {
    /// Hands a response to the cluster, if another node may have its content. Otherwise returns it.
    pub(super) fn look_up_on_other_nodes(
        &mut self,
        processed: Box<Processed>,
    ) -> Result<Option<Box<Processed>>> {
        match &self.shared_dedup {
            Some(dedup) => dedup.look_up(processed, &mut self.core, &self.outbox),
            None => Ok(Some(processed)),
        }
    }

    /// Appends a response to the archive, and tells the core. If it refers to a capture that only
    /// the store has, it comes back here once that has been read.
    pub(super) fn archive(&mut self, mut processed: Box<Processed>, now: Time) -> Result<()> {
        let Processed {
            request,
            encoded,
            page,
            ..
        } = &mut *processed;
        let near_duplicate = self.core.annotate(request, encoded.payload_key, page)?;
        if let Some(wall) = page.wall_before_good_capture() {
            if let Some(dedup) = &self.shared_dedup {
                dedup.release(processed.claims);
            }
            return self
                .core
                .handle(Event::Walled(processed.request, wall), now);
        }
        if let Some(read) = self.storage.reads_needed_for(&processed, near_duplicate)? {
            self.archive_reader.read_originals(processed, read);
            return Ok(());
        }
        let Processed {
            request,
            encoded,
            mut page,
            claims,
            ..
        } = *processed;
        if self.storage.confirms_lost_capture(&encoded, &page)? {
            return self.core.handle(Event::ConfirmedCaptureLost(request), now);
        }
        let info = self
            .storage
            .append(&request, encoded, &mut page, near_duplicate)?;
        self.monitor.on_capture(&request.link, &page, now);
        let event = Event::Captured {
            request,
            info,
            page,
        };
        self.core.handle(event, now)?;
        if let Some(dedup) = &self.shared_dedup {
            dedup.release(self.core.partitioning(now).unknown(claims)?);
        }
        Ok(())
    }

    /// Call before anything that may read the archive: some of the core's commands, and a handle's
    /// requests.
    pub(super) fn flush_archive(&mut self) -> Result<()> {
        self.wait_for_disk(Storage::flush)
    }

    /// Call after each turn of the loop, so that a kill loses few captures.
    pub(super) fn flush_archive_in_background(&mut self) -> Result<()> {
        self.wait_for_disk(Storage::flush_in_background)
    }

    fn wait_for_disk(&mut self, write: fn(&mut Storage) -> Result<()>) -> Result<()> {
        let start = self.clock.now();
        write(&mut self.storage)?;

        self.monitor.add_disk_time(self.clock.now() - start);
        Ok(())
    }
}
