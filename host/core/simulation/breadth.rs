//! Very many hosts. The driver here remembers nothing, so the process's memory is that of the core
//! and its database.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, Partitioner};
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_model::request::{ActiveRequest, ResponseMeta};
use crawlhost_model::robots::RobotsFile;
use crawlhost_model::verdict::Verdict;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;

use super::driver::{capture_info, default_config};
use crate::{Command, CommitPoint, Core, Event};

/// Answers a command at once.
fn carry_out(core: &mut Core, command: Command, captures: &mut u32, now: Time) -> Result<()> {
    let event = match command {
        Command::Score(links) => {
            Event::Scored(links.iter().map(|_| Verdict::Accepted(None)).collect())
        }
        Command::Resolve { host, .. } => {
            // The addresses are never connected to.
            let address = IpAddr::from((0x0b00_0000 | host.0 as u32 >> 8).to_be_bytes());
            let answer = Ok((vec![address], Duration::from_hours(1)));
            Event::Resolved { host, answer }
        }
        Command::Fetch(fetch) => {
            *captures += 1;
            serve(core, fetch.request, *captures, now)?
        }
        _ => unreachable!("nothing is read again"),
    };
    core.handle(event, now)
}

/// Each home page has one link, and the page behind that has none.
fn serve(core: &mut Core, mut request: ActiveRequest, offset: u32, now: Time) -> Result<Event> {
    let response = ResponseMeta {
        status: 200,
        ..ResponseMeta::default()
    };
    assert!(core.finish_request(&request, Ok(response), now)?);
    let mut page = ParsedPage {
        status: 200,
        ..ParsedPage::default()
    };
    if request.link.kind == LinkKind::Seed {
        let about = Link::new(format!("{}about", request.link.url), LinkKind::Page);
        page.links
            .push(Outlink::new(about, &Partitioner::default()));
    } else if request.link.kind == LinkKind::Robots {
        page.robots = Some(RobotsFile {
            rules: "Disallow: /x\n".into(),
            ..RobotsFile::default()
        });
    }
    core.annotate(&mut request, None, &mut page)?;
    Ok(Event::Captured {
        request,
        info: capture_info(offset, now),
        page,
    })
}

#[expect(
    clippy::disallowed_methods,
    reason = "this measures the core, and is no part of it"
)]
fn print_peak_memory(moment: &str) {
    let process = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = process.lines().find(|line| line.starts_with("VmHWM")) {
        println!("{moment}: {peak}");
    }
}

/// With `SIMULATION_HOSTS=1000000` this is a benchmark of memory.
#[test]
fn hosts_beyond_the_active_ones_wait_on_disk() -> Result<()> {
    let hosts = std::env::var("SIMULATION_HOSTS").map_or(3000, |hosts| hosts.parse().unwrap());
    let mut config = default_config();
    config.max_active_hosts = config.max_active_hosts.min(hosts / 10);
    let max_active = config.max_active_hosts;
    let folder = tempfile::tempdir()?;
    let mut now = Time::from_seconds(1000);
    let mut core = Core::open(Db::open(folder.path())?, config, false, now, 1)?;
    let mut seeds = 0..hosts;
    let mut captures = 0;
    for step in 1.. {
        for host in seeds.by_ref().take(1024) {
            let event = JournalEvent::Seed(format!("https://www.site{host}.test/"));
            core.handle(Event::ReplayEvent { event, offset: 0 }, now)?;
        }
        let room = if seeds.is_empty() { 1024 } else { 0 };
        let wakeup = core.poll(now, room)?;
        if !core.view().has_commands() {
            now = wakeup.unwrap_or(now) + Duration::from_millis(100);
        }
        for command in core.take_commands() {
            carry_out(&mut core, command, &mut captures, now)?;
        }
        if step % 32 == 0 {
            core.commit(CommitPoint::default())?.apply()?;
            let (hosts, _) = core.internals();
            assert!(hosts.frontier().in_memory().count() <= max_active);
        }
        if step % 4096 == 0 {
            let totals = core.view().totals();
            print_peak_memory(&format!("{} hosts, {} pages", totals.seeds, totals.pages));
        }
        if seeds.is_empty() && core.view().is_idle() {
            break;
        }
    }
    assert_eq!(core.view().totals().pages, 2 * hosts as u64);
    assert_eq!(captures, 3 * hosts as u32);
    print_peak_memory("at the end");
    Ok(())
}
