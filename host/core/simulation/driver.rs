//! Stands in for the real driver: real cores and databases, but simulated time, network and
//! archive.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{
    CaptureLocation, History, Link, LinkKind, Partitioner, PreviousCapture,
};
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_model::request::{ActiveRequest, FetchError, ResponseMeta};
use crawlhost_model::robots::RobotsFile;
use crawlhost_model::verdict::Verdict;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;

use super::web::{RETRIES, Site, Web, url};
use crate::{
    CaptureInfo, Command, CommitPoint, Core, CoreConfig, Event, HostLimits, HostMessage,
    HostOverrides, MAX_ACTIVE_HOSTS, ParsedCapture, PluginHashes, Revisit, Scope,
};

pub const SECOND: Duration = Duration::from_secs(1);
pub const FOR_EVER: Duration = Duration::from_hours(24 * 365);
/// The simulated duration of every command other than a request.
const MOMENT: Duration = Duration::from_millis(1);

/// The settings of a crawl without flags.
pub fn default_config() -> CoreConfig {
    CoreConfig {
        partitioner: Partitioner::default(),
        scope: Scope::Host,
        limits: HostLimits {
            delay: SECOND,
            per_host: 1,
            max_pages: None,
            is_crawl_full: false,
        },
        overrides: HostOverrides::default(),
        per_ip: 4,
        connections: 4096,
        max_active_hosts: MAX_ACTIVE_HOSTS,
        max_pages: None,
        max_depth: 1000,
        max_queue: 1_000_000,
        max_requests: u64::MAX,
        retries: 3,
        fetches_assets: false,
        allow_private: false,
        seeds: Default::default(),
        obeys_nofollow: true,
        proxies: Default::default(),
        credentials: Default::default(),
        agent_hash: 1,
        recrawl: None,
    }
}

/// The settings that this web expects to be crawled with.
pub fn config_for(web: &Web) -> CoreConfig {
    let mut config = default_config();
    config.per_ip = web.per_ip;
    config.retries = RETRIES;
    config.limits.delay = web.delay;
    config
}

pub fn capture_info(offset: u32, at: Time) -> CaptureInfo {
    CaptureInfo {
        location: CaptureLocation { file: 1, offset },
        size: 0,
        payload: None,
        at,
    }
}

/// Something that a core will be told at a later time.
enum Pending {
    Command(Command),
    Fetched(ActiveRequest, Result<ResponseMeta, FetchError>),
    Parsed(ActiveRequest, u16),
    Message(HostMessage),
    Event(Box<Event>),
}

#[derive(Clone)]
pub struct Archived {
    pub link: Link,
    pub status: u16,
    pub at: Time,
}

pub struct Simulation {
    pub web: Web,
    pub now: Time,
    /// There are several only in a cluster.
    pub cores: Vec<Core>,
    pub archive: Vec<Archived>,
    pub journal: Vec<JournalEvent>,
    /// The prioritizer. It is given the number of times that it has been swapped.
    pub score: fn(&Link, u64) -> f32,
    /// The answers to the browser's requests.
    pub served_to_browser: Vec<(String, Result<CaptureLocation, String>)>,
    pub messages_sent: usize,
    /// URLs that were under way at a kill, and so may be asked for again.
    interrupted: Vec<String>,
    /// Requests that have ended since the last commit.
    uncommitted: Vec<String>,
    swaps: u64,
    filter_swaps: u64,
    config: CoreConfig,
    folder: tempfile::TempDir,
    /// By time, and then in the order of adding. Each comes with the index of its core.
    pending: BTreeMap<(Time, u64), (usize, Pending)>,
    serial: u64,
}

impl Simulation {
    pub fn new(web: Web, config: CoreConfig, seeds: Vec<String>) -> Self {
        let mut simulation = Self {
            web,
            now: Time(0) + Duration::from_hours(1000),
            cores: Vec::new(),
            archive: Vec::new(),
            journal: seeds.into_iter().map(JournalEvent::Seed).collect(),
            score: |_, _| 0.5,
            served_to_browser: Vec::new(),
            messages_sent: 0,
            interrupted: Vec::new(),
            uncommitted: Vec::new(),
            swaps: 0,
            filter_swaps: 0,
            config,
            folder: tempfile::tempdir().unwrap(),
            pending: BTreeMap::new(),
            serial: 0,
        };
        simulation.restart();
        simulation
    }

    /// A crawl of these sites, each from its first page.
    pub fn of_sites(
        sites: Vec<Site>,
        delay: Duration,
        adjust: impl FnOnce(&mut CoreConfig),
    ) -> Self {
        let seeds = (0..sites.len()).map(|site| url(site, 0)).collect();
        let web = Web::new(sites, delay, 1);
        let mut config = config_for(&web);
        adjust(&mut config);
        Self::new(web, config, seeds)
    }

    fn open_core(&self, index: usize, is_resumed: bool) -> Core {
        let db = Db::open(&self.folder.path().join(index.to_string())).unwrap();
        Core::open(db, self.config.clone(), is_resumed, self.now, self.serial).unwrap()
    }

