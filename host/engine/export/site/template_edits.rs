//! Recognises a page in which only the template has changed, where no markup sets that apart.
//!
//! A crawl takes the template's new text for content, since it has yet to recur. By the time of an
//! export it does.

use crawlhost_archive::read_as_stored;
use crawlhost_plugin::Wants;
use crawlhost_util::clock::Time;
use foldhash::HashSet;

use super::reader::SiteReader;
use super::versions::version_before;
use crate::export::row::ExportedCapture;

/// A line was in the old template if the old versions of this many other pages had it.
const MIN_OTHER_PAGES: usize = 2;
const MAX_OTHER_PAGES: usize = 6;
/// A page that has lost more lines than this has changed, whatever they are.
const MAX_LOST_LINES: usize = 32;

/// Returns whether the page has gained only lines of today's template, and lost only lines of the
/// template that its site had at `since`. Both versions were parsed with today's.
pub fn explain_change(
    old: &ExportedCapture,
    new: &ExportedCapture,
    since: Time,
    reader: &mut SiteReader,
) -> bool {
    let (Some(old_markdown), Some(new_markdown)) = (&old.row.markdown, &new.row.markdown) else {
        return false;
    };
    let kept: HashSet<_> = new_markdown.lines().collect();
    let is_filled = |line: &&str| !line.is_empty();
    let (same, lost): (Vec<_>, Vec<_>) = old_markdown
        .lines()
        .filter(is_filled)
        .partition(|line| kept.contains(line));
    let is_rest_same = same.into_iter().eq(new_markdown.lines().filter(is_filled));
    if !is_rest_same || lost.len() > MAX_LOST_LINES || !old.row.has_fields_of(&new.row) {
        return false;
    }
    // If the template explains no difference, the crawl saw an edit outside the main content.
    if lost.is_empty() {
        return markdown_alone(old, reader) != markdown_alone(new, reader);
    }

    let archive = reader.context.dir.archive();
    let samples = reader.samples.clone();
    let others = samples
        .iter()
        .copied()
        .filter(|sample| *sample != new.capture.location);
    let mut old_pages = Vec::new();
    for sample in others.take(MAX_OTHER_PAGES) {
        if let Ok(capture) = read_as_stored(&archive, sample)
            && let Some(version) = version_before(&capture, since, &archive)
        {
            let page = reader.parse(version, Wants::CONTENT);
            old_pages.extend(page.row.markdown);
        }
    }
    let was_template = |line: &&str| {
        let pages = old_pages
            .iter()
            .filter(|page| page.lines().any(|other| other == *line));
        pages.count() >= MIN_OTHER_PAGES.max(old_pages.len())
    };
    lost.iter().all(was_template) && markdown_alone(new, reader).as_ref() != Some(new_markdown)
}

/// Returns a page's Markdown as it is without any template.
fn markdown_alone(page: &ExportedCapture, reader: &mut SiteReader) -> Option<String> {
    let capture = &page.capture;
    let parsed = reader
        .parser
        .parse(&capture.link, &capture.response, Wants::CONTENT);
    parsed.handled.output.markdown
}
