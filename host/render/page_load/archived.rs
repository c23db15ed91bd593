//! Reads the responses that the crawl has fetched for a page.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bytes::Bytes;
use crawlhost_archive::{Archive, read_capture};
use crawlhost_model::link::CaptureLocation;
use crawlhost_model::web::{coding, mime};
use http::HeaderMap;
use http::header::ACCESS_CONTROL_ALLOW_ORIGIN;

/// How long to wait for a capture to reach the remote store. What another node of a cluster has
/// fetched can be read only after that node's next checkpoint.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);

/// A response from the archive, with its content coding removed.
pub struct ArchivedResponse {
    pub location: CaptureLocation,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl ArchivedResponse {
    /// Fails if the body is truncated or cannot be decoded.
    pub fn read(archive: &Archive, location: CaptureLocation, max_size: usize) -> Result<Self> {
        wait_for_upload(archive, location);
        let response = read_capture(archive, location)?.response;
        let decoded = coding::decode(&response.headers, response.body, max_size);
        if let Some(truncation) = response.truncation {
            bail!("{}", truncation.explain());
        }
        if let Some(problem) = decoded.problem {
            bail!(problem);
        }
        Ok(Self {
            location,
            status: response.status,
            headers: response.headers,
            body: decoded.body,
        })
    }

    /// Whether CORS lets a page from `origin` read it.
    pub fn allows_origin(&self, origin: &str) -> bool {
        self.headers
            .get(ACCESS_CONTROL_ALLOW_ORIGIN)
            .is_some_and(|allowed| allowed == "*" || allowed == origin)
    }

    /// Whether a frame would show a page for it, or be sent on to one. An error page does not count.
    pub fn suits_a_frame(&self) -> bool {
        let declared = mime::content_type(&self.headers).mime;
        match self.status {
            200 => declared.is_none_or(|mime| mime.contains("html")),
            status => (300..400).contains(&status),
        }
    }
}

/// Waits, for at most [`UPLOAD_TIMEOUT`], until a capture can be read.
fn wait_for_upload(archive: &Archive, location: CaptureLocation) {
    let start = Instant::now();
    while archive.has_remote() && !archive.reaches(location) && start.elapsed() < UPLOAD_TIMEOUT {
        std::thread::sleep(Duration::from_millis(250));
    }
}
