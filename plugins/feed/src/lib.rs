//! The handler for RSS 0.9 to 2.0 and Atom.

mod date;
mod reader;
#[cfg(test)]
mod tests;
mod text;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings, log};
use crawlhost_xml as xml;
use reader::Reader;

const RSS: &str = "application/rss+xml";
const ATOM: &str = "application/atom+xml";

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
        let expected = found_as == Kind::Feed;
        // Other formats also have a root called `feed` or `RDF`.
        let mentions = |namespaces: [&str; 2]| {
            expected || namespaces.iter().any(|namespace| head.contains(namespace))
        };
        match xml::root(&head).as_deref() {
            Some("rss") => Some(RSS),
            Some("RDF") if mentions(["purl.org/rss/1.0", "netscape.com/rdf/simple"]) => Some(RSS),
            Some("feed") if mentions(["w3.org/2005/Atom", "purl.org/atom/ns"]) => Some(ATOM),
            // Long comments can push the root out of sight.
            None if expected && head.trim_ascii_start().starts_with("<?xml") => Some(RSS),
            _ => None,
        }
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let source = page.text_declared(xml::declared_encoding(&page.read(0, 256)).as_deref());
        let mut reader = Reader::default();
        let result = xml::read(&source, |event| reader.visit(event, out));
        if !matches!(reader.root.as_str(), "rss" | "RDF" | "feed" | "entry") {
            return Err("it is not an RSS or Atom feed".into());
        }
        let entries = reader.finish(out);
        out.set_field("entries", entries);
        if let Err(fault) = result {
            if entries == 0 {
                return Err(fault.into());
            }
            log::warning(format_args!(
                "{}: {fault}; kept the {entries} entries before that",
                page.url()
            ));
            out.set_field("incomplete", fault);
        }
        Ok(())
    }
}

crawlhost_sdk::plugin!(Feed: Handler);
