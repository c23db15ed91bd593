//! The `links` format: every link of every page, with the status of its target.

use std::io::Write;

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_model::link::{Key, LinkKind};
use crawlhost_model::page::Outlink;
use crawlhost_plugin::Wants;
use crawlhost_state::TempMap;

use super::context::ExportContext;
use super::corrections::Corrections;
use super::csv;
use super::duplicates::DuplicateChecker;
use super::filter::RowVerdict;
use super::pipeline::{NEVER_FORCE, Pass, map_captures};
use super::row::ExportedCapture;
use super::sink::Sink;
use super::site::SiteModel;
use crate::process::{Parser, links};

/// Writes the table of links, and returns the number of links.
pub fn export(context: &ExportContext, out: &mut Sink) -> Result<u64> {
    let mut statuses = read_statuses(context)?;
    // The thread that reads the archive and the one that writes each need their own.
    let mut corrections = Corrections::read(&context.dir.journal())?;
    let mut failures = Corrections::read_quietly(&context.dir.journal())?;
    let duplicates = DuplicateChecker::new(context);
    // Only a filter needs to know what a page is to its site.
    let is_filtered = context.filter.looks_at_content();
    let sites = is_filtered
        .then(|| SiteModel::learn(context, &mut corrections))
        .transpose()?;

    out.write_all(&csv::line(["source", "target", "text", "kind", "status"]))?;
    let mut written = 0;
    let extract = |capture, parser: &mut Parser| {
        outlinks(context, sites.as_ref(), &duplicates, capture, parser)
    };
    let write = |outlinks: Vec<Outlink>| {
        for Outlink { id, link, .. } in outlinks {
            let status = match statuses.get(id.key)? {
                Some(status) => status.to_string(),
                None if failures.has_failed(id.key)? => "failed".into(),
                None => String::new(),
            };
            let source = link.referrer.as_deref().unwrap_or_default();
            let cells = [source, &link.url, &link.text, link.kind.name(), &status];
            out.write_all(&csv::line(cells))?;
            written += 1;
        }
        Ok(())
    };
    map_captures(
        context,
        Pass::Writing,
        &mut corrections,
        NEVER_FORCE,
        extract,
        write,
    )?;
    Ok(written)
}

/// Returns the links of a capture, or none if the filter leaves it out.
fn outlinks(
    context: &ExportContext,
    sites: Option<&SiteModel>,
    duplicates: &DuplicateChecker,
    capture: Capture,
    parser: &mut Parser,
) -> Result<Vec<Outlink>> {
    let filter = &context.filter;
    let wants = Wants {
        content: sites.is_some(),
        ..context.config.wants(&context.plugins)
    };
    let parsed = match sites {
        Some(sites) => {
            let mut parsed = sites.parse(capture, parser, wants)?;
            duplicates.check(&mut parsed, parser)?;
            parsed
        }
        None => context.parse(capture, parser, wants, None),
    };
    let ExportedCapture {
        mut row,
        result,
        capture,
    } = parsed;
    if filter.apply(&mut row, &context.terms) != RowVerdict::Wanted {
        return Ok(Vec::new());
    }

    let source = &capture.link;
    let mut found = Vec::new();
    if capture.response.location().is_some() {
        if let Some(mut target) = links::redirect(source, &capture.response, 0) {
            target.kind = LinkKind::Redirect;
            found.push(target);
        }
    } else if row.is_success() {
        found = links::on_page(source, result, 0, &context.config, &context.plugins);
    }
    Ok(links::to_outlinks(
        source,
        found,
        &context.config.partitioner,
    ))
}

/// Returns the latest HTTP status of each URL, ignoring 304s.
fn read_statuses(context: &ExportContext) -> Result<TempMap<u16>> {
    let mut statuses = TempMap::new();
    let mut captures = context.scan("Reading statuses")?.without_warnings();
    while let Some(capture) = captures.next()? {
        if !capture.is_unmodified() && !capture.annotations.is_superseded {
            statuses.put(Key::of_url(&capture.link.url), capture.response.status)?;
        }
    }
    Ok(statuses)
}
