//! The HTML handler: links, title and visible words, in one pass and without a tree.
//!
//! It splits a page as the HTML standard's tokenizer does, with scripting off. Of tree construction
//! it keeps only what steers the tokenizer or hides text: templates, and SVG and MathML content.
//!
//! Only for an export does a second pass build a tree, for the main content and the metadata.

mod base;
mod charset;
mod content;
mod element;
mod extract;
mod foreign;
mod hints;
mod json_ld;
mod label;
mod lazy;
mod links;
mod metadata;
mod microsyntax;
mod plain;
mod raw;
mod references;
mod scan;
mod scripts;
mod simd;
mod sniff;
mod stub;
mod tag;
#[cfg(test)]
mod tests;
mod tree;
mod words;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};
use scan::Options;
use {base::Base, metadata::Metadata, tree::Tree};

const HTML: &str = "text/html";
const XHTML: &str = "application/xhtml+xml";

struct Html;

impl Plugin for Html {
    fn manifest() -> Manifest {
        Manifest::new(
            "html",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles(HTML, &["html", "htm"])
        .handles(XHTML, &["xhtml"])
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Html {
    fn sniff(&self, head: &[u8], found_as: Kind) -> Option<&str> {
        sniff::sniff(head, found_as)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let options = Options {
            agent: &page.agent(),
            assets: out.wants_links(Kind::Asset),
            xml: page.mime() == XHTML,
        };
        let declared = charset::prescan(&page.read(0, charset::PRESCAN_BYTES));
        let text = page.text_declared(declared);
        let found = scan::scan(&text, options);

        // As in a browser, a declaration beyond the prescan's reach still beats a guess.
        if declared.is_none() && found.charset.is_some() {
            let corrected = page.text_declared(found.charset);
            if corrected != text {
                scan::scan(&corrected, options).send(out);
                export(page, &corrected, options, out);
                return Ok(());
            }
        }
        found.send(out);
        export(page, &text, options, out);
        Ok(())
    }
}

#[inline(never)]
fn export(page: &Page, source: &str, options: Options, out: &mut Output) {
    if !out.wants_content() {
        return;
    }
    let tree = Tree::build(source, options.xml);
    let base = Base::of(&tree, page.url());
    let metadata = Metadata::of(&tree);
    metadata.send(page, &base, out);
    // Without content the export falls back on the words, which are whole.
    if tree.is_whole
        && let Some(content) = content::extract(&tree, metadata.genre(), &base)
    {
        out.set_content(&content.text, Some(&content.markdown));
    }
}

crawlhost_sdk::plugin!(Html: Handler);
