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
pub fn handlers_for_unread(dir: &CrawlDir) -> Result<Vec<&'static str>> {
    let mut handlers: BTreeSet<&str> = BTreeSet::new();
    journal::any_of_kind(&dir.journal(), "unread", |event| {
        if let JournalEvent::Unread { url, mime } = event {
            handlers.extend(document_handlers(&url, mime.as_deref()));
        }
        false
    })?;
    Ok(handlers.into_iter().collect())
}

/// Returns the on-request handlers that may read a document of this declared type.
pub fn document_handlers(url: &str, declared: Option<&str>) -> &'static [&'static str] {
    let extension = UrlParts::of(url).extension().unwrap_or_default();
    match (declared, extension.to_ascii_lowercase().as_str()) {
        (Some("application/pdf"), _) => &["pdf"],
        (Some(declared), _) if mime::is_office(declared) => &["office"],
        (Some(declared), _) if !mime::is_generic(declared) && !declared.contains("zip") => &[],
        // From here on the type says little, or is unknown because 0.1.0 did not journal it.
        (_, "pdf") => &["pdf"],
        (_, "docx" | "epub" | "odp" | "ods" | "odt" | "pptx" | "xlsx") => &["office"],
        // A download, which only its content can tell.
        (Some(declared), "" | "ashx" | "aspx" | "do" | "jsp" | "php")
            if declared.ends_with("/octet-stream") =>
        {
            &["pdf", "office"]
        }
        _ => &[],
    }
}
