//! The HTML handler.
//!
//! A crawl makes one pass over each page and builds no tree. That pass, the *scan*, finds the
//! links, the title and the visible words. It splits a page as the HTML standard's tokenizer does,
//! with scripting off. Of tree construction it keeps only what steers the tokenizer or hides text:
//! templates, and SVG and MathML content. Start reading at [`scan`].
//!
//! An export makes a second pass, which builds a tree to find the main content and the metadata.
//! Start reading at [`export`].

// The syntax of HTML, which both passes use.
mod charset;
mod element;
mod microsyntax;
mod mime;
mod raw;
mod references;
mod simd;
mod sniff;
mod tag;
mod words;

// The first pass.
mod scan;

// The second pass.
mod base_url;
mod content;
mod export;
mod export_options;
mod images;
mod json_ld;
mod meta_tags;

mod metadata;
mod phrases;
mod product;
mod selectors;
mod tree;

#[cfg(test)]
mod tests;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};

#[cfg(not(target_family = "wasm"))]
pub use crate::content::training;
use crate::export::export;
use crate::export_options::ExportOptions;
use crate::mime::{HTML, XHTML};
use crate::scan::{ScanOptions, scan};

#[derive(Default)]
struct Html {
    options: ExportOptions,
}

impl Plugin for Html {
    fn manifest() -> Manifest {
        Manifest::new(
            "html",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles(HTML, &["html", "htm"])
        .handles(XHTML, &["xhtml"])
        .setting("select", "A CSS selector for the main content")
        .setting("drop", "A CSS selector for what is no main content")
        .setting_with_default(
            "whole",
            "Take all of the visible page for the main content",
            false,
        )
        .setting_with_default(
            "markup",
            "Give the main content's HTML as the field `html`",
            false,
        )
        .setting_with_default("meta", "Give the fields `meta` and `favicon`", false)
        .setting_with_default("images", "Give the field `images`", false)
    }

    fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            options: ExportOptions::new(settings)?,
        })
    }
}

impl Handler for Html {
    fn sniff(&self, head: &[u8], found_as: Kind) -> Option<&str> {
        sniff::sniff(head, found_as)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let options = ScanOptions {
            agent: &page.agent(),
            wants_assets: out.wants_links(Kind::Asset),
            is_xml: page.mime() == XHTML,
        };
        let declared = charset::prescan(&page.read(0, charset::PRESCAN_BYTES));
        let text = page.text_declared(declared);
        let scanned = scan(&text, options);

        // As in a browser, an encoding that is declared too late for the prescan still beats a
        // guess.
        if declared.is_none() && scanned.charset.is_some() {
            let corrected = page.text_declared(scanned.charset);
            if corrected != text {
                scan(&corrected, options).write_to(out);
                export(page, &corrected, options.is_xml, &self.options, out);
                return Ok(());
            }
        }
        scanned.write_to(out);
        export(page, &text, options.is_xml, &self.options, out);
        Ok(())
    }
}

crawlhost_sdk::plugin!(Html: Handler);
