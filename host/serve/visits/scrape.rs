//! `/v2/scrape`: one page, wherever its redirects lead.

use std::ops::ControlFlow;

use crawlhost_engine::export::{ExportedCapture, document_handler};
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

    // Only redirects are followed, so the last page is where they ended.
    let mut last = None;
    let (summary, archive) = visitor.crawl(plan, url, |capture, _| {
        if capture.link.kind.is_page() {
            last = Some(capture);
        }
        ControlFlow::Continue(())
    })?;
    let last = last.filter(|last| last.response.location().is_none() && !visitor.is_cancelled());
    let capture = last.ok_or_else(|| failure_of(&summary, url))?;

    let declared = mime::content_type(&capture.response.headers).mime;
    let handler = document_handler(&capture.link.url, declared.as_deref());
    let handlers = Vec::from_iter(handler.map(String::from));
    let mut parser = Parser::new(config.clone());
    parser
        .invoker
        .set_plugins(launcher.plugins.for_reading(page, &handlers)?);
    let parsed = ExportedCapture::without_site(capture, &archive, &mut parser);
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
