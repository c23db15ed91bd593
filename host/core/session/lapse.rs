//! Decides what becomes of a page that may have been answered as if the crawl were signed out.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, UrlId, domain_of};
use crawlhost_model::request::ActiveRequest;
use crawlhost_model::session::{Reading, SessionTag, Standing};
use crawlhost_model::site::Wall;

use crate::admission::Admission;
use crate::capture::{settle, walls};
use crate::context::Context;
use crate::dispatch::session::{Errand, Phase, Session, Step, Witness};
use crate::hosts::Hosts;
use crate::tables::urls::UrlRecord;

/// A page may never get to go first, on a site with several hosts. It is given up after it has
/// caused this many errands.
const MAX_ERRANDS_PER_URL: u8 = 4;
/// After this many errands that did not help, the crawl signs in only if a witness is refused.
const MAX_FUTILE_SIGN_INS: u32 = 2;

#[derive(PartialEq)]
pub enum Outcome {
    /// The response is the page's own, and is archived.
    Keep,
    /// The page is asked for again.
    Retry,
    /// The page is closed to this user.
    Closed,
    /// Nothing shows that the session was ever good, so the page waits for a run with a better one.
    SetAside,
}

pub fn judge(
    session: &mut Session,
    request: &ActiveRequest,
    tag: SessionTag,
    reading: &Reading,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Outcome> {
    let ActiveRequest { id, link, .. } = request;
    // Some sites hide a private page from a stranger, and an export would then delete its file.
    let has_vanished = matches!(reading.status, 404 | 410)
        && link.previous.is_some()
        && !cx.record_or_new(*id, link)?.has(UrlRecord::ERROR_PAGE);
    let is_out = match reading.standing {
        Standing::Unknown if has_vanished => false,
        Standing::In | Standing::Unknown => {
            note_given(session, link, tag, reading);
            return Ok(Outcome::Keep);
        }
        // A bare refusal must not replace a capture either.
        Standing::Doubtful => reading.status == 403 && link.previous.is_some(),
        Standing::Out => true,
    };
    let witness = session.domains.get(domain_of(link.parts().host));
    let witness = witness.cloned().flatten();
    let may_all_be_hidden = has_vanished && session.pages_given == 0;
    if !is_out && witness.is_none() && !may_all_be_hidden {
        return Ok(Outcome::Keep);
    }
    let is_settled = matches!(session.phase, Phase::Open | Phase::Fresh | Phase::FirstSent);
    if tag.number < session.number || !is_settled {
        return Ok(Outcome::Retry);
    }

    let Some(url) = hosts.get(id.host, cx)?.pending_mut(id.key) else {
        return Ok(Outcome::Retry);
    };
    if (tag.is_first && session.is_verified) || url.next_try.errands >= MAX_ERRANDS_PER_URL {
        session.futile_errands += 1;
        if is_out {
            session.pages_refused += 1;
            let has_worked = session.has_been_signed_in || session.sign_in.is_confirmed;
            return Ok(if has_worked || link.previous.is_some() {
                Outcome::Closed
            } else {
                Outcome::SetAside
            });
        }
        session.doubts_to_ignore = (1 << (session.futile_errands - 1).min(16)) - 1;
        return Ok(Outcome::Keep);
    }
    if !is_out && session.doubts_to_ignore > 0 {
        session.doubts_to_ignore -= 1;
        return Ok(Outcome::Keep);
    }
    url.next_try.errands += 1;
    let errand = errand_for(session, link, tag, witness, cx);
    session.run(errand, hosts, cx)?;
    Ok(Outcome::Retry)
}

fn note_given(session: &mut Session, link: &Link, tag: SessionTag, reading: &Reading) {
    if !matches!(reading.status, 200 | 304) || !link.kind.is_page() {
        return;
    }
    let is_in = reading.standing == Standing::In;
    session.pages_given += 1;
    session.has_been_signed_in |= is_in;
    if tag.number >= session.sign_in.number {
        session.sign_in.is_confirmed |= is_in || session.sign_in.got_cookie;
    }
    if tag.is_first && tag.number == session.sign_in.number {
        session.futile_errands = 0;
        session.doubts_to_ignore = 0;
    }
    // A page that offers to sign out is the better witness, as it is sure to change with a lapse.
    if let Some(witness) = session.domains.get_mut(domain_of(link.parts().host))
        // A witness is asked for again by its URL alone.
        && !link.is_request()
        && (is_in
            || witness
                .as_ref()
                .is_none_or(|old| old.standing != Standing::In))
    {
        *witness = Some(Witness {
            url: link.url.clone(),
            standing: reading.standing,
            number: tag.number,
        });
    }
}

fn errand_for(
    session: &Session,
    link: &Link,
    tag: SessionTag,
    witness: Option<Witness>,
    cx: &Context,
) -> Errand {
    let Some(witness) = witness else {
        let is_on_site = |url: &&str| url.starts_with(&format!("{}/", link.parts().origin));
        let referrer = link.referrer.as_deref().filter(is_on_site);
        return Errand::new(Step::Check(None), referrer.unwrap_or(&link.url).into());
    };
    // Any other witness may be a public page, which would hide the lapse.
    let can_tell = witness.standing == Standing::In;
    let may_sign_in = session.sign_in.is_confirmed
        && session.futile_errands < MAX_FUTILE_SIGN_INS
        && !tag.is_first;
    match &cx.config.credentials.login {
        Some(login) if may_sign_in && !can_tell => Errand::new(Step::FetchForm, login.url.clone()),
        _ => Errand::new(Step::Check(Some(witness.clone())), witness.url),
    }
}

pub fn set_aside(id: UrlId, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
    cx.totals.count_error(Wall::Login.name());
    hosts.get(id.host, cx)?.last_error = Some("some of its pages ask to log in".into());
    hosts.defer(id, cx)?;
    hosts.schedule(id.host, cx)
}

/// Gives up a page that is closed to this user. What the site sent in its place is not archived.
pub fn give_up(
    request: &ActiveRequest,
    admission: &mut Admission,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let ActiveRequest { id, link, .. } = request;
    if link.previous.is_some() {
        return walls::keep_earlier_capture(*id, link, Wall::Login, admission, hosts, cx);
    }
    let error = Wall::Login.as_error();
    let record = cx.record_or_new(*id, link)?;
    admission.seeds_mut().on_failure(link, &record, &error);
    cx.totals.count_error(Wall::Login.name());
    cx.totals.add_example_failure(&link.url, &error);
    if settle::fail(*id, link, &error, hosts, cx)? {
        let link = link.clone();
        cx.events.push(JournalEvent::Failed { link, error });
    }
    hosts.schedule(id.host, cx)
}
