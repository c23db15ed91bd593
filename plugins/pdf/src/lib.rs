//! The PDF handler.

mod strings;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashSet;

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};
use hayro_interpret::hayro_syntax::object::{self, Array, Dict};
use hayro_interpret::hayro_syntax::{self as syntax, DecryptionError, LoadPdfError};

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
        head.strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(head)
            .trim_ascii_start()
            .starts_with(b"%PDF-")
            .then_some(MIME)
    }

    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let pdf = syntax::Pdf::new(page.bytes()).map_err(|error| match error {
            LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
                "the PDF needs a password"
            }
            LoadPdfError::Decryption(_) => "the PDF is encrypted in a way that cannot be read",
            LoadPdfError::Invalid => DAMAGED,
        })?;
        if pdf.pages().is_empty() {
            return Err(DAMAGED.into());
        }
        out.set_field("pages", pdf.pages().len());
        if let Some(title) = &pdf.metadata().title {
            out.set_title(
                &strings::decode(title)
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
            );
        }
        add_links(&pdf, out);
        let text = words::of(&pdf, MAX_TEXT_BYTES);
        out.set_words(&text.words);
        // The host keeps what a handler found before its error.
        match text.cut_on_page {
            Some(page) => Err(cut_message(page, pdf.pages().len()).into()),
            None => Ok(()),
        }
    }
}

fn cut_message(page: usize, pages: usize) -> String {
    format!(
        "the text is over {} MiB, and was cut on page {page} of {pages}",
        MAX_TEXT_BYTES >> 20
    )
}

fn add_links(pdf: &syntax::Pdf, out: &mut Output) {
    let mut seen = HashSet::new();
    let lists = pdf
        .pages()
        .iter()
        .filter_map(|page| page.raw().get::<Array>("Annots"));
    // Taken as objects first, because a typed iterator would stop at the first null.
    let annotations = lists
        .flat_map(|list| list.iter::<object::Object>())
        .filter_map(object::Object::into_dict);
    for uri in annotations
        .filter_map(|annotation| annotation.get::<Dict>("A")?.get::<object::String>("URI"))
    {
        let href = strings::decode_uri(uri.as_bytes());
        if !href.is_empty() && seen.insert(href.clone()) {
            out.add_link(Kind::Page, &href);
        }
    }
}

crawlhost_sdk::plugin!(Pdf: Handler);
