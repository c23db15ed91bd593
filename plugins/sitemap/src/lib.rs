//! The sitemap handler. Sitemaps have no type of their own on the web, so it is chosen by sniffing.

mod entries;
#[cfg(test)]
mod tests;

use std::io::Read;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings, log};
use crawlhost_xml as xml;
use entries::Summary;
use flate2::bufread::MultiGzDecoder;

const XML: &str = "application/x-sitemap+xml";
const TEXT: &str = "text/x-sitemap";
const GZIP: &str = "application/x-sitemap+gzip";

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
/// The protocol's limit on a decompressed sitemap.
const MAX_BYTES: usize = 50 << 20;
/// How much of a gzipped file is decompressed to sniff it.
const SNIFFED_BYTES: usize = 8 << 10;
/// How much of a file is searched for the XML declaration.
const DECLARATION_BYTES: u64 = 256;

struct Sitemap;

impl Plugin for Sitemap {
    fn manifest() -> Manifest {
        Manifest::new(
            "sitemap",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles(XML, &[])
        .handles(TEXT, &[])
        .handles(GZIP, &[])
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Sitemap {
    fn sniff(&self, head: &[u8], found_as: Kind) -> Option<&str> {
        let is_expected = found_as == Kind::Sitemap;
        if !head.starts_with(GZIP_MAGIC) {
            return sniff_uncompressed(head, is_expected);
        }
        let start = gunzip(head, SNIFFED_BYTES).bytes;
        let is_sitemap = sniff_uncompressed(&start, is_expected).is_some();
        // A damaged file that should have been a sitemap is claimed, so that its error is reported.
        let is_damaged_sitemap = is_expected && start.is_empty();
        (is_sitemap || is_damaged_sitemap).then_some(GZIP)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let head = page.read(0, DECLARATION_BYTES);
        let Summary { count, error } = if head.starts_with(GZIP_MAGIC) {
            read_gzipped(page, out)
        } else {
            let encoding = xml::declared_encoding(&head);
            entries::read(&page.text_declared(encoding.as_deref()), out)
        };
        out.set_field("entries", count);
        if let Some(error) = error {
            if count == 0 {
                return Err(error.into());
            }
            let url = page.url();
            log::warning(format_args!(
                "{url}: {error}; kept the {count} entries before that"
            ));
            out.set_field("incomplete", error);
        }
        Ok(())
    }
}

/// The type of sitemap that starts with `head`, if any. Less proof is needed if the link said that
/// it leads to a sitemap.
fn sniff_uncompressed(head: &[u8], is_expected: bool) -> Option<&'static str> {
    let head = xml::decode(head);
    let head = head.trim_ascii_start();
    match xml::root(head).as_deref() {
        Some("urlset" | "sitemapindex") => Some(XML),
        // Long comments can push the root past the sniffed bytes.
        None if is_expected && head.starts_with("<?xml") => Some(XML),
        None if is_expected && entries::starts_with_url(head) => Some(TEXT),
        _ => None,
    }
}

fn read_gzipped(page: &Page, out: &mut Output) -> Summary {
    let decompressed = gunzip(&page.bytes(), MAX_BYTES);
    let text = xml::decode(&decompressed.bytes);
    // The last line of a truncated list may be half a URL. In XML, an entry counts only once it is
    // closed.
    let is_truncated_list = decompressed.error.is_some() && !entries::is_xml(&text);
    let end = if is_truncated_list {
        text.rfind(['\n', '\r']).unwrap_or(0)
    } else {
        text.len()
    };
    let summary = entries::read(&text[..end], out);
    Summary {
        count: summary.count,
        error: decompressed.error.or(summary.error),
    }
}

/// As much of a gzipped file as could be decompressed.
struct Decompressed {
    bytes: Vec<u8>,
    /// Why the rest could not be.
    error: Option<String>,
}

/// Decompresses a file, and stops once it has more than `limit` bytes.
fn gunzip(compressed: &[u8], limit: usize) -> Decompressed {
    // The trailer states the size. Trusting it saves growing the buffer, which would double the
    // memory used.
    let stated_size = compressed
        .last_chunk()
        .map_or(0, |&size| u32::from_le_bytes(size) as usize);
    let mut bytes = Vec::with_capacity(stated_size.min(limit) + 1);
    let mut decoder = MultiGzDecoder::new(compressed).take(limit as u64 + 1);
    let error = match decoder.read_to_end(&mut bytes) {
        Ok(size) if size > limit => Some(format!("it unpacks to more than {} MiB", limit >> 20)),
        Ok(_) => None,
        Err(error) => Some(format!("bad gzip: {error}")),
    };
    Decompressed { bytes, error }
}

crawlhost_sdk::plugin!(Sitemap: Handler);
