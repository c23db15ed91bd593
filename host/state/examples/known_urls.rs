//! Measures the state alone, under the load of a crawl whose every page has 100 new links.
//!
//! Usage: `known_urls FOLDER MILLIONS`. The folder must be new, and is left behind. Linux only.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use crawlhost_model::link::{Key, Link, LinkKind};
use crawlhost_state::{Db, DiskMap, DiskQueue};
use xxhash_rust::xxh3::xxh3_64;

const HOSTS: u64 = 200;
const LINKS_PER_PAGE: u64 = 100;
/// About what a crawl on one core finds between two commits.
const URLS_PER_COMMIT: u64 = 100_000;
const MEMTABLE_SIZE: usize = 400_000;
const WORDS: [&str; 8] = [
    "harbour", "lantern", "meadow", "quarry", "saddle", "timber", "violet", "walnut",
];

/// As large as the record of a URL. The first byte says whether it has been fetched.
type UrlRecord = [u8; 8];

struct Crawl {
    urls: DiskMap<UrlRecord>,
    queues: Vec<DiskQueue<Link>>,
    db: Db,
    known: u64,
}

fn url(number: u64) -> String {
    let host = number / LINKS_PER_PAGE % HOSTS;
    // An odd factor gives each number another path.
    let path = (number as u32).wrapping_mul(0x9e37_79b1);
    format!("http://site{host}.test/p/{path}")
}

fn key(url: &str) -> Key {
    let origin = url.split_once("/p/").map_or(url, |(origin, _)| origin);
    Key::new(xxh3_64(origin.as_bytes()) as u32, xxh3_64(url.as_bytes()))
}

impl Crawl {
    fn fetch_page(&mut self) -> Result<()> {
        let queue = &mut self.queues[(self.known / LINKS_PER_PAGE % HOSTS) as usize];
        let page = queue.pop(&mut self.db)?.unwrap_or_default();
        if !page.url.is_empty() {
            ensure!(self.urls.get(key(&page.url))?.is_some(), "a URL is lost");
            self.urls.put(key(&page.url), [1; 8]);
        }
        let referrer = Some(page.url.into());
        for number in self.known..self.known + LINKS_PER_PAGE {
            let word = || WORDS[fastrand::usize(..WORDS.len())];
            let link = Link {
                referrer: referrer.clone(),
                text: [word(), word(), word()].join(" "),
                ..Link::new(url(number), LinkKind::Page)
            };
            let key = key(&link.url);
            ensure!(self.urls.get(key)?.is_none(), "a new URL seems known");
            self.urls.put(key, UrlRecord::default());
            queue.push(&mut self.db, &link)?;
        }
        self.known += LINKS_PER_PAGE;
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        for queue in &mut self.queues {
            queue.flush(&mut self.db)?;
        }
        self.urls.commit(&mut self.db)?;
        self.db.seal()?.apply()
    }
}

fn cpu_seconds() -> Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let user_and_system = stat.split(' ').skip(13).take(2).map(str::parse::<f64>);
    Ok(user_and_system.sum::<Result<f64, _>>()? / 100.0)
}

fn megabytes(field: &str) -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes = line.and_then(|line| line.split_whitespace().nth(1));
    Ok(kibibytes.context("no figure for memory")?.parse::<u64>()? * 1024 / 1_000_000)
}

fn disk_megabytes(folder: &Path) -> Result<u64> {
    let files = folder.read_dir()?.chain(folder.join("runs").read_dir()?);
    let sizes = files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len()));
    Ok(sizes.sum::<u64>() / 1_000_000)
}

fn main() -> Result<()> {
    const USAGE: &str = "usage: known_urls FOLDER MILLIONS";
    let mut args = std::env::args().skip(1);
    let folder = args.next().context(USAGE)?;
    let folder = Path::new(&folder);
    let goal = args.next().context(USAGE)?.parse::<u64>().context(USAGE)? * 1_000_000;
    ensure!(!folder.exists(), "{} exists already", folder.display());

    let db = Db::open(folder)?;
    let mut crawl = Crawl {
        urls: DiskMap::open(&db, 0, MEMTABLE_SIZE)?,
        queues: (0..HOSTS).map(|host| DiskQueue::new(host, 0)).collect(),
        db,
        known: 0,
    };
    println!("million URLs, CPU ns a URL, MB now, MB at the peak, MB on disk");
    for tenth in 1..=10 {
        let (cpu_before, known_before) = (cpu_seconds()?, crawl.known);
        while crawl.known < goal * tenth / 10 {
            crawl.fetch_page()?;
            if crawl.known.is_multiple_of(URLS_PER_COMMIT) {
                crawl.commit()?;
            }
        }
        println!(
            "{} {:.0} {} {} {}",
            crawl.known / 1_000_000,
            1e9 * (cpu_seconds()? - cpu_before) / (crawl.known - known_before) as f64,
            megabytes("VmRSS")?,
            megabytes("VmHWM")?,
            disk_megabytes(folder).unwrap_or(0),
        );
    }

    // Closing writes nothing that a kill would not leave too.
    drop(crawl);
    let start = Instant::now();
    let db = Db::open(folder)?;
    let mut urls = DiskMap::<UrlRecord>::open(&db, 0, MEMTABLE_SIZE)?;
    println!("opened in {:.2} s", start.elapsed().as_secs_f64());
    for number in (0..goal).step_by(9973) {
        ensure!(urls.get(key(&url(number)))?.is_some(), "a URL is lost");
    }
    Ok(())
}
