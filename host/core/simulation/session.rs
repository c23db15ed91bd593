//! A site whose sessions last an hour, crawled for most of a day.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::{Link, LinkKind, Partitioner};
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_model::request::{PreparedRequest, ResponseMeta};
use crawlhost_model::robots::RobotsFile;
use crawlhost_model::session::{Field, FieldKind, Form, Reading, Standing};
use crawlhost_model::verdict::Verdict;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;

use super::driver::{capture_info, default_config};
use crate::{Command, Core, Event, Login};

const DELAY: Duration = Duration::from_mins(1);
const LIFETIME: Duration = Duration::from_hours(1);
const PAGES: u64 = 900;

#[derive(Default)]
struct Site {
    sign_ins: u32,
    signed_in_at: Option<Time>,
    last_request: Option<Time>,
    captures: u32,
}

impl Site {
    fn answer(&mut self, fetch: &PreparedRequest, now: Time) -> (ResponseMeta, Reading) {
        assert!(self.last_request.is_none_or(|last| now >= last + DELAY));
        self.last_request = Some(now);
        let mut response = ResponseMeta::default();
        let mut reading = Reading::default();
        let is_in = fetch.cookie == Some(format!("sid={}", self.sign_ins))
            && self.signed_in_at.is_some_and(|at| now < at + LIFETIME);
        let path = fetch.request.link.parts().path;
        if let Some(form) = &fetch.form {
            assert_eq!((path, form.as_str()), ("/login", "p=secret"));
            self.sign_ins += 1;
            self.signed_in_at = Some(now);
            response.set_cookies = vec![format!("sid={}", self.sign_ins)];
        } else if path == "/login" {
            let password = Field {
                name: "p".into(),
                value: None,
                kind: FieldKind::Password,
            };
            reading.forms = vec![Form {
                action: String::new(),
                is_post: true,
                fields: vec![password],
            }];
        } else if is_in && !path.starts_with("/closed") {
            reading.standing = Standing::In;
        } else {
            reading.standing = Standing::Out;
        }
        (response.status, reading.status) = (200, 200);
        (response, reading)
    }

    fn serve(&mut self, core: &mut Core, fetch: PreparedRequest, now: Time) -> Result<()> {
        let (response, reading) = self.answer(&fetch, now);
        let mut request = fetch.request;
        assert!(core.finish_request(&request, Ok(response), now)?);
        if request.session.is_some() && !core.finish_reading(&request, &reading, now)? {
            return Ok(());
        }
        let mut page = ParsedPage {
            status: 200,
            ..ParsedPage::default()
        };
        if request.link.kind == LinkKind::Robots {
            page.robots = Some(RobotsFile::default());
        } else {
            assert_eq!(reading.standing, Standing::In, "{}", request.link.url);
            self.captures += 1;
        }
        for n in (0..PAGES).filter(|_| request.link.kind == LinkKind::Seed) {
            let folder = if n % 10 == 0 { "closed" } else { "open" };
            let link = Link::new(format!("https://a.test/{folder}/{n}"), LinkKind::Page);
            page.links.push(Outlink::new(link, &Partitioner::default()));
        }
        core.annotate(&mut request, None, &mut page)?;
        let info = capture_info(self.captures, now);
        core.handle(
            Event::Captured {
                request,
                info,
                page,
            },
            now,
        )
    }
}

#[test]
fn the_crawl_signs_in_once_for_each_lapse_and_keeps_its_delay() -> Result<()> {
    let mut config = default_config();
    config.limits.delay = DELAY;
    config.credentials.login = Some(Arc::new(Login {
        url: "https://a.test/login".into(),
        fields: vec![("p".into(), "secret".into())],
    }));
    let folder = tempfile::tempdir()?;
    let start = Time::from_seconds(1000);
    let mut now = start;
    let mut core = Core::open(Db::open(folder.path())?, config, false, now, 1)?;
    core.handle(Event::Seeds(vec!["https://a.test/".into()]), now)?;
    let mut site = Site::default();
    while !core.view().is_idle() {
        assert!(now < start + Duration::from_hours(48));
        let wakeup = core.poll(now, 64)?;
        if !core.view().has_commands() {
            now = wakeup.unwrap_or(now) + Duration::from_millis(100);
        }
        for command in core.take_commands() {
            match command {
                Command::Fetch(fetch) => site.serve(&mut core, *fetch, now)?,
                Command::Score(links) => {
                    let verdicts = links.iter().map(|_| Verdict::Accepted(None));
                    core.handle(Event::Scored(verdicts.collect()), now)?;
                }
                Command::Resolve { host, .. } => {
                    // The address is never connected to.
                    let answer = Ok((vec![IpAddr::from([11, 0, 0, 1])], LIFETIME));
                    core.handle(Event::Resolved { host, answer }, now)?;
                }
                _ => unreachable!("nothing is read again"),
            }
        }
    }
    assert_eq!(core.view().final_session_failure(), None);
    assert_eq!(u64::from(site.captures), 1 + PAGES - PAGES / 10);
    assert_eq!(core.view().status().failed, PAGES / 10);
    let hours = (now - start).as_secs() / LIFETIME.as_secs();
    assert!(
        (hours - 2..=hours + 1).contains(&site.sign_ins.into()),
        "{} in {hours} h",
        site.sign_ins
    );
    Ok(())
}