    pub fn add_core(&mut self) {
        self.cores.push(self.open_core(self.cores.len(), false));
    }

    pub fn core(&mut self) -> &mut Core {
        &mut self.cores[0]
    }

    pub fn send(&mut self, core: usize, event: Event) {
        self.cores[core].handle(event, self.now).unwrap();
    }

    pub fn send_after(&mut self, span: Duration, event: Event) {
        self.schedule(self.now + span, 0, Pending::Event(Box::new(event)));
    }

    pub fn commit(&mut self) {
        self.journal.extend(self.cores[0].take_journal_events());
        let point = CommitPoint {
            archive: capture_info(self.archive.len() as u32, self.now).location,
            journal: self.journal.len() as u64,
        };
        self.core().commit(point).unwrap().apply().unwrap();
        self.uncommitted.clear();
    }

    pub fn swap_prioritizer(&mut self) {
        self.swaps += 1;
        self.announce_plugins();
    }

    /// The simulated filters accept everything, but the core cannot know that.
    pub fn swap_filter_and_prioritizer(&mut self) {
        self.filter_swaps += 1;
        self.swap_prioritizer();
    }

    fn announce_plugins(&mut self) {
        let plugins = PluginHashes {
            filters: self.filter_swaps,
            scorers: self.swaps,
            ..PluginHashes::default()
        };
        self.send(0, Event::PluginsChanged(plugins));
    }

    /// Restarts as after `kill -9`: what was not committed is gone, except from the archive.
    pub fn restart(&mut self) {
        for (_, pending) in std::mem::take(&mut self.pending).into_values() {
            if let Pending::Fetched(request, _) = &pending {
                self.web.end(&request.link.url, self.now);
            }
            if let Pending::Fetched(request, _) | Pending::Parsed(request, _) = pending {
                self.interrupted.push(request.link.url.clone());
                self.uncommitted.push(request.link.url);
            }
        }
        for url in self.uncommitted.drain(..) {
            self.web.excuse_forgetting(&url);
        }
        let is_resumed = !self.cores.is_empty();
        self.cores.clear();
        self.cores.push(self.open_core(0, is_resumed));
        self.announce_plugins();

        let from = self.core().view().committed();
        for index in from.journal as usize..self.journal.len() {
            let event = self.journal[index].clone();
            let offset = from.journal;
            self.send(0, Event::ReplayEvent { event, offset });
        }
        for offset in from.archive.offset..self.archive.len() as u32 {
            let Archived { link, status, at } = self.archive[offset as usize].clone();
            let capture = ParsedCapture {
                id: self.config.partitioner.url_id(&link.url),
                info: capture_info(offset, at),
                page: self.parse(&link, status),
                link,
            };
            self.send(0, Event::ReplayCapture(capture));
        }
    }

    fn parse(&self, source: &Link, status: u16) -> ParsedPage {
        let mut page = ParsedPage {
            status,
            is_redirect: status == 301,
            ..ParsedPage::default()
        };
        if status == 200 && source.kind.is_page() {
            for url in self.web.links(&source.url) {
                let mut link = Link::new(url, LinkKind::Page);
                link.provenance.depth = source.provenance.depth + 1;
                page.links
                    .push(Outlink::new(link, &self.config.partitioner));
            }
        }
        page
    }

    /// No recrawler answers, so each page keeps to the first interval.
    fn load_revisit(&self, location: CaptureLocation) -> Revisit {
        let Archived { mut link, at, .. } = self.archive[location.offset as usize].clone();
        link.previous = Some(Box::new(PreviousCapture {
            location,
            digest: String::new(),
            etag: None,
            last_modified: None,
            history: History::begin(at),
            generation: 0,
            prompted: false,
        }));
        Revisit {
            link,
            interval: None,
        }
    }

    fn schedule(&mut self, at: Time, core: usize, pending: Pending) {
        self.serial += 1;
        self.pending.insert((at, self.serial), (core, pending));
    }

    /// Returns whether the crawl ended before the time was up.
    pub fn run_for(&mut self, span: Duration) -> bool {
        let until = self.now + span;
        let mut fruitless_polls = 0;
        loop {
            let serial = self.serial;
            let wakeup = (0..self.cores.len())
                .filter_map(|core| self.poll(core))
                .min();
            if wakeup == Some(self.now) && self.serial == serial {
                fruitless_polls += 1;
                assert!(fruitless_polls < 100, "the core spins");
            } else {
                fruitless_polls = 0;
            }
            let is_done = |core: &Core| core.view().is_idle() && !core.view().awaits_revisits();
            let is_message = |(_, pending): &(usize, Pending)| {
                matches!(
                    pending,
                    Pending::Message(_) | Pending::Command(Command::ServeSubresource { .. })
                )
            };
            if self.cores.iter().all(is_done) && !self.pending.values().any(is_message) {
                return true;
            }
            let next_pending = self.pending.keys().next().map(|(at, _)| *at);
            let next = next_pending.into_iter().chain(wakeup).min();
            let next = next.expect("the crawl has work, but waits for nothing");
            self.now = next.clamp(self.now, until);
            if self.now == until {
                return false;
            }
            while let Some(entry) = self.pending.first_entry()
                && entry.key().0 <= self.now
            {
                let (core, pending) = entry.remove();
                self.deliver(core, pending);
            }
        }
    }

