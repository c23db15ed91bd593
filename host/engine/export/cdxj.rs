//! CDXJ, the index that replay tools read: every capture of every URL, and where it is in the
//! archive.

use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use crawlhost_archive::{Capture, Picture, Source, sha1_label};
use crawlhost_model::link::{Link, route};
use crawlhost_model::response::Truncation;
use crawlhost_model::web::mime;
use serde_json::{Value, json};
use url::Url;

use super::context::ExportContext;
use super::sink::Sink;
use super::sorter::Sorter;
use super::{post_query, surt};

/// Returns the index line of a capture whose response record has this position in `filename`.
/// Returns `None` for a capture that would be replayed as an empty page.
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
    let mut fields = json!({
        "url": link.address(),
        "mime": mime,
        "status": response.status.to_string(),
        "digest": capture.digest.trim_start_matches("sha1:"),
        "length": length.to_string(),
        "offset": offset.to_string(),
        "filename": filename,
    });
    if let Some(request) = link.request().filter(|request| request.method != "GET") {
        fields["requestBody"] = post_query::of(&request).into();
        fields["method"] = request.method.into();
    }
    let key = surt::key(&post_query::lookup_url(link));
    Some(format!("{key} {} {fields}", time_of(capture)))
}

/// Returns the index line of a picture whose record has this range in `filename`.
pub fn picture_line(
    capture: &Capture,
    picture: &Picture,
    filename: &str,
    range: Range<u64>,
) -> String {
    // A replay tool asks without the hash route, and tells routes apart by their times.
    let urn = route::address(&picture.urn);
    let fields = json!({ "url": urn,
        "mime": picture.mime,
        "status": "200",
        "digest": sha1_label(picture.bytes).trim_start_matches("sha1:"),
        "length": (range.end - range.start).to_string(),
        "offset": range.start.to_string(),
        "filename": filename,
    });
    // Replay tools take a URN as it is for its key.
    format!("{urn} {} {fields}", time_of(capture))
}

/// Returns a capture's time as YYYYMMDDhhmmss.
fn time_of(capture: &Capture) -> String {
    let digits = capture.date.chars().filter(char::is_ascii_digit);
    digits.take(14).collect()
}

/// Returns a line again with ReplayWeb.page's key and its form of a request's body, if they differ.
///
/// ReplayWeb.page opens only the blocks of a package's index that lie around its own key, and pywb
/// looks only for its own. A package has both lines, so that it serves both.
pub fn line_for_replayweb(line: &str, link: &Link) -> Option<String> {
    let (_, rest) = line.split_once(' ')?;
    let (time, fields) = rest.split_once(' ')?;
    let mut url = link.address().to_owned();
    let mut fields = fields.to_owned();
    if let Some(request) = link.request().filter(|request| request.method != "GET") {
        let query = post_query::for_replayweb(&request);
        url.push(if url.contains('?') { '&' } else { '?' });
        url += &format!("__wb_method={}&{query}", request.method);
        // Parsing escapes what a key cannot hold, such as a space.
        url = Url::parse(&url).ok()?.into();
        let mut parsed: Value = serde_json::from_str(&fields).ok()?;
        parsed["requestBody"] = query.into();
        fields = parsed.to_string();
    }
    let other = format!("{} {time} {fields}", surt::replayweb_key(&url));
    (other != line).then_some(other)
}

/// Writes the sorted index, and returns the number of lines.
pub fn export(context: &ExportContext, out: &mut Sink) -> Result<u64> {
    let mut captures = context.scan("Indexing")?;
    let mut sorter = Sorter::default();
    // Archive files are numbered from 1.
    let mut file_number = 0;
    let mut file_name = String::new();
    while let Some(capture) = captures.next()? {
        if capture.location.file != file_number {
            file_number = capture.location.file;
            file_name = Source::open(&context.dir.archive(), file_number)?.name();
        }
        let offset = capture.extent.response;
        let length = capture.extent.conversion - offset;
        if let Some(line) = line(&capture, &file_name, offset, length) {
            sorter.push(line)?;
        }
        for (picture, range) in capture
            .pictures()
            .iter()
            .zip(capture.extent.picture_ranges())
        {
            sorter.push(picture_line(&capture, picture, &file_name, range))?;
        }
    }

    let mut written = 0;
    sorter.finish(|line| {
        writeln!(out, "{line}")?;
        written += 1;
        Ok(())
    })?;
    Ok(written)
}
