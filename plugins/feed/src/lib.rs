//! The handler for RSS 0.9 to 2.0 and Atom.

mod date;
mod reader;
mod record;
#[cfg(test)]
mod tests;
mod text;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings, log};
use crawlhost_xml as xml;
use reader::Reader;

const RSS: &str = "application/rss+xml";
const ATOM: &str = "application/atom+xml";

/// How much of a file is searched for the XML declaration.
const DECLARATION_BYTES: u64 = 256;

struct Feed;

impl Plugin for Feed {
    fn manifest() -> Manifest {
        Manifest::new(
            "feed",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles(RSS, &["rss"])
        .handles("application/x-rss+xml", &[])
        .handles(ATOM, &["atom"])
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Feed {
    fn sniff(&self, head: &[u8], found_as: Kind) -> Option<&str> {
        let head = xml::decode(head);
        let is_expected = found_as == Kind::Feed;
        // Other formats also have a root called `feed` or `RDF`. So those need a namespace too,
        // unless the link said that it leads to a feed.
        let is_confirmed = |namespaces: [&str; 2]| {
            is_expected || namespaces.iter().any(|namespace| head.contains(namespace))
        };
        match xml::root(&head).as_deref() {
            Some("rss") => Some(RSS),
            Some("RDF") if is_confirmed(["purl.org/rss/1.0", "netscape.com/rdf/simple"]) => {
                Some(RSS)
            }
            Some("feed") if is_confirmed(["w3.org/2005/Atom", "purl.org/atom/ns"]) => Some(ATOM),
            // Long comments can push the root past the sniffed bytes.
            None if is_expected && head.trim_ascii_start().starts_with("<?xml") => Some(RSS),
            _ => None,
        }
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let encoding = xml::declared_encoding(&page.read(0, DECLARATION_BYTES));
        let source = page.text_declared(encoding.as_deref());
        let mut reader = Reader::default();
        let result = xml::read(&source, |event| reader.visit(event, out));
        if !reader.is_feed() {
            return Err("it is not an RSS or Atom feed".into());
        }
        let entries = reader.finish(out);
        out.set_field("entries", entries);
        if let Err(error) = result {
            if entries == 0 {
                return Err(error.into());
            }
            let url = page.url();
            log::warning(format_args!(
                "{url}: {error}; kept the {entries} entries before that"
            ));
            out.set_field("incomplete", error);
        }
        Ok(())
    }
}

crawlhost_sdk::plugin!(Feed: Handler);
