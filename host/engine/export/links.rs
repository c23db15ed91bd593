//! Every link of every page, with what became of its target.

use std::io::Write;

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_model::link::{Key, LinkKind};
use crawlhost_model::page::Outlink;
use crawlhost_plugin::Wants;
use crawlhost_state::TempMap;

use super::selection::RowVerdict;
use super::{ArchiveScan, Corrections, Export, Sink, Skip, csv};
use crate::process::{Parser, links};

impl Export {
    pub fn links(&self, out: &mut Sink) -> Result<u64> {
        let (mut statuses, mut written) = (self.statuses()?, 0);
        let [amendments, failures] = [(); 2].map(|()| Corrections::read(&self.folder.journal()));
        let mut failures = failures?;
        out.write_all(&csv::line(["source", "target", "text", "kind", "status"]))?;
        let write = |links: Vec<Outlink>| {
            for Outlink { id, link } in links {
                let status = match statuses.get(id.key)? {
                    Some(status) => status.to_string(),
                    None if failures.has_failed(id.key)? => "failed".into(),
                    None => String::new(),
                };
                let source = link.referrer.as_deref().unwrap_or_default();
                out.write_all(&csv::line([
                    source,
                    &link.url,
                    &link.text,
                    link.kind.name(),
                    &status,
                ]))?;
                written += 1;
            }
            Ok(())
        };
        self.pages(
            &mut amendments?,
            &|_| false,
            |capture, reader| self.links_of(capture, reader),
            write,
        )?;
        Ok(written)
    }

    fn links_of(&self, capture: Capture, reader: &mut Parser) -> Result<Vec<Outlink>> {
        // Only the main content can confirm a near-duplicate.
        let content = self.selection.skip.contains(&Skip::NearDuplicates);
        let wants = Wants {
            content,
            ..self.appetite.wants(&self.lineup)
        };
        let (mut row, reading, Capture { link, response, .. }) =
            match self.selection.skip.is_empty() {
                true => self.unchecked_row(capture, reader, wants),
                false => self.row(capture, reader, wants)?,
            };
        let found = match self.selection.judge(&mut row, &self.terms) {
            RowVerdict::Wanted if response.location().is_some() => {
                let mut target = links::redirect(&link, &response, 0);
                target
                    .iter_mut()
                    .for_each(|target| target.kind = LinkKind::Redirect);
                target
            }
            RowVerdict::Wanted if row.is_success() => {
                links::on_page(&link, reading, 0, &self.appetite, &self.lineup)
            }
            _ => Vec::new(),
        };
        Ok(links::identify(&link, found, &self.appetite.partitioner))
    }

    fn statuses(&self) -> Result<TempMap<u16>> {
        let (mut statuses, mut captures) = (
            TempMap::new(),
            ArchiveScan::new(&self.folder, "Reading statuses", self.quiet)?,
        );
        while let Some(capture) = captures.next()? {
            if !capture.is_unmodified() {
                statuses.put(Key::of_url(&capture.link.url), capture.response.status)?;
            }
        }
        Ok(statuses)
    }
}