    fn poll(&mut self, core: usize) -> Option<Time> {
        let now = self.now;
        let wakeup = self.cores[core].poll(now, 64).unwrap();
        for command in self.cores[core].take_commands() {
            if let Command::Fetch(fetch) = command {
                let (result, end) = self.web.begin(&fetch.request.link.url, now);
                self.schedule(end, core, Pending::Fetched(fetch.request, result));
            } else {
                self.schedule(now + MOMENT, core, Pending::Command(command));
            }
        }
        // Each message goes to the next node, which passes it on if it is not the owner.
        let receiver = (core + 1) % self.cores.len();
        for (_, message) in self.cores[core].partitioning(now).take_messages() {
            self.messages_sent += 1;
            self.schedule(now + SECOND / 10, receiver, Pending::Message(message));
        }
        wakeup
    }

    fn deliver(&mut self, core: usize, pending: Pending) {
        match pending {
            Pending::Command(command) => self.carry_out(core, command),
            Pending::Message(message) => self.send(core, Event::Messages(vec![message])),
            Pending::Event(event) => self.send(core, *event),
            Pending::Fetched(request, result) => {
                self.web.end(&request.link.url, self.now);
                self.uncommitted.push(request.link.url.clone());
                let status = result.as_ref().map_or(0, |response| response.status);
                let should_archive = self.cores[core].finish_request(&request, result, self.now);
                if should_archive.unwrap() {
                    self.schedule(self.now + MOMENT, core, Pending::Parsed(request, status));
                }
            }
            Pending::Parsed(request, status) => self.capture(core, request, status),
        }
    }

    fn carry_out(&mut self, core: usize, command: Command) {
        let event = match command {
            Command::Resolve { host, name, .. } => {
                let answer = self.web.resolve(&name, self.now);
                Event::Resolved { host, answer }
            }
            Command::Score(links) => {
                let verdict = |link| Verdict::Accepted(Some((self.score)(link, self.swaps)));
                Event::Scored(links.iter().map(verdict).collect())
            }
            Command::LoadRevisits(job) => {
                let load = |location: Option<_>| Some(self.load_revisit(location?));
                Event::RevisitsLoaded(job.locations.into_iter().map(load).collect())
            }
            Command::ServeSubresource { url, result } => {
                self.served_to_browser.push((url, result));
                return;
            }
            Command::Fetch(_) | Command::Reparse(_) => unreachable!("no page is stale or too deep"),
        };
        self.send(core, event);
    }

    fn capture(&mut self, core: usize, request: ActiveRequest, status: u16) {
        let link = &request.link;
        let mut page = self.parse(link, status);
        if link.kind == LinkKind::Robots && status == 200 {
            self.uncommitted.push(link.first_robots_url().into());
            page.robots = Some(RobotsFile {
                rules: "Disallow: /private\n".into(),
                delay: self.web.tell_delay(link.first_robots_url()),
                ..RobotsFile::default()
            });
        }
        let info = capture_info(self.archive.len() as u32, self.now);
        self.archive.push(Archived {
            link: Link {
                previous: None,
                ..link.clone()
            },
            status,
            at: self.now,
        });
        let event = Event::Captured {
            request,
            info,
            page,
        };
        self.send(core, event);
    }

    /// The URL of every request that was served, except those for robots.txt.
    pub fn pages_served(&self) -> Vec<&str> {
        let urls = self.web.served.iter().map(|(_, url)| url.as_str());
        urls.filter(|url| !url.contains("robots")).collect()
    }

    /// Asserts that each page is archived once, and was served once unless a kill came in between.
    #[track_caller]
    pub fn assert_complete(&self) {
        let mut expected = Vec::new();
        for (number, site) in self.web.sites.iter().enumerate() {
            expected.extend((0..site.pages).map(|page| (url(number, page), 200)));
        }
        let pages = self.archive.iter().filter(|page| page.link.kind.is_page());
        let mut archived: Vec<_> = pages
            .map(|page| (page.link.url.clone(), page.status))
            .collect();
        expected.sort();
        archived.sort();
        assert!(
            archived == expected,
            "{} archived of {}",
            archived.len(),
            expected.len()
        );

        let mut allowed: HashMap<&str, i32> = HashMap::new();
        for url in expected.iter().map(|(url, _)| url).chain(&self.interrupted) {
            *allowed.entry(url).or_default() += 1;
        }
        for url in self.pages_served() {
            let left = allowed.entry(url).or_default();
            *left -= 1;
            assert!(*left >= 0, "{url} was served twice");
        }

        let statuses: Vec<_> = self.cores.iter().map(|core| core.view().status()).collect();
        let pages: u64 = statuses.iter().map(|status| status.totals.pages).sum();
        assert_eq!(pages, expected.len() as u64);
        for status in statuses {
            assert_eq!(status.queued, 0);
            assert_eq!(status.failed, 0);
        }
    }
}
