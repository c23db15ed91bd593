//! Every link of every page, with what became of its target.

use std::io::Write;

use anyhow::Result;

use super::selection::Verdict;
use super::{Amendments, Export, Meter, Sink, Skip, csv};
use crate::archive::Capture;
use crate::link::{Kind, UrlId};
use crate::plugin::Wants;
use crate::process::{Found, Reader, links};
use crate::state::Scratch;

impl Export {
    pub fn links(&self, out: &mut Sink) -> Result<u64> {
        let (mut statuses, mut written) = (self.statuses()?, 0);
        let [amendments, failures] = [(); 2].map(|()| Amendments::read(&self.folder.journal()));
        let mut failures = failures?;
        out.write_all(&csv::line(["source", "target", "text", "kind", "status"]))?;
        let write = |links: Vec<Found>| {
            for Found { id, link } in links {
                let status = match statuses.get(id.key)? {
                    Some(status) => status.to_string(),
                    None if failures.has_failed(id.key)? => "failed".into(),
                    None => String::new(),
                };
                let source = link.referrer.as_deref().unwrap_or_default();
                out.write_all(&csv::line([source, &link.url, &link.text, link.kind.name(), &status]))?;
                written += 1;
            }
            Ok(())
        };
        self.pages(&mut amendments?, &|_| false, |capture, reader| self.links_of(capture, reader), write)?;
        Ok(written)
    }

    fn links_of(&self, capture: Capture, reader: &mut Reader) -> Result<Vec<Found>> {
        // Only the main content can confirm a near-duplicate.
        let content = self.selection.skip.contains(&Skip::NearDuplicates);
        let wants = Wants { content, ..self.appetite.wants(&self.lineup) };
        let (mut row, reading, Capture { link, response, .. }) = match self.selection.skip.is_empty() {
            true => self.unchecked_row(capture, reader, wants),
            false => self.row(capture, reader, wants)?,
        };
        let found = match self.selection.judge(&mut row, &self.terms) {
            Verdict::Wanted if response.location().is_some() => {
                let mut target = links::redirect(&link, &response, 0);
                target.iter_mut().for_each(|target| target.kind = Kind::Redirect);
                target
            }
            Verdict::Wanted if row.is_success() => links::on_page(&link, reading, 0, &self.appetite, &self.lineup),
            _ => Vec::new(),
        };
        Ok(links::identify(&link, found))
    }

    fn statuses(&self) -> Result<Scratch<u16>> {
        let (mut statuses, mut captures) = (Scratch::new(), Meter::new(&self.folder, "Reading statuses", self.quiet)?);
        while let Some(capture) = captures.next()? {
            if !capture.is_unmodified() {
                statuses.put(UrlId::of(&capture.link.url).key, capture.response.status)?;
            }
        }
        Ok(statuses)
    }
}
