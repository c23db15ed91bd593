//! What `--verbose` adds: a line for each request, and for what the journal says of URLs and hosts.

use tracing::debug;

use crate::archive::journal::Event;
use crate::core::{Failure, Reply};

pub fn request(url: &str, outcome: &Result<Reply, Failure>) {
    match outcome {
        Ok(reply) => debug!(%url, status = reply.status, ms = reply.latency.as_millis() as u64, "fetched"),
        Err(failure) => debug!(%url, error = failure.message, "not fetched"),
    }
}

pub fn event(event: &Event) {
    match event {
        Event::Refused { link, cause, detail } => debug!(url = %link.url, why = cause.explain(detail), "held"),
        Event::Retry { url, error } => debug!(%url, error, "will retry"),
        Event::Failed { link, error } => debug!(url = %link.url, error, "gave up"),
        Event::Parked { host, cause } => debug!(%host, cause, "parked"),
        _ => {}
    }
}
