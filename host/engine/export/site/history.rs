//! Compares a page that has changed with its earlier versions.

use anyhow::Result;
use crawlhost_plugin::{Comparison, Wants};
use foldhash::HashSet;

use super::reader::SiteReader;
use super::versions::{last_version, version_before};
use super::{dead_links, template_edits};
use crate::export::row::ExportedCapture;
use crate::process::comparison::{self, Excerpt};

/// A page with more main content than this is no notice.
const MAX_NOTICE_BYTES: usize = 800;

/// Returns whether all that has changed in a page since `--since` is its site's template, or its
/// links to deleted pages. A crawl cannot tell either, since both depend on other pages.
pub fn has_only_outside_edits(parsed: &ExportedCapture, reader: &mut SiteReader) -> Result<bool> {
    let ExportedCapture { row, capture, .. } = parsed;
    let Some(since) = reader.context.filter.since else {
        return Ok(false);
    };
    if !row.is_document() || capture.history().changed_at < since {
        return Ok(false);
    }
    let Some(earlier) = version_before(capture, since, &reader.context.dir.archive()) else {
        return Ok(false);
    };
    let earlier = reader.parse(earlier, parsed.result.handled.output.wants);
    let old = &earlier.row;
    if (old.status, &old.title, &old.directives) != (row.status, &row.title, &row.directives)
        || old.records != row.records
    {
        return Ok(false);
    }
    Ok(
        dead_links::explain_change(old, row, |url| reader.survey().is_missing(url))?
            || template_edits::explain_change(&earlier, parsed, since, reader),
    )
}

/// If a page has changed into a notice that unrelated pages have too, compares it with what it was.
/// A crawl cannot know that of the first such page that it meets.
pub fn compare_if_common_notice(
    parsed: &ExportedCapture,
    reader: &mut SiteReader,
) -> Result<Option<Comparison>> {
    let output = &parsed.result.handled.output;
    let content = output.content_or_words();
    if content.len() > MAX_NOTICE_BYTES {
        return Ok(None);
    }
    let Some(earlier) = last_version(&parsed.capture, &reader.context.dir.archive()) else {
        return Ok(None);
    };
    let earlier = reader.parse(earlier, Wants::CONTENT).result.handled.output;
    let old_lines: HashSet<_> = earlier.words().lines().collect();
    for line in output.words().lines() {
        let is_new_content = !old_lines.contains(line) && content.contains(line);
        if is_new_content && reader.survey().is_common_notice(reader.site, line)? {
            let earlier = Excerpt::of(&earlier, &parsed.row.url);
            return Ok(Some(comparison::compare(output, &earlier)));
        }
    }
    Ok(None)
}
