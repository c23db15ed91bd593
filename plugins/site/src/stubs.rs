//! Recognises a page that does nothing but send its reader to another.

use crawlhost_sdk::Fact;

use crate::conventions::Conventions;
use crate::subject::Subject;

/// This leaves room for "This page has moved. If you are not taken there, follow this link", in any
/// language and with the address.
const MAX_STUB_BYTES: u64 = 400;
/// A page that waits longer is there to be read, and moves on only when a session or a slide ends.
const MAX_DELAY_SECONDS: u64 = 15;

pub fn is_stub(subject: &Subject) -> bool {
    subject.evidence.has(Fact::Redirects)
        && subject.content_size() <= MAX_STUB_BYTES
        && delay(subject).is_none_or(|seconds| seconds <= MAX_DELAY_SECONDS)
}

/// Whether a page only shows where a redirect leads, because its URL asks not to follow it.
pub fn shows_redirect(subject: &Subject, conventions: &Conventions) -> bool {
    let (_, query) = subject.url().0.split_once('?').unwrap_or_default();
    query
        .split(['&', ';'])
        .any(|parameter| conventions.no_redirect.contains(&parameter))
        && subject.evidence.has(Fact::Namesake)
        && subject.content_size() <= MAX_STUB_BYTES
}

/// Returns the seconds of a `Refresh` header or element. A redirect by script has neither.
fn delay(subject: &Subject) -> Option<u64> {
    if let Some(header) = subject.page.header("refresh").first() {
        return leading_number(header);
    }
    let mut tags = subject.markup().split(['<', '>']);
    let refresh = tags.find(|tag| tag.contains("http-equiv=refresh"))?;
    leading_number(refresh.split_once("content=")?.1)
}

fn leading_number(text: &str) -> Option<u64> {
    let mut runs = text.trim_start().split(|c: char| !c.is_ascii_digit());
    runs.next()?.parse().ok()
}
