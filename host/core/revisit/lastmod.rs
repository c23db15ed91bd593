//! Brings a revisit forward when a sitemap or a feed says that the page has changed.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::{Key, Link};
use crawlhost_util::clock::{Time, parse_w3c};

use crate::context::Context;
use crate::tables::revisits::DueRevisit;
use crate::tables::urls::UrlRecord;

/// A `lastmod` further in the future than this is ignored, since it would trigger a revisit every
/// time. Up to this much is taken to be clock skew.
const CLOCK_SLACK: Duration = Duration::from_mins(10);

pub fn schedule_if_changed(
    key: Key,
    link: &Link,
    record: &UrlRecord,
    cx: &mut Context,
) -> Result<()> {
    let Some(intervals) = cx.config.recrawl else {
        return Ok(());
    };
    let Some(lastmod) = link.attribute("lastmod").and_then(parse_w3c) else {
        return Ok(());
    };
    let visited = Time::from_seconds(record.visited);
    let is_news = lastmod > visited && lastmod <= cx.now + CLOCK_SLACK;
    if !is_news || record.has(UrlRecord::LASTMOD_UNRELIABLE) {
        return Ok(());
    }
    let revisit = DueRevisit {
        key,
        generation: record.generation,
        is_prompted: true,
    };
    // `visited` was rounded down to a whole second.
    let due = visited + Duration::from_secs(1) + intervals.min;
    cx.revisits.plan(&mut cx.db, revisit, due, cx.now)
}
