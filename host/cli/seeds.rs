//! The seeds of one call, from its words and its files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};
use crawlhost_archive::journal;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_model::input;
use crawlhost_model::input::List;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::UrlParts;
use crawlhost_util::clock::timestamp;
use crawlhost_util::disk;
use crawlhost_util::format::suggestion;
use serde::{Deserialize, Serialize};

use super::command_names;

const STDIN: &str = "-";

/// Files are read only as far as their first, to know that they have one.
pub struct Seeds {
    pub ready: Vec<String>,
    lists: Vec<(String, List)>,
    paths: Vec<PathBuf>,
}

/// What a call was given. It is in the folder until all of that is in the journal.
#[derive(Serialize, Deserialize)]
struct Unread {
    urls: Vec<String>,
    lists: Vec<PathBuf>,
}

impl Seeds {
    pub fn open(words: &[String], files: &[PathBuf]) -> Result<Self> {
        let ready: Vec<_> = words
            .iter()
            .map(|word| seed_from_word(word))
            .collect::<Result<_>>()?;
        let mut seeds = Self {
            ready,
            lists: Vec::new(),
            paths: Vec::new(),
        };
        files.iter().try_for_each(|path| seeds.add_list(path))?;
        Ok(seeds)
    }

    fn add_list(&mut self, path: &Path) -> Result<()> {
        let mut list = List::open(path, input::seed)?;
        let Some(first) = list.next()? else {
            bail!("{} holds no URL; put one on each line", path.display())
        };
        self.lists.push((first, list));
        // A pipe cannot be read again, and /dev/stdin names another file in the next process.
        let lasting = path
            .canonicalize()
            .ok()
            .filter(|it| it.is_file() && path.as_os_str() != STDIN);
        self.paths.push(lasting.unwrap_or_else(|| STDIN.into()));
        Ok(())
    }

    /// Adds those of an earlier call that was cut short while it read its lists.
    pub fn add_unread(&mut self, folder: &CrawlDir) -> Result<()> {
        let note = folder.unread_seeds();
        let Some(json) = disk::read_if_exists(&note)? else {
            return Ok(());
        };
        let unread: Unread = serde_json::from_slice(&json).with_context(|| {
            format!(
                "{} is damaged; delete it and give --seeds again",
                note.display()
            )
        })?;
        let has_substitute = !self.lists.is_empty();
        for path in unread.lists {
            let is_there = path.as_os_str() != STDIN && path.is_file();
            if is_there && !self.paths.contains(&path) {
                tracing::warn!(
                    "the last run ended while it read {}, so that is read again",
                    path.display()
                );
                self.add_list(&path)?;
            } else if !is_there && !has_substitute {
                let list = if path.as_os_str() == STDIN {
                    "a pipe".into()
                } else {
                    path.display().to_string()
                };
                bail!(
                    "the last run ended while it read its seeds from {list}, so some are missing; give them again \
                     with --seeds, or delete {} to go on without",
                    note.display()
                );
            }
        }
        self.ready.extend(unread.urls);
        Ok(())
    }

    /// Call before the folder is changed in any other way. [`Self::journal`] takes the note away.
    pub fn note_as_unread(&self, folder: &CrawlDir) -> Result<()> {
        if self.lists.is_empty() {
            return Ok(());
        }
        let unread = Unread {
            urls: self.ready.clone(),
            lists: self.paths.clone(),
        };
        let json = serde_json::to_vec(&unread)
            .context("the path of --seeds is not valid Unicode; rename it")?;
        disk::replace(&folder.unread_seeds(), &json)
    }

    /// One of the crawl's seeds, if none of these, or of their lists' first, is on a site that it has a seed on.
    pub fn are_foreign_to(&self, folder: &CrawlDir) -> Result<Option<String>> {
        let site = |url: &str| {
            let parts = UrlParts::of(url);
            (parts.host.trim_start_matches("www.").to_owned(), parts.port)
        };
        let given = self
            .ready
            .iter()
            .chain(self.lists.iter().map(|(first, _)| first));
        let sites: HashSet<_> = given.map(|url| site(url)).collect();
        let mut first = None;
        let shares_a_site = journal::any_of_kind(&folder.journal(), "seed", |event| match event {
            JournalEvent::Seed(url) => {
                first.get_or_insert_with(|| url.clone());
                sites.contains(&site(&url))
            }
            _ => false,
        })?;
        Ok(first.filter(|_| !shares_a_site))
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.lists.is_empty()
    }

    /// Returns how many there were.
    pub fn for_each(self, mut add: impl FnMut(String) -> Result<()>) -> Result<u64> {
        let mut seeds = (self.ready.len() + self.lists.len()) as u64;
        self.ready.into_iter().try_for_each(&mut add)?;
        for (first, mut list) in self.lists {
            add(first)?;
            while let Some(url) = list.next()? {
                add(url)?;
                seeds += 1;
            }
        }
        Ok(seeds)
    }

    /// Streams them into the journal, from where the crawl takes them up.
    pub fn journal(self, folder: &CrawlDir) -> Result<u64> {
        let mut appender = journal::JournalWriter::open(&folder.journal())?;
        let (mut encoder, at) = (
            journal::JournalEncoder::new(appender.len())?,
            timestamp(SystemTime::now()),
        );
        let seeds = self.for_each(|url| {
            encoder.push(&at, JournalEvent::Seed(url))?;
            if encoder.has_whole_frame() {
                appender.append(&encoder.take()?.0)
            } else {
                Ok(())
            }
        })?;
        appender.append(&encoder.take()?.0)?;
        if folder.unread_seeds().exists() {
            std::fs::remove_file(folder.unread_seeds())?;
        }
        Ok(seeds)
    }
}

fn seed_from_word(word: &str) -> Result<String> {
    let commands = command_names();
    if commands.iter().any(|command| command == word) {
        bail!("'{word}' must come first: crawlhost {word} [flags]");
    }
    if !word.contains("://") && std::path::Path::new(word).is_file() {
        let flag = if word.ends_with(".wasm") {
            "--plugins"
        } else {
            "--seeds"
        };
        bail!(
            "'{word}' is a file; give it as {flag} {word}, or write https://{word} if the site is meant"
        );
    }
    if !input::looks_like_seed(word) {
        let hint = Some(suggestion(word, commands.iter().map(String::as_str)))
            .filter(|hint| !hint.is_empty());
        bail!(
            "'{word}' is neither a command nor a URL{}",
            hint.unwrap_or("; see crawlhost --help".into())
        );
    }
    // What stands before an @ may be a password.
    input::seed(word).map_err(|problem| {
        anyhow!(
            "cannot crawl '{}': {problem}",
            word.rsplit('@').next().unwrap_or(word)
        )
    })
}
