//! Very many hosts. The driver here remembers nothing, so the process's memory is the core's and the store's.

use std::net::IpAddr;
use std::time::Duration;

use super::driver::stored;
use crate::archive::journal::Event;
use crate::clock::Time;
use crate::core::{Checkpoint, Core, Order, Reply};
use crate::link::{Kind, Link};
use crate::plugin::Judgement;
use crate::process::{Findings, Found};
use crate::robots::RobotsFile;
use crate::settings::Options;
use crate::state::Store;

/// Answers at once: each home page has one link, and there is no other page.
fn carry_out(core: &mut Core, order: Order, captures: &mut u32, now: Time) -> anyhow::Result<()> {
    let mut ticket = match order {
        Order::Judge(links) => return core.judged(links.iter().map(|_| Judgement::Accepted(None)).collect(), now),
        // The addresses are never connected to.
        Order::Resolve { host: id, .. } => {
            let address = IpAddr::from((0x0b00_0000 | id.0 as u32 >> 8).to_be_bytes());
            return core.resolved(id, Ok((vec![address], Duration::from_hours(1))), now);
        }
        Order::Fetch(fetch) => fetch.ticket,
        _ => unreachable!("nothing is read again"),
    };
    assert!(core.fetched(&ticket, Ok(Reply { status: 200, ..Reply::default() }), now)?);
    let Link { url, kind, .. } = &ticket.link;
    let links = (*kind == Kind::Seed).then(|| Found::new(Link::new(format!("{url}about"), Kind::Page)));
    let robots = (*kind == Kind::Robots).then(|| RobotsFile { rules: "Disallow: /x\n".into(), ..Default::default() });
    let mut findings = Findings { status: 200, links: links.into_iter().collect(), robots, ..Findings::default() };
    core.annotate(&mut ticket, None, &mut findings)?;
    *captures += 1;
    core.captured(ticket, stored(*captures, now), findings, now)
}

/// `SIMULATION_HOSTS=1000000` makes it a benchmark of memory.
#[test]
fn hosts_beyond_the_active_ones_wait_on_disk() {
    let hosts = std::env::var("SIMULATION_HOSTS").map_or(3000, |hosts| hosts.parse().unwrap());
    let mut policy = Options::default().policy(4096);
    policy.max_active_hosts = policy.max_active_hosts.min(hosts / 10);
    let (folder, mut now, max_active) =
        (tempfile::tempdir().unwrap(), Time::from_seconds(1000), policy.max_active_hosts);
    let mut core = Core::open(Store::open(folder.path()).unwrap(), policy, false, now, 1).unwrap();
    let (mut seeds, mut captures) = (0..hosts, 0);
    for step in 1.. {
        for host in seeds.by_ref().take(1024) {
            core.replay(Event::Seed(format!("https://www.site{host}.test/")), 0, now).unwrap();
        }
        let wakeup = core.poll(now, if seeds.is_empty() { 1024 } else { 0 }).unwrap();
        if core.orders.is_empty() {
            now = wakeup.unwrap_or(now) + Duration::from_millis(100);
        }
        std::mem::take(&mut core.orders)
            .into_iter()
            .for_each(|it| carry_out(&mut core, it, &mut captures, now).unwrap());
        if step % 32 == 0 {
            core.commit(Checkpoint::default()).unwrap().apply().unwrap();
            assert!(core.frontier.in_memory().count() <= max_active);
        }
        if seeds.is_empty() && core.is_idle() {
            break;
        }
    }
    assert_eq!((core.status().totals.pages, captures), (2 * hosts as u64, 3 * hosts as u32));
    let about_process = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    about_process.lines().filter(|line| line.starts_with("VmHWM")).for_each(|peak| println!("{peak}"));
}
