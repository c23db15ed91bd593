//! The handler for office documents and e-books.
//!
//! Each is a ZIP `package` of XML parts. `ooxml`, `odf` or `epub` reads those into a `document`,
//! and `render` writes that as words and Markdown.

mod document;
mod epub;
mod format;
mod math;
mod numbering;
mod odf;
mod ooxml;
mod package;
mod properties;
mod render;
mod styles;
#[cfg(test)]
mod tests;
mod xml;

use crawlhost_markdown::MAX_MARKDOWN_BYTES;
use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};

use crate::document::Document;
use crate::format::Format;
use crate::package::{NO_DOCUMENT, Package};

struct Office;

impl Plugin for Office {
    fn manifest() -> Manifest {
        let mut manifest = Manifest::new(
            "office",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        );
        for (mime, extension) in format::TYPES {
            manifest = manifest.handles(mime, &[extension]);
        }
        // Without an extension, so that links to plain archives are still refused.
        for mime in format::ZIP_TYPES {
            manifest = manifest.handles(mime, &[]);
        }
        manifest.only_on_request()
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Office {
    fn sniff(&self, head: &[u8], _: Kind) -> Option<&str> {
        format::sniff(head)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let package = Package::open(page.bytes());
        let is_any_archive = format::ZIP_TYPES.contains(&page.mime().as_str());
        if is_any_archive && !package.as_ref().is_ok_and(format::declares_type) {
            return Ok(());
        }
        let mut package = package?;
        let mut document = Document::new(page.url());
        // The file decides, since servers often give one format the type of another.
        match format::detect(&package) {
            Some(Format::Ooxml) => ooxml::read(&mut package, &mut document),
            Some(Format::Odf) => odf::read(&mut package, &mut document),
            Some(Format::Epub) => epub::read(&mut package, &mut document),
            None => package.fail(NO_DOCUMENT),
        }
        let written = write(&document, out);
        // The host keeps what a handler found before its error.
        match package.problem().or_else(|| document.problem()) {
            Some(problem) if is_any_archive && problem == NO_DOCUMENT => Ok(()),
            Some(problem) => Err(problem.into()),
            None => written,
        }
    }
}

fn write(document: &Document, out: &mut Output) -> Result {
    if let Some(title) = document.title() {
        out.set_title(&title);
    }
    document.properties.set_fields(out);
    for link in document.links() {
        if link.url.starts_with("http") {
            out.add_link(Kind::Page, &link.url).text(link.text.text());
        }
    }
    let words = render::words(document);
    out.set_words(words.text());
    if out.wants_content() && !words.text().is_empty() {
        drop(words);
        let limit = MAX_MARKDOWN_BYTES >> 20;
        let content = render::content(document)
            .ok_or_else(|| format!("the Markdown is over {limit} MiB, and was left out"))?;
        out.set_content(&content.text, Some(&content.markdown));
    }
    Ok(())
}

crawlhost_sdk::plugin!(Office: Handler);
