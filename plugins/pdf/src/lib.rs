//! The PDF handler.
//!
//! A PDF says where each glyph is drawn, and little else. [`glyphs`] collects them, and
//! [`document`] lists the steps that recover columns, paragraphs and headings from their places.

// From the file to pieces of lines.
mod bitmap_fonts;
mod bookmarks;
mod characters;
mod frame;
mod glyphs;
mod line;
mod missing_text;
mod pieces;
mod strings;
mod weight;

// From pieces to lines in reading order.
mod columns;
mod furniture;
mod layout;
mod line_numbers;
mod rows;

// From lines to content.
mod blocks;
mod continuations;
mod document;
mod headings;
mod hyphens;
mod markers;
mod outline;
mod render;
mod typography;

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};
use hayro_interpret::hayro_syntax::object::{self, Array, Dict};
use hayro_interpret::hayro_syntax::{self as syntax, DecryptionError, LoadPdfError};

use crate::document::Document;

const MIME: &str = "application/pdf";
const DAMAGED: &str = "the PDF is damaged";
const MAX_TEXT_BYTES: usize = 8 << 20;

struct Pdf;

impl Plugin for Pdf {
    fn manifest() -> Manifest {
        Manifest::new(
            "pdf",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles(MIME, &["pdf"])
        .handles("application/x-pdf", &[])
        .only_on_request()
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Pdf {
    fn sniff(&self, head: &[u8], _: Kind) -> Option<&str> {
        let without_bom = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head);
        without_bom
            .trim_ascii_start()
            .starts_with(b"%PDF-")
            .then_some(MIME)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let pdf = syntax::Pdf::new(page.bytes()).map_err(load_error_message)?;
        let page_count = pdf.pages().len();
        if page_count == 0 {
            return Err(DAMAGED.into());
        }
        out.set_field("pages", page_count);
        if let Some(title) = &pdf.metadata().title {
            out.set_title(&collapse_whitespace(&strings::decode(title)));
        }
        add_links(&pdf, out);
        let read = glyphs::read(&pdf, MAX_TEXT_BYTES);
        let pages_read = read.pages.len();
        if let Some(message) = missing_text::error(&read) {
            return Err(message.into());
        }
        if let Some(notice) = missing_text::notice(&read) {
            out.set_field("incomplete", notice);
        }
        write_text(document::assemble(read.pages, bookmarks::read(&pdf)), out);
        // The host keeps what a handler found before its error.
        if read.is_truncated {
            return Err(truncation_message(pages_read, page_count).into());
        }
        Ok(())
    }
}

fn write_text(document: Document, out: &mut Output) {
    let content = document.content;
    let mut words = String::with_capacity(content.text.len());
    for line in content.text.lines().chain(document.furniture.lines()) {
        for word in line.split_whitespace() {
            words.extend([word, " "]);
        }
        if words.ends_with(' ') {
            words.pop();
            words.push('\n');
        }
    }
    out.set_words(words.trim_end());
    // Without content, the host falls back on the words.
    if out.wants_content() && !content.text.is_empty() {
        out.set_content(&content.text, Some(&content.markdown));
        let anchor = |page| Some(format!("page={page}"));
        out.set_anchors(&content.heading_pages.iter().map(anchor).collect::<Vec<_>>());
    }
}

fn load_error_message(error: LoadPdfError) -> &'static str {
    match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => "the PDF needs a password",
        LoadPdfError::Decryption(_) => "the PDF is encrypted in a way that cannot be read",
        LoadPdfError::Invalid => DAMAGED,
    }
}

fn truncation_message(page_number: usize, page_count: usize) -> String {
    let limit = MAX_TEXT_BYTES >> 20;
    format!(
        "the text is over {limit} MiB or in too many pieces, and was cut on page {page_number} of {page_count}"
    )
}

fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Adds each URI that an annotation links to, once.
fn add_links(pdf: &syntax::Pdf, out: &mut Output) {
    // The items are taken as objects first, because a typed iterator would stop at the first null.
    let annotations = pdf
        .pages()
        .iter()
        .filter_map(|page| page.raw().get::<Array>("Annots"))
        .flat_map(|list| list.iter::<object::Object>())
        .filter_map(object::Object::into_dict);
    let mut seen = HashSet::new();
    for href in annotations.filter_map(|annotation| link_target(&annotation)) {
        if !href.is_empty() && seen.insert(href.clone()) {
            out.add_link(Kind::Page, &href);
        }
    }
}

/// The URI of an annotation's action, if it has one.
fn link_target(annotation: &Dict) -> Option<String> {
    let action = annotation.get::<Dict>("A")?;
    let uri = action.get::<object::String>("URI")?;
    Some(strings::decode_uri(uri.as_bytes()))
}

crawlhost_sdk::plugin!(Pdf: Handler);
