//! The index that replay tools read: every version of every URL, and where it lies.

use std::io::Write;

use anyhow::Result;
use crawlhost_archive::{Capture, Source};
use crawlhost_model::response::Truncation;
use crawlhost_model::web::mime;
use serde_json::json;

use super::sorter::Sorter;
use super::{ArchiveScan, Export, Sink, surt};

/// `None` for a capture that would be replayed as an empty page.
pub fn line(capture: &Capture, filename: &str, offset: u64, length: u64) -> Option<String> {
    let Capture { link, response, .. } = capture;
    if response.status == 304 || response.truncation == Some(Truncation::Unwanted) {
        return None;
    }
    let mime = match capture.annotations.original {
        Some(_) => "warc/revisit".into(),
        None => mime::content_type(&response.headers)
            .mime
            .unwrap_or("unk".into()),
    };
    let time: String = capture
        .date
        .chars()
        .filter(char::is_ascii_digit)
        .take(14)
        .collect();
    let fields = json!({
        "url": link.url,
        "mime": mime,
        "status": response.status.to_string(),
        "digest": capture.digest.trim_start_matches("sha1:"),
        "length": length.to_string(),
        "offset": offset.to_string(),
        "filename": filename,
    });
    Some(format!("{} {time} {fields}", surt::key(&link.url)))
}

impl Export {
    pub fn cdxj(&self, out: &mut Sink) -> Result<u64> {
        let (mut captures, mut sorter) = (
            ArchiveScan::new(&self.folder, "Indexing", self.quiet)?,
            Sorter::default(),
        );
        let (mut file, mut name, mut written) = (0, String::new(), 0);
        while let Some(capture) = captures.next()? {
            let (number, extent) = (capture.place.file, capture.extent);
            if std::mem::replace(&mut file, number) != number {
                name = Source::open(&self.folder.archive(), number)?.name();
            }
            line(
                &capture,
                &name,
                extent.answer,
                extent.conversion - extent.answer,
            )
            .map_or(Ok(()), |line| sorter.push(line))?;
        }
        sorter.finish(|line| {
            written += 1;
            Ok(writeln!(out, "{line}")?)
        })?;
        Ok(written)
    }
}
