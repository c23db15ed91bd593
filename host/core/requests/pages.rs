//! Takes URLs from a host's queue, and retries those that fail.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{HostId, Link, LinkKind, UrlId};
use crawlhost_model::request::{ActiveRequest, FetchErrorKind, Purpose, Request};

use crate::admission::{Admission, rules};
use crate::capture::settle;
use crate::context::Context;
use crate::dispatch::failure::{EXCUSED_WAIT, FailedAttempt};
use crate::dispatch::{Delay, Dispatcher, Started};
use crate::frontier::host::{Host, PendingUrl};
use crate::hosts::Hosts;
use crate::schedule::politeness::backoff;
use crate::tables::urls::{UrlRecord, UrlState};

/// Bounds how many out-of-date or refused entries one turn works through.
const MAX_SKIPS_PER_TURN: usize = 64;
/// After this many failures to connect, a URL is set aside in case only its port is dead.
const MAX_CONNECT_FAILURES: u8 = 8;

/// Starts the host's next URL. Returns what that has to wait for, if anything.
pub fn start_next(
    host: HostId,
    admission: &mut Admission,
    dispatcher: &mut Dispatcher,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Option<Delay>> {
    for skipped in 0..MAX_SKIPS_PER_TURN {
        // Sampling removes nothing from the queue, so sample only once. Otherwise the same
        // out-of-date entries could come up for ever.
        let may_sample = skipped == 0;
        let Some((id, mut link)) = choose(host, hosts.get(host, cx)?, may_sample, cx)? else {
            break;
        };
        let record = cx.urls.get(id.key)?;
        let Some(record) = record.filter(|record| record.is_queued_as(&link)) else {
            hosts.remove_pending(id, cx)?;
            continue;
        };
        // The URL may have left its queue before a swap, and waited since for a retry or
        // robots.txt.
        let pending = hosts.get(host, cx)?.pending(id.key);
        if pending.is_some_and(|url| url.filters != cx.plugins.filters) {
            hosts.remove_pending(id, cx)?;
            admission.rescore(host, link);
            continue;
        }
        update_from_record(&mut link, &record);
        if rules::is_archived_asset(&link, &record, cx) {
            hosts.remove_pending(id, cx)?;
            cx.urls.set_state(id.key, record, UrlState::Dropped);
            continue;
        }

        let refusal = rules::refusal(id, &link, &record, admission.detours(), hosts, cx)?
            .or_else(|| admission.budget.refusal(&link, cx));
        let request = Request {
            id,
            link,
            purpose: Purpose::Page,
        };
        let started = match refusal {
            Some(cause) => Started::Refused(cause),
            None => dispatcher.start(&request, hosts, cx)?,
        };
        match started {
            Started::Sent => {
                admission.budget.on_sent(&request.link);
                hosts.mark_in_flight(id, request.link.kind, cx)?;
                break;
            }
            Started::Delayed(delay) => return Ok(Some(delay)),
            Started::RobotsUnreachable => hosts.defer(id, cx)?,
            Started::Refused(cause) => {
                hosts.remove_pending(id, cx)?;
                admission.hold(id, request.link, record, cause, cx);
            }
        }
    }
    Ok(None)
}

/// Applies what the crawl has learnt of the URL since this link was queued.
fn update_from_record(link: &mut Link, record: &UrlRecord) {
    link.provenance.depth = record.depth;
    link.provenance.stale = record.stale;
    if record.has(UrlRecord::SEED) && link.provenance.hops == 0 {
        link.kind = LinkKind::Seed;
        link.provenance.from_seed = true;
    } else if record.has(UrlRecord::ASSET) {
        link.kind = LinkKind::Asset;
    }
}

/// Picks the URL to try now, which is then among the host's pending ones.
fn choose(
    id: HostId,
    host: &mut Host,
    may_sample: bool,
    cx: &mut Context,
) -> Result<Option<(UrlId, Link)>> {
    let eligibility = host.eligibility(&cx.config.limits);
    let due = host
        .retries(eligibility)
        .filter(|url| url.due <= cx.now)
        .min_by_key(|url| url.due);
    // A failing host is asked for something new, so that its trouble is not blamed on a few URLs.
    let prefers_due = due.is_some_and(|url| url.failures() == 0 || !host.politeness.is_failing());
    let due = due.map(|url| {
        (
            UrlId {
                host: id,
                key: url.key,
            },
            url.link.clone(),
        )
    });
    if prefers_due || !host.may_take_more(eligibility) {
        return Ok(due);
    }

    // Neighbours in a queue often fail together, so while the circuit breaker is open, try a random
    // URL from the queue.
    let mut sample = None;
    if may_sample && host.politeness.is_breaker_open() {
        sample = host.queue.sample(&mut cx.db, eligibility, &mut cx.rng)?;
    }
    // The first candidate may be for a URL that is pending already, so there is a second.
    for _ in 0..2 {
        let candidate = match sample.take() {
            Some(link) => Some(link),
            None => host.queue.pop(&mut cx.db, eligibility)?,
        };
        let Some(link) = candidate else { break };
        if let Some(chosen) = make_pending(id, host, link, cx) {
            return Ok(Some(chosen));
        }
    }
    Ok(due)
}

/// Adds the link to the host's pending URLs, unless its URL is there already.
fn make_pending(id: HostId, host: &mut Host, link: Link, cx: &Context) -> Option<(UrlId, Link)> {
    let url_id = UrlId::on_host(id, &link.url);
    if host.pending(url_id.key).is_some() {
        return None;
    }
    host.pending.push(PendingUrl::new(
        url_id.key,
        link.clone(),
        cx.plugins.filters,
        cx.plugins.handlers,
    ));
    Some((url_id, link))
}

/// Schedules a retry, or gives the URL up. Returns whether the failed response is to be archived
/// as the URL's result.
pub fn on_failure(
    request: &ActiveRequest,
    failure: FailedAttempt,
    admission: &mut Admission,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<bool> {
    let ActiveRequest { id, link, .. } = request;
    let host = hosts.get(id.host, cx)?;
    let Some(url) = host.pending.iter_mut().find(|url| url.key == id.key) else {
        return Ok(false);
    };
    if failure.is_excused {
        if failure.kind == Some(FetchErrorKind::IdleClosed) {
            url.next_try.new_connection = true;
        } else {
            url.due = cx.now + EXCUSED_WAIT;
        }
        retry_later(*id, hosts, cx)?;
        return Ok(false);
    }

    let has_reached_server = matches!(failure.kind, None | Some(FetchErrorKind::Unanswered));
    // A URL that has failed before says nothing new about its host.
    if !has_reached_server || url.attempts == 0 || request.is_breaker_probe {
        host.politeness
            .on_failure(cx.now, request.is_breaker_probe, &mut cx.rng);
    }
    if has_reached_server {
        url.attempts = url.attempts.saturating_add(1);
        url.due = cx.now + backoff(url.attempts, &mut cx.rng);
    } else {
        url.connect_failures = url.connect_failures.saturating_add(1);
        url.due = cx.now + backoff(1, &mut cx.rng);
    }
    host.last_error = Some(failure.message.clone());
    // `why` reads the URL's failures from the journal, starting at the first.
    if url.failures() == 1
        && let Some(mut record) = cx.urls.get(id.key)?
    {
        record.set_journal_offset(cx.journal_offset());
        cx.urls.update(id.key, record);
    }

    let is_out_of_retries = has_reached_server && url.attempts > cx.config.retries;
    if is_out_of_retries {
        cx.totals.add_example_failure(&link.url, &failure.message);
        let record = cx.record_or_new(*id, link)?;
        admission
            .seeds_mut()
            .on_failure(link, &record, &failure.message);
        // An error page is archived, unless it would take the place of a good capture.
        if failure.kind.is_none() && link.previous.is_none() {
            return Ok(true);
        }
    }
    retry_later(*id, hosts, cx)?;
    let error = failure.message;
    if is_out_of_retries && settle::fail(*id, link, &error, hosts, cx)? {
        let link = link.clone();
        cx.events.push(JournalEvent::Failed { link, error });
    } else {
        let url = link.url.clone();
        cx.events.push(JournalEvent::Retry { url, error });
    }
    Ok(false)
}

fn retry_later(id: UrlId, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
    hosts.mark_for_retry(id, cx)?;
    let pending = hosts.get(id.host, cx)?.pending(id.key);
    if pending.is_some_and(|url| url.connect_failures >= MAX_CONNECT_FAILURES) {
        hosts.defer(id, cx)?;
    }
    Ok(())
}
