//! Starts or resumes a crawl. Everything that can be wrong with the call is found before a request is sent.

use std::time::SystemTime;

use anyhow::{Result, anyhow, bail, ensure};
use tokio::runtime::Runtime;

use super::{Stop, command_names, demo};
use crate::archive::journal::{self, Event};
use crate::clock::timestamp;
use crate::driver::{self, Ending, Network, Plan};
use crate::folder::{Folder, Lock};
use crate::input::{self, List};
use crate::plugin::{self, Registry};
use crate::settings::Options;
use crate::terminal::{count, say, suggestion};

pub fn run(flags: Options) -> Result<Ending, Stop> {
    let runtime = super::runtime()?;
    let (plan, options, seeds, _lock) = prepare(flags, &runtime).map_err(Stop::Usage)?;
    plan.folder.remember(&options)?;
    let added = seeds.journal(&plan.folder)?;
    let root = plan.folder.root.display();
    match (plan.journal_before, added) {
        _ if plan.quiet => {}
        (0, _) => {
            say!("Crawling from {} into {root}. Ctrl-C stops, and the same command resumes.", count(added, "seed"))
        }
        _ => say!("Resuming the crawl in {root}."),
    }
    let ending = driver::run(plan, &runtime);
    runtime.shutdown_background();
    Ok(ending?)
}

fn prepare(flags: Options, runtime: &Runtime) -> Result<(Plan, Options, Seeds, Lock)> {
    let given = flags.with_config()?;
    let folder = Folder::new(given.dir.as_deref());
    let mut seeds = Seeds::open(&given)?;
    let lock = folder.exists()?.then(|| folder.lock()).transpose()?;
    ensure!(
        !seeds.is_empty() || given.demo || lock.is_some() && folder.journal_len() > 0,
        "there is no crawl in {} to resume. Start one with 'crawlhost https://example.com/', or try 'crawlhost --demo'",
        folder.root.display()
    );
    let before =
        if lock.is_some() { folder.remembered()? } else { folder.check_unused().map(|()| Options::default())? };
    let mut options = given.over(&before)?.cleared();

    options.check_intervals()?;
    let sockets = driver::socket_budget();
    let network = Network::new(runtime.handle(), options.access()?, options.appetite(), options.per_host(), sockets)?;
    let sandbox = plugin::Runtime::new(options.plugin_limits(), false)?;
    let registry = Registry::load(sandbox, options.selection()?, &folder.plugins())?;
    if options.demo || options.demo_port.is_some() {
        let port = demo::serve(runtime, options.demo_port)?;
        seeds.ready.extend(options.demo_port.replace(port).is_none().then(|| format!("http://127.0.0.1:{port}/")));
    }
    let wider = |options: &Options| options.assets == Some(true) || options.types.iter().any(|name| name == "image");
    if lock.is_some() && wider(&options) && !wider(&before) {
        say!(
            "warning: pages that are already fetched give up their assets only after: crawlhost repair{}",
            folder.flag()
        );
    }

    let lock = lock.map_or_else(|| folder.lock(), Ok)?;
    journal::mend(&folder.journal())?;
    let plan = Plan {
        policy: options.policy(sockets),
        appetite: options.appetite(),
        codec: options.compression.unwrap_or_default(),
        network: Some(network),
        journal_before: folder.journal_len(),
        release: options.release,
        refresh: options.refresh,
        quiet: options.quiet,
        registry,
        folder,
    };
    Ok((plan, options, seeds, lock))
}

/// The seeds of this call. Files are read only as far as their first, to know that they have one.
struct Seeds {
    ready: Vec<String>,
    lists: Vec<(String, List)>,
}

impl Seeds {
    fn open(options: &Options) -> Result<Self> {
        let ready: Vec<_> = options.urls.iter().map(|word| seed_from_word(word)).collect::<Result<_>>()?;
        let mut lists = Vec::new();
        for path in &options.seeds {
            let mut list = List::open(path, input::seed)?;
            let Some(first) = list.next()? else { bail!("{} holds no URL; put one on each line", path.display()) };
            lists.push((first, list));
        }
        Ok(Self { ready, lists })
    }

    fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.lists.is_empty()
    }

    /// Streams them into the journal, from where the crawl takes them up. Returns how many there were.
    fn journal(self, folder: &Folder) -> Result<u64> {
        let mut appender = journal::Appender::open(&folder.journal())?;
        let (mut encoder, at, mut seeds) = (journal::Encoder::new(appender.len())?, timestamp(SystemTime::now()), 0);
        let mut add = |url| {
            seeds += 1;
            encoder.push(&at, Event::Seed(url))?;
            if encoder.has_whole_frame() { appender.append(&encoder.take()?.0) } else { Ok(()) }
        };
        self.ready.into_iter().try_for_each(&mut add)?;
        for (first, mut list) in self.lists {
            add(first)?;
            while let Some(url) = list.next()? {
                add(url)?;
            }
        }
        appender.append(&encoder.take()?.0)?;
        Ok(seeds)
    }
}

fn seed_from_word(word: &str) -> Result<String> {
    let commands = command_names();
    if commands.iter().any(|command| command == word) {
        bail!("'{word}' must come first: crawlhost {word} [flags]");
    }
    if !word.contains("://") && std::path::Path::new(word).is_file() {
        let flag = if word.ends_with(".wasm") { "--plugins" } else { "--seeds" };
        bail!("'{word}' is a file; give it as {flag} {word}, or write https://{word} if the site is meant");
    }
    if !input::looks_like_seed(word) {
        let hint = Some(suggestion(word, commands.iter().map(String::as_str))).filter(|hint| !hint.is_empty());
        bail!("'{word}' is neither a command nor a URL{}", hint.unwrap_or("; see crawlhost --help".into()));
    }
    // What stands before an @ may be a password.
    input::seed(word)
        .map_err(|problem| anyhow!("cannot crawl '{}': {problem}", word.rsplit('@').next().unwrap_or(word)))
}
