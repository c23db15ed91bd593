//! Very many hosts. The driver here remembers nothing, so the process's memory is the core's and the store's.

use std::net::IpAddr;
use std::time::Duration;

use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, Partitioner};
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_model::request::ResponseMeta;
use crawlhost_model::robots::RobotsFile;
use crawlhost_model::verdict::Verdict;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;

use super::driver::stored;
use crate::{Command, CommitPoint, Core};

/// Answers at once: each home page has one link, and there is no other page.
fn carry_out(core: &mut Core, order: Command, captures: &mut u32, now: Time) -> anyhow::Result<()> {
    let mut ticket = match order {
        Command::Judge(links) => {
            return core.judged(links.iter().map(|_| Verdict::Accepted(None)).collect(), now);
        }
        // The addresses are never connected to.
        Command::Resolve { host: id, .. } => {
            let address = IpAddr::from((0x0b00_0000 | id.0 as u32 >> 8).to_be_bytes());
            return core.resolved(id, Ok((vec![address], Duration::from_hours(1))), now);
        }
        Command::Fetch(fetch) => fetch.ticket,
        _ => unreachable!("nothing is read again"),
    };
    assert!(core.fetched(
        &ticket,
        Ok(ResponseMeta {
            status: 200,
            ..ResponseMeta::default()
        }),
        now
    )?);
    let Link { url, kind, .. } = &ticket.link;
    let links = (*kind == LinkKind::Seed).then(|| {
        Outlink::new(
            Link::new(format!("{url}about"), LinkKind::Page),
            &Partitioner::default(),
        )
    });
    let robots = (*kind == LinkKind::Robots).then(|| RobotsFile {
        rules: "Disallow: /x\n".into(),
        ..Default::default()
    });
    let mut findings = ParsedPage {
        status: 200,
        links: links.into_iter().collect(),
        robots,
        ..ParsedPage::default()
    };
    core.annotate(&mut ticket, None, &mut findings)?;
    *captures += 1;
    core.captured(ticket, stored(*captures, now), findings, now)
}

/// `SIMULATION_HOSTS=1000000` makes it a benchmark of memory.
#[test]
fn hosts_beyond_the_active_ones_wait_on_disk() {
    let hosts = std::env::var("SIMULATION_HOSTS").map_or(3000, |hosts| hosts.parse().unwrap());
    let mut policy = super::default_policy();
    policy.max_active_hosts = policy.max_active_hosts.min(hosts / 10);
    let (folder, mut now, max_active) = (
        tempfile::tempdir().unwrap(),
        Time::from_seconds(1000),
        policy.max_active_hosts,
    );
    let mut core = Core::open(Db::open(folder.path()).unwrap(), policy, false, now, 1).unwrap();
    let (mut seeds, mut captures) = (0..hosts, 0);
    for step in 1.. {
        for host in seeds.by_ref().take(1024) {
            core.replay(
                JournalEvent::Seed(format!("https://www.site{host}.test/")),
                0,
                now,
            )
            .unwrap();
        }
        let wakeup = core
            .poll(now, if seeds.is_empty() { 1024 } else { 0 })
            .unwrap();
        if core.orders.is_empty() {
            now = wakeup.unwrap_or(now) + Duration::from_millis(100);
        }
        std::mem::take(&mut core.orders)
            .into_iter()
            .for_each(|it| carry_out(&mut core, it, &mut captures, now).unwrap());
        if step % 32 == 0 {
            core.commit(CommitPoint::default())
                .unwrap()
                .apply()
                .unwrap();
            assert!(core.frontier.in_memory().count() <= max_active);
        }
        if seeds.is_empty() && core.is_idle() {
            break;
        }
    }
    assert_eq!(
        (core.status().totals.pages, captures),
        (2 * hosts as u64, 3 * hosts as u32)
    );
    let about_process = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    about_process
        .lines()
        .filter(|line| line.starts_with("VmHWM"))
        .for_each(|peak| println!("{peak}"));
}
