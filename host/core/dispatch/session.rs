//! The state of the session, and the gate that holds pages back while it is opened or checked. See
//! [`crate::session`].

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, LinkKind, domain_of};
use crawlhost_model::request::{ActiveRequest, FetchError, Purpose, ResponseMeta};
use crawlhost_model::session::{SessionTag, Standing};
use foldhash::HashMap;

use crate::config::Credentials;
use crate::context::Context;
use crate::hosts::Hosts;

/// A page that the site gave without asking the crawl to sign in.
#[derive(Clone)]
pub struct Witness {
    pub url: String,
    pub standing: Standing,
    /// The number of the session that it was given in.
    pub number: u32,
}

/// A filled form.
#[derive(Clone)]
pub struct Submission {
    pub body: String,
    /// The names of the form's fields that the user filled in.
    pub names: Vec<String>,
}

#[derive(Clone)]
pub enum Step {
    /// Asks for the witness. Without one, it asks for a page that should be open.
    Check(Option<Witness>),
    FetchForm,
    Send(Submission),
    /// Follows the redirects after the form was sent.
    Land(Submission),
}

/// The request that the session waits for.
#[derive(Clone)]
pub struct Errand {
    pub step: Step,
    pub link: Link,
    pub redirects: u8,
    pub failures: u8,
}

impl Errand {
    pub fn new(step: Step, url: String) -> Self {
        Self {
            step,
            link: Link::new(url, LinkKind::Page),
            redirects: 0,
            failures: 0,
        }
    }
}

#[derive(Default)]
pub enum Phase {
    /// The crawl signs in when it first wants a page.
    Unopened,
    Busy(Box<Errand>),
    /// The next page goes alone.
    Fresh,
    FirstSent,
    #[default]
    Open,
    /// The run must end, for this reason.
    Failed(String),
}

/// What is known of the latest time that the form was sent.
#[derive(Default)]
pub struct SignIn {
    /// The number of the first session that followed.
    pub number: u32,
    pub got_cookie: bool,
    /// True once the site has shown that it took the password, which may then be sent again.
    pub is_confirmed: bool,
}

#[derive(Default)]
pub struct Session {
    pub phase: Phase,
    pub number: u32,
    /// The registrable domains that the session is for, each with its witness.
    pub domains: HashMap<String, Option<Witness>>,
    pub sign_in: SignIn,
    /// True if the last errand showed that the session is alive.
    pub is_verified: bool,
    /// How many errands in a row have not helped the page that they were run for.
    pub futile_errands: u32,
    /// How many more doubtful responses are taken as they come.
    pub doubts_to_ignore: u32,
    pub pages_given: u64,
    pub pages_refused: u64,
    pub has_been_signed_in: bool,
    /// How many hosts had credentials before any errand added one.
    pub hosts_at_start: usize,
    waiting: Vec<HostId>,
}

impl Session {
    pub fn new(credentials: &Credentials) -> Self {
        let mut session = Self {
            hosts_at_start: credentials.hosts.len(),
            ..Self::default()
        };
        if credentials.watches_session {
            let domains = (credentials.cookies.iter()).map(|cookie| domain_of(&cookie.host));
            session.domains = domains.map(|domain| (domain.into(), None)).collect();
        }
        if credentials.login.is_some() {
            session.phase = Phase::Unopened;
        }
        session
    }

    fn covers(&self, link: &Link) -> bool {
        !self.domains.is_empty() && self.domains.contains_key(domain_of(link.parts().host))
    }

    /// Returns whether a page has to wait. Its host then gets no turn for pages until it may go.
    pub fn holds(
        &mut self,
        host: HostId,
        link: &Link,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<bool> {
        let is_held = match self.phase {
            Phase::Open | Phase::Fresh => false,
            // Only the first sign-in shows which domains it is for.
            _ => self.number == 0 || self.covers(link),
        };
        if !is_held {
            return Ok(false);
        }
        hosts.get(host, cx)?.runtime.awaits_session = true;
        self.waiting.push(host);
        if let (Phase::Unopened, Some(login)) = (&self.phase, &cx.config.credentials.login) {
            self.run(Errand::new(Step::FetchForm, login.url.clone()), hosts, cx)?;
        }
        Ok(true)
    }

    /// Returns the tag for a page that is being sent, if the session is for it.
    pub fn tag_page(&mut self, link: &Link) -> Option<SessionTag> {
        // Many a site sends a path that it does not know to its sign-in page.
        if !self.covers(link) || link.kind == LinkKind::Guess {
            return None;
        }
        let is_first = matches!(self.phase, Phase::Fresh);
        if is_first {
            self.phase = Phase::FirstSent;
        }
        Some(SessionTag {
            number: self.number,
            is_first,
        })
    }

    /// The body of the errand's request, if it is a POST.
    pub fn form_to_send(&self) -> Option<String> {
        match &self.errand()?.step {
            Step::Send(submission) => Some(submission.body.clone()),
            _ => None,
        }
    }

    pub fn errand(&self) -> Option<&Errand> {
        match &self.phase {
            Phase::Busy(errand) => Some(errand),
            _ => None,
        }
    }

    /// Queues an errand's next request.
    pub fn run(&mut self, errand: Errand, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
        let name = errand.link.parts().host;
        if !self.covers(&errand.link) {
            self.domains.insert(domain_of(name).into(), None);
            // This keeps the domain's cookies out of the state.
            cx.config.credentials.hosts.push(name.into());
        }
        let id = cx.host_id(name);
        let host = hosts.get_for_url(id, &errand.link.url, cx)?;
        host.runtime.has_errand = true;
        self.phase = Phase::Busy(Box::new(errand));
        hosts.activate(id, cx)
    }

    /// Ends an errand. `is_verified` says that it showed the session to be alive.
    pub fn reopen(&mut self, is_verified: bool, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
        self.number += 1;
        self.is_verified = is_verified;
        self.phase = Phase::Fresh;
        self.release(hosts, cx)
    }

    pub fn on_finished(
        &mut self,
        request: &ActiveRequest,
        result: &Result<ResponseMeta, FetchError>,
        hosts: &mut Hosts,
        cx: &mut Context,
    ) -> Result<()> {
        if let (Purpose::Session, Ok(response)) = (&request.purpose, result)
            && let Some(Errand {
                step: Step::Send(_) | Step::Land(_),
                ..
            }) = self.errand()
        {
            self.sign_in.got_cookie |= !response.set_cookies.is_empty();
        }
        let is_first = (request.session).is_some_and(|tag| tag.is_first);
        if is_first && matches!(self.phase, Phase::FirstSent) {
            self.phase = Phase::Open;
            self.release(hosts, cx)?;
        }
        Ok(())
    }

    fn release(&mut self, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
        for id in std::mem::take(&mut self.waiting) {
            hosts.get(id, cx)?.runtime.awaits_session = false;
            hosts.schedule(id, cx)?;
        }
        Ok(())
    }

    /// Why the run must stop, if it must.
    pub fn failure(&self) -> Option<&str> {
        match &self.phase {
            Phase::Failed(cause) => Some(cause),
            _ => None,
        }
    }

    /// Why a run that has finished was no success. A dead session escapes the errands on a site
    /// whose witness is public.
    pub fn late_failure(&self) -> Option<String> {
        let refused = self.pages_refused;
        (refused > self.pages_given && !self.has_been_signed_in).then(|| {
            format!(
                "the site asked to log in for most pages, {refused} in all. No page was replaced; \
                 run the same command with --cookies or --login that let the crawl in"
            )
        })
    }
}
