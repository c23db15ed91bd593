//! The requests that open a session or check it. They pass the same checks as any other, and their
//! responses are never archived.

use anyhow::Result;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::{HostId, Note, UrlId, UrlParts, domain_of};
use crawlhost_model::request::{FetchErrorKind, Purpose, Request};
use crawlhost_model::session::{Reading, Standing};

use super::form;
use crate::config::Login;
use crate::context::Context;
use crate::dispatch::failure::FailedAttempt;
use crate::dispatch::session::{Errand, Phase, Session, SignIn, Step, Submission, Witness};
use crate::dispatch::{Delay, Dispatcher, Started};
use crate::hosts::Hosts;
use crate::schedule::politeness::backoff;

const MAX_REDIRECTS: u8 = 10;
/// Bounds the domains that a site's redirects can add to the session over a long crawl.
const MAX_DOMAINS_ADDED: usize = 64;

/// What follows a response.
enum Next {
    Request(Box<Errand>),
    Done { is_verified: bool },
}

/// Starts the errand's request on its host. Returns what that has to wait for, if anything.
pub fn start(
    host: HostId,
    dispatcher: &mut Dispatcher,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<Option<Delay>> {
    let mut problem = None;
    if let Some(Errand { link, .. }) = dispatcher.session.errand() {
        let request = Request {
            id: UrlId::on_host(host, &link.url),
            link: link.clone(),
            purpose: Purpose::Session,
        };
        let url = without_query(&request.link.url);
        problem = match dispatcher.start(&request, hosts, cx)? {
            Started::Delayed(delay) => return Ok(Some(delay)),
            Started::Sent => None,
            Started::Refused(RefusalCause::Robots) => Some(format!(
                "robots.txt forbids {url}; sign in with a browser, and give --cookies"
            )),
            Started::Refused(cause) => {
                let blocked_as = cx.controls.blocked_as(request.link.parts().host);
                let cause = cause.explain(blocked_as.unwrap_or_default());
                Some(format!("{url} is {cause}"))
            }
            Started::RobotsUnreachable => {
                Some(format!("the robots.txt for {url} cannot be fetched"))
            }
        };
    }
    hosts.get(host, cx)?.runtime.has_errand = false;
    if let Some(problem) = problem {
        give_up(&mut dispatcher.session, &problem, hosts, cx)?;
    }
    Ok(None)
}

/// Ends an errand whose request cannot be made.
pub fn give_up(
    session: &mut Session,
    problem: &str,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    match (session.errand(), &cx.config.credentials.login) {
        (None, _) => {}
        // The site has taken the form, and the crawl can do without the page that follows.
        (
            Some(Errand {
                step: Step::Land(_),
                ..
            }),
            _,
        ) => session.reopen(false, hosts, cx)?,
        (
            Some(Errand {
                step: Step::FetchForm | Step::Send(_),
                ..
            }),
            Some(login),
        ) => {
            session.phase = Phase::Failed(cannot_log_in(login, problem));
        }
        // The witness is out of reach, so the session has the benefit of the doubt.
        _ => session.reopen(true, hosts, cx)?,
    }
    Ok(())
}

pub fn on_failure(
    session: &mut Session,
    failure: FailedAttempt,
    host: HostId,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let Some(mut errand) = session.errand().cloned() else {
        return Ok(());
    };
    errand.failures += u8::from(!failure.is_excused);
    // The site may have seen the password, and its answer may have been a refusal.
    let may_have_refused = matches!(errand.step, Step::Send(_))
        && matches!(failure.kind, None | Some(FetchErrorKind::Unanswered));
    if may_have_refused || failure.is_permanent() || errand.failures > cx.config.retries {
        let url = without_query(&errand.link.url);
        let problem = format!("{url}: {}; try again later", failure.message);
        return give_up(session, &problem, hosts, cx);
    }
    let wait = backoff(errand.failures.max(1), &mut cx.rng);
    hosts.get(host, cx)?.politeness.pause_until(cx.now + wait);
    session.run(errand, hosts, cx)
}

pub fn on_reading(
    session: &mut Session,
    reading: &Reading,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let Some(errand) = session.errand().cloned() else {
        return Ok(());
    };
    let credentials = &cx.config.credentials;
    let next = match (&errand.step, &credentials.login) {
        (Step::Check(witness), login) => after_check(
            session,
            &errand,
            witness.as_ref(),
            reading,
            login.as_deref(),
        ),
        (_, Some(login)) => {
            let may_add_domain =
                credentials.hosts.len() < session.hosts_at_start + MAX_DOMAINS_ADDED;
            after_login_step(session, &errand, reading, login, may_add_domain)
                .map_err(|problem| cannot_log_in(login, &problem))
        }
        (_, None) => Ok(Next::Done { is_verified: false }),
    };
    match next {
        Ok(Next::Request(errand)) => session.run(*errand, hosts, cx),
        Ok(Next::Done { is_verified }) => session.reopen(is_verified, hosts, cx),
        Err(cause) => {
            session.phase = Phase::Failed(cause);
            Ok(())
        }
    }
}

fn after_check(
    session: &mut Session,
    errand: &Errand,
    witness: Option<&Witness>,
    reading: &Reading,
    login: Option<&Login>,
) -> Result<Next, String> {
    let is_missing = matches!(reading.status, 404 | 410);
    let has_lapsed = match (reading.standing, witness) {
        (Standing::In, _) => false,
        (Standing::Out, _) | (Standing::Doubtful, Some(_)) => true,
        // The page was given before, so it is hidden from a stranger.
        _ if is_missing => true,
        (Standing::Doubtful, None) => reading.status == 403,
        (Standing::Unknown, witness) => {
            reading.status == 200 && witness.is_some_and(|page| page.standing == Standing::In)
        }
    };
    if !has_lapsed {
        session.sign_in.is_confirmed |= session.sign_in.got_cookie && reading.status == 200;
        return Ok(Next::Done { is_verified: true });
    }
    let url = &errand.link.url;
    let Some(login) = login else {
        if is_missing {
            return Err(format!(
                "the session in --cookies seems to have ended: {url} is no longer found. No page was \
                 replaced; export the cookies again, or if that page has been deleted, add --disable login"
            ));
        }
        return Err(format!(
            "the session in --cookies is not valid, or has ended: {url} asks to log in. \
             No page was replaced; export the cookies again, and run the same command"
        ));
    };
    let has_worked = session.sign_in.is_confirmed
        || witness.is_some_and(|page| page.number >= session.sign_in.number);
    if has_worked {
        let errand = Errand::new(Step::FetchForm, login.url.clone());
        return Ok(Next::Request(Box::new(errand)));
    }
    let problem = format!(
        "the form was sent, but {url} still asks to log in; check --login-field, \
         or if the site wants a second step, sign in with a browser and give --cookies"
    );
    Err(cannot_log_in(login, &problem))
}

fn after_login_step(
    session: &mut Session,
    errand: &Errand,
    reading: &Reading,
    login: &Login,
    may_add_domain: bool,
) -> Result<Next, String> {
    if let Some(error) = &reading.error {
        return Err(error.clone());
    }
    if let Some(location) = &reading.location {
        if errand.redirects >= MAX_REDIRECTS || !may_add_domain {
            return Err(
                "it redirects without end; sign in with a browser, and give --cookies".into(),
            );
        }
        let next = follow(errand, location, reading.status, login)?;
        return Ok(Next::Request(Box::new(next)));
    }
    match &errand.step {
        Step::Send(sent) | Step::Land(sent) => after_sending(session, errand, sent, reading, login),
        _ => after_form_page(session, errand, reading, login),
    }
}

fn follow(errand: &Errand, location: &str, status: u16, login: &Login) -> Result<Errand, String> {
    let url = form::join(&errand.link.url, location)
        .ok_or("it redirects to what is no web address; check the URL")?;
    let step = match errand.step.clone() {
        Step::Send(sent) if matches!(status, 307 | 308) => {
            form::check_trusted(&url, login)?;
            Step::Send(sent)
        }
        Step::Send(sent) => Step::Land(sent),
        other => other,
    };
    let mut next = Errand::new(step, url);
    next.redirects = errand.redirects + 1;
    if let Step::Send(_) = next.step {
        next.link.referrer.clone_from(&errand.link.referrer);
        next.link.attributes.clone_from(&errand.link.attributes);
    }
    Ok(next)
}

fn after_form_page(
    session: &mut Session,
    errand: &Errand,
    reading: &Reading,
    login: &Login,
) -> Result<Next, String> {
    let page = &errand.link.url;
    let Some(chosen) = form::choose(&reading.forms, login) else {
        return match reading.status {
            // Many sites do not show the form to those who are signed in.
            _ if reading.standing == Standing::In => Ok(Next::Done { is_verified: true }),
            ..=399 if session.number > 0 => Ok(Next::Done { is_verified: true }),
            ..=399 => Err(
                "the page has no form with a password field. If a script makes it, \
                 or it asks for the name first, sign in with a browser and give --cookies"
                    .into(),
            ),
            401 => Err(
                "it answers with status 401 and no form; for Basic authentication, use .netrc"
                    .into(),
            ),
            status => Err(format!("it answers with status {status}; check the URL")),
        };
    };
    form::check_trusted(page, login)?;
    let base = reading
        .base
        .as_deref()
        .filter(|_| !chosen.action.is_empty());
    let base = base.and_then(|base| form::join(page, base));
    let action = form::join(base.as_ref().unwrap_or(page), &chosen.action)
        .ok_or("its form is sent by a script; sign in with a browser, and give --cookies")?;
    form::check_trusted(&action, login)?;

    let mut next = Errand::new(Step::Send(form::fill(chosen, login)?), action);
    // Defences against forged requests look at both.
    next.link.referrer = Some(page.as_str().into());
    next.link.add_note(Note::Origin, UrlParts::of(page).origin);
    session.sign_in = SignIn {
        number: session.number + 1,
        ..SignIn::default()
    };
    Ok(Next::Request(Box::new(next)))
}

fn after_sending(
    session: &mut Session,
    errand: &Errand,
    sent: &Submission,
    reading: &Reading,
    login: &Login,
) -> Result<Next, String> {
    let is_in = reading.standing == Standing::In;
    let has_form_again =
        (reading.forms.iter()).any(|form| sent.names.iter().all(|name| form.has(name)));
    let is_landing = matches!(errand.step, Step::Land(_));
    // A template may have both the form and the link to sign out, and hide one of them.
    let is_refused = (has_form_again && !(is_in && session.sign_in.got_cookie))
        || reading.standing == Standing::Out
        || (reading.status >= 400 && !is_landing);
    if is_refused {
        let answer = match (&reading.notice, reading.status) {
            (Some(notice), _) => format!("saying \"{}\"", form::quote(notice, login)),
            (None, ..=399) => "and asks again".into(),
            (None, status) => format!("with status {status}"),
        };
        return Err(format!(
            "the site refused the form, {answer}; check --login-field"
        ));
    }
    session.sign_in.is_confirmed = is_in;
    session.has_been_signed_in |= is_in;
    let domain = domain_of(errand.link.parts().host);
    if is_in
        && is_landing
        && let Some(witness @ None) = session.domains.get_mut(domain)
        // A query may be good for one use only.
        && errand.link.parts().query.is_none()
    {
        *witness = Some(Witness {
            url: errand.link.url.clone(),
            standing: Standing::In,
            number: session.sign_in.number,
        });
    }
    Ok(Next::Done { is_verified: is_in })
}

fn cannot_log_in(login: &Login, problem: &str) -> String {
    format!("cannot log in at {}: {problem}", login.url)
}

/// A query on the way to a session may hold a ticket.
fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or_default()
}
