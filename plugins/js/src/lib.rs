//! The script handler, which lets `--assets` reach what a script itself loads.

use std::collections::HashSet;

use crawlhost_js_urls::Place;
use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};

#[cfg(test)]
mod tests;

/// Other media types that servers give to JavaScript.
const MIME_ALIASES: [&str; 6] = [
    "application/javascript",
    "application/x-javascript",
    "application/ecmascript",
    "text/x-javascript",
    "text/ecmascript",
    "text/jscript",
];
/// The most links to add. It is one more than the host keeps, so the host reports the overflow.
const MAX_LINKS: usize = 100_001;

struct Js;

impl Plugin for Js {
    fn manifest() -> Manifest {
        let mut manifest = Manifest::new(
            "js",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles("text/javascript", &["js", "mjs"])
        .only_on_request();
        for alias in MIME_ALIASES {
            manifest = manifest.handles(alias, &[]);
        }
        manifest
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Js {
    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        if !out.wants_links(Kind::Asset) {
            return Ok(());
        }
        // Browsers read a module as UTF-8, so there is nothing to guess.
        let script = page.text_declared(Some("utf-8"));
        let mut seen = HashSet::new();
        let mut add = |url: String, destination: &'static str| {
            if seen.len() < MAX_LINKS && seen.insert(url.clone()) {
                out.add_link(Kind::Asset, &url).attribute("as", destination);
            }
        };
        crawlhost_js_urls::imports(&script, |url| add(url, "script"));
        crawlhost_js_urls::files(&script, Place::File, add);

        Ok(())
    }
}

crawlhost_sdk::plugin!(Js: Handler);
