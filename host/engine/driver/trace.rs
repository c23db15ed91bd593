//! What `--verbose` adds: a line for each request, and for what the journal says of URLs and hosts.

use crawlhost_model::journal::JournalEvent;
use crawlhost_model::request::{ActiveRequest, FetchError, Purpose, ResponseMeta};
use tracing::debug;

pub fn request(request: &ActiveRequest, result: &Result<ResponseMeta, FetchError>) {
    let mut url = request.link.url.as_str();
    if let Purpose::Session = request.purpose {
        // A query on the way to a session may hold a ticket.
        url = url.split('?').next().unwrap_or_default();
    }
    match result {
        Ok(response) => {
            debug!(%url, status = response.status, ms = response.latency.as_millis() as u64, "fetched")
        }
        Err(error) => debug!(%url, error = error.message, "not fetched"),
    }
}

pub fn event(event: &JournalEvent) {
    match event {
        JournalEvent::Refused {
            link,
            cause,
            detail,
        } => debug!(url = %link.url, why = cause.explain(detail), "held"),
        JournalEvent::Retry { url, error } => debug!(%url, error, "will retry"),
        JournalEvent::Failed { link, error } => debug!(url = %link.url, error, "gave up"),
        JournalEvent::Parked { host, cause } => debug!(%host, cause, "parked"),
        _ => {}
    }
}
