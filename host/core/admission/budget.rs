//! `--max-requests`. No rule on traps or views applies to a plugin's requests, so this bounds them.

use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::Link;

use crate::context::Context;

/// Counts the requests of plugins that this run has sent, with their retries and redirects.
#[derive(Default)]
pub struct RequestBudget {
    sent: u64,
}

impl RequestBudget {
    pub fn refusal(&self, link: &Link, cx: &Context) -> Option<RefusalCause> {
        (self.sent >= cx.config.max_requests && is_counted(link)).then_some(RefusalCause::Requests)
    }

    pub fn on_sent(&mut self, link: &Link) {
        self.sent += u64::from(is_counted(link));
    }
}

/// A revisit is the user's wish, and not the plugin's.
fn is_counted(link: &Link) -> bool {
    link.is_request() && link.previous.is_none()
}
