//! `/v2/scrape`: one page, wherever its redirects lead.

use std::ops::ControlFlow;

use crawlhost_archive::{Archive, Capture};
use crawlhost_engine::export::{ExportedCapture, document_handlers};
use crawlhost_engine::process::Parser;
use crawlhost_model::web::mime;
use http::StatusCode;

use super::visit::{Visitor, failure_of};
use crate::api::ScrapeRequest;
use crate::crawls::Plan;
use crate::document::Document;
use crate::error::{ApiError, ApiResult};
use crate::keys::random_bytes;

pub fn scrape(request: &ScrapeRequest, visitor: &mut Visitor) -> ApiResult<Document> {
    let ScrapeRequest { source, url, page } = request;
    let launcher = visitor.launcher.clone();
    let plan = Plan::of_pages(&launcher.defaults, page);
    launcher.check(page, &plan)?;
    launcher.check_url(url)?;
    let config = plan.settings()?.content;

    let read = |capture: Capture, archive: &Archive| {
        let declared = mime::content_type(&capture.response.headers).mime;
        let handlers = document_handlers(&capture.link.url, declared.as_deref());
        let mut parser = Parser::new(config.clone());
        parser
            .invoker
            .set_plugins(launcher.plugins.for_reading(page, handlers)?);
        anyhow::Ok(ExportedCapture::without_site(capture, archive, &mut parser))
    };
    // The crawl would also follow a whole page that refreshes to another after some minutes. So it
    // ends at the first that does more than send its reader on.
    let mut found = None;
    let summary = visitor.crawl(plan, url, |capture, archive| {
        if !capture.link.kind.is_page() || capture.response.location().is_some() {
            return ControlFlow::Continue(());
        }
        match read(capture, archive) {
            Ok(parsed) if parsed.row.redirect_target().is_some() => ControlFlow::Continue(()),
            result => {
                found = Some(result);
                ControlFlow::Break(())
            }
        }
    })?;
    let parsed = found.ok_or_else(|| failure_of(&summary, url))??;
    let mut document = Document::new(parsed, page, &config).map_err(|reason| {
        let message = format!("cannot scrape {url}: {reason}");
        ApiError::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            "SCRAPE_UNSUPPORTED_FILE_ERROR",
            message,
        )
    })?;
    let id = uuid::Builder::from_random_bytes(random_bytes()?).into_uuid();
    document.set_source(source, id.to_string());
    Ok(document)
}
