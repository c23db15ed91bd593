//! The requests that plugins ask for on one page, and the limits on them.

use crawlhost_model::link::{MAX_URL_BYTES, PluginRequest};
use crawlhost_util::format::clip;

const MAX_REQUESTS: usize = 10_000;
const MAX_TOTAL_BYTES: usize = 8 << 20;

/// A request whose address has yet to be resolved.
#[derive(Clone)]
pub struct RawRequest {
    pub href: String,
    pub request: PluginRequest,
}

impl RawRequest {
    fn size(&self) -> usize {
        self.href.len() + self.request.size()
    }
}

#[derive(Clone, Default)]
pub struct Requests {
    list: Vec<RawRequest>,
    bytes: usize,
}

impl Requests {
    pub fn as_slice(&self) -> &[RawRequest] {
        &self.list
    }

    /// Returns the requests from this index on.
    pub fn since(&self, first: usize) -> Self {
        let list = self.list[first..].to_vec();
        let bytes = list.iter().map(RawRequest::size).sum();
        Self { list, bytes }
    }

    /// Adds a request, or describes what the plugin did wrong.
    pub(crate) fn add(&mut self, href: &str, request: PluginRequest) -> Result<(), String> {
        let request = request.checked().map_err(|reason| {
            let href = clip(href, 80).escape_debug();
            format!("asked for a request to '{href}' that was left out: {reason}")
        })?;
        // A URL that is too long stays so, and is refused later.
        let href = clip(href, 4 * MAX_URL_BYTES).into();
        let raw = RawRequest { href, request };
        if self.list.len() >= MAX_REQUESTS || self.bytes + raw.size() > MAX_TOTAL_BYTES {
            return Err(
                "asked for more than 10,000 requests or 8 MiB of them; the rest were left out"
                    .into(),
            );
        }
        self.bytes += raw.size();
        self.list.push(raw);
        Ok(())
    }

    pub(crate) fn truncate(&mut self, count: usize) {
        for dropped in self.list.drain(count..) {
            self.bytes -= dropped.size();
        }
    }
}
