//! The failure of a call that may well succeed a little later.

use std::time::{Duration, Instant};

use anyhow::Result;

const RETRY_INTERVAL: Duration = Duration::from_millis(250);

/// NATS is unreachable, or its servers are choosing a leader, during which they answer nothing.
#[derive(Debug, thiserror::Error)]
#[error("NATS does not answer ({0})")]
pub struct Unavailable(pub String);

/// Repeats a call for as long as it fails with [`Unavailable`], up to `limit`.
pub fn retry_while_unavailable<T>(
    limit: Duration,
    mut call: impl FnMut() -> Result<T>,
) -> Result<T> {
    let start = Instant::now();
    loop {
        match call() {
            Err(error) if error.is::<Unavailable>() && start.elapsed() < limit => {
                std::thread::sleep(RETRY_INTERVAL);
            }
            result => return result,
        }
    }
}
