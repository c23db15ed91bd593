//! What the crawl does when a site sends a challenge page, a login wall or a soft 404 in the place
//! of a page.

use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{HostId, Link, UrlId};
use crawlhost_model::site::Wall;

use super::outcome::{self, Problem};
use super::recorder::ParsedCapture;
use super::settle;
use crate::admission::Admission;
use crate::context::Context;
use crate::hosts::Hosts;
use crate::tables::urls::UrlState;

/// After this many challenge pages in a row, a host is left alone for long enough to be parked.
const MAX_CHALLENGES: u8 = 10;
const REST_AFTER_CHALLENGES: Duration = Duration::from_mins(20);
/// A seed's wall takes back at most this many of the deletions that came just before it.
const MAX_GONE_IN_A_ROW: usize = 1000;

/// Ends a revisit that met a wall. The response is not archived, so the earlier capture stays.
pub fn keep_earlier_capture(
    id: UrlId,
    link: &Link,
    wall: Wall,
    admission: &mut Admission,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let mut record = cx.record_or_new(id, link)?;
    // A site whose own way in says "not found" is out of order, and has not deleted its pages.
    let runtime = &mut hosts.get(id.host, cx)?.runtime;
    runtime.is_entry_walled |= record.is_seed_or_its_target(link);
    let is_gone = wall == Wall::Missing && !runtime.is_entry_walled;
    if runtime.is_entry_walled {
        // Other pages may have been answered before the seed was.
        for url in runtime.gone_in_a_row.drain(..) {
            cx.events.push(JournalEvent::Outage { url });
        }
    } else if is_gone && runtime.gone_in_a_row.len() < MAX_GONE_IN_A_ROW {
        runtime.gone_in_a_row.push(link.url.clone());
    }
    back_off(id.host, wall, hosts, cx)?;
    cx.totals.count_error(wall.name());
    admission
        .seeds_mut()
        .on_failure(link, &record, &wall.as_error());

    settle::settle(id, link, &mut record, hosts, cx)?;
    let problem = Some(Problem::of_wall(wall, None));
    outcome::note(id, link, problem, &mut record, hosts, cx)?;
    record.set_journal_offset(cx.journal_offset());
    cx.schedule_revisit(id.key, &mut record, cx.now)?;
    cx.urls.set_state(id.key, record, UrlState::Fetched);
    cx.events.push(JournalEvent::Walled {
        url: link.url.clone(),
        wall,
        is_gone,
    });
    hosts.schedule(id.host, cx)
}

/// Counts an archived response that is a wall, and otherwise notes that the host lets us in.
pub fn on_archived(
    capture: &ParsedCapture,
    is_replayed: bool,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let ParsedCapture { id, link, page, .. } = capture;
    let soft_404 = page.annotations.soft_404.then_some(Wall::Missing);
    if let Some(wall) = page.wall.or(soft_404) {
        cx.totals.count_error(wall.name());
        // A broken link says nothing about how welcome we are.
        if wall != Wall::Missing && !is_replayed {
            back_off(id.host, wall, hosts, cx)?;
        }
    } else if (page.status < 300 || page.status == 304) && link.kind.is_page() {
        let runtime = &mut hosts.get(id.host, cx)?.runtime;
        runtime.challenges_in_a_row = 0;
        runtime.is_entry_walled = false;
        runtime.gone_in_a_row.clear();
    }
    Ok(())
}

fn back_off(id: HostId, wall: Wall, hosts: &mut Hosts, cx: &Context) -> Result<()> {
    let host = hosts.get(id, cx)?;
    if wall != Wall::Challenge {
        // Slowing down further would not open a private area, and would starve the public pages.
        host.politeness.add_strain();
        return Ok(());
    }
    let challenges = &mut host.runtime.challenges_in_a_row;
    *challenges += 1;
    let mut rest = None;
    if *challenges == MAX_CHALLENGES {
        *challenges = 0;
        rest = Some(REST_AFTER_CHALLENGES);
        host.last_error = Some("it answers with challenge pages".into());
    }
    host.politeness.on_overload(cx.now, rest);
    Ok(())
}
