//! The sitemap handler. Sitemaps have no type of their own on the web, so it is chosen by sniffing.

mod entries;
#[cfg(test)]
mod tests;

use std::io::Read;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings, log};
use crawlhost_xml as xml;
use flate2::bufread::MultiGzDecoder;

const XML: &str = "application/x-sitemap+xml";
const TEXT: &str = "text/x-sitemap";
const GZIP: &str = "application/x-sitemap+gzip";

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
/// The protocol's limit on an unpacked sitemap.
const MAX_BYTES: usize = 50 << 20;
const SNIFFED_BYTES: usize = 8 << 10;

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
        let expected = found_as == Kind::Sitemap;
        if !head.starts_with(GZIP_MAGIC) {
            return format_of(head, expected);
        }
        let (start, _) = unpack(head, SNIFFED_BYTES);
        // A damaged file that should have been a sitemap is claimed, so that its fault is reported.
        (format_of(&start, expected).is_some() || expected && start.is_empty()).then_some(GZIP)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let head = page.read(0, 256);
        let (count, fault) = if head.starts_with(GZIP_MAGIC) {
            let (bytes, packing_fault) = unpack(&page.bytes(), MAX_BYTES);
            let text = xml::decode(&bytes);
            // The last line of a cut list may be half a URL. In XML, an entry counts only once it is closed.
            let is_cut_list = packing_fault.is_some() && !entries::is_xml(&text);
            let end = if is_cut_list {
                text.rfind(['\n', '\r']).unwrap_or(0)
            } else {
                text.len()
            };
            let (count, fault) = entries::read(&text[..end], out);
            (count, packing_fault.or(fault))
        } else {
            entries::read(
                &page.text_declared(xml::declared_encoding(&head).as_deref()),
                out,
            )
        };
        out.set_field("entries", count);
        match fault {
            Some(fault) if count == 0 => return Err(fault.into()),
            Some(fault) => {
                log::warning(format_args!(
                    "{}: {fault}; kept the {count} entries before that",
                    page.url()
                ));
                out.set_field("incomplete", fault);
            }
            None => {}
        }
        Ok(())
    }
}

fn format_of(head: &[u8], expected: bool) -> Option<&'static str> {
    let head = xml::decode(head);
    let head = head.trim_ascii_start();
    match xml::root(head).as_deref() {
        Some("urlset" | "sitemapindex") => Some(XML),
        // Long comments can push the root out of sight.
        None if expected && head.starts_with("<?xml") => Some(XML),
        None if expected && entries::lines(head).next().is_some_and(entries::is_url) => Some(TEXT),
        _ => None,
    }
}

/// Gives what could be unpacked within the limit, and why the rest could not.
fn unpack(packed: &[u8], limit: usize) -> (Vec<u8>, Option<String>) {
    // The trailer states the size. Believing it saves growing the buffer, which would double the memory used.
    let stated = packed
        .last_chunk()
        .map_or(0, |&size| u32::from_le_bytes(size) as usize);
    let mut bytes = Vec::with_capacity(stated.min(limit) + 1);
    let fault = match MultiGzDecoder::new(packed)
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
    {
        Ok(size) if size > limit => Some(format!("it unpacks to more than {} MiB", limit >> 20)),
        Ok(_) => None,
        Err(error) => Some(format!("bad gzip: {error}")),
    };
    (bytes, fault)
}

crawlhost_sdk::plugin!(Sitemap: Handler);
