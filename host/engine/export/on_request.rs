//! Picks the handlers for documents, which are compiled only when there is one to read.

use std::collections::BTreeSet;

use anyhow::Result;
use crawlhost_archive::journal;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::UrlParts;
use crawlhost_model::web::mime;

use crate::crawl_dir::CrawlDir;

/// The on-request handlers for documents that were fetched but left unread, as a seed is without
/// `--types`.
pub fn handlers_for_unread(dir: &CrawlDir) -> Result<Vec<String>> {
    let mut handlers: BTreeSet<&str> = BTreeSet::new();
    journal::any_of_kind(&dir.journal(), "unread", |event| {
        if let JournalEvent::Unread { url, mime } = event {
            handlers.extend(document_handler(&url, mime.as_deref()));
        }
        false
    })?;
    Ok(handlers.into_iter().map(String::from).collect())
}

/// Returns the on-request handler that reads a document of this declared type.
pub fn document_handler(url: &str, declared: Option<&str>) -> Option<&'static str> {
    match declared {
        Some("application/pdf") => Some("pdf"),
        Some(declared) if mime::is_office(declared) => Some("office"),
        Some(declared) if !mime::is_generic(declared) && !declared.contains("zip") => None,
        // The type says little, or is unknown because 0.1.0 did not journal it.
        _ => match UrlParts::of(url).extension()?.to_ascii_lowercase().as_str() {
            "pdf" => Some("pdf"),
            "docx" | "epub" | "odp" | "ods" | "odt" | "pptx" | "xlsx" => Some("office"),
            _ => None,
        },
    }
}
