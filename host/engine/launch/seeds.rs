//! The seeds of one call, from its URLs and its lists.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};
use crawlhost_archive::journal::{self, JournalEncoder, JournalWriter};
use crawlhost_model::input::{self, List};
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::UrlParts;
use crawlhost_util::clock::timestamp;
use crawlhost_util::disk;
use serde::{Deserialize, Serialize};

use crate::crawl_dir::CrawlDir;

const STDIN: &str = "-";

/// A list that has been read only as far as its first seed, to know that it has one.
struct SeedList {
    first: String,
    rest: List,
    /// The path by which a later run can read the list again, or else [`STDIN`].
    path: PathBuf,
}

pub struct Seeds {
    urls: Vec<String>,
    lists: Vec<SeedList>,
}

/// What a call was given. This stays in the folder until all of it is in the journal.
#[derive(Serialize, Deserialize)]
struct UnreadSeeds {
    urls: Vec<String>,
    lists: Vec<PathBuf>,
}

impl Seeds {
    /// Turns what a user typed into a URL, with a scheme if it had none.
    pub fn parse_url(text: &str) -> Result<String> {
        // What stands before an @ may be a password.
        let shown = text.rsplit('@').next().unwrap_or(text);
        input::seed(text).map_err(|problem| anyhow!("cannot crawl '{shown}': {problem}"))
    }

    pub fn open(urls: &[String], lists: &[PathBuf]) -> Result<Self> {
        let mut seeds = Self {
            urls: urls
                .iter()
                .map(|url| Self::parse_url(url))
                .collect::<Result<_>>()?,
            lists: Vec::new(),
        };
        for path in lists {
            seeds.add_list(path)?;
        }
        Ok(seeds)
    }

    pub fn is_empty(&self) -> bool {
        self.urls.is_empty() && self.lists.is_empty()
    }

    /// Returns the path of each list. A pipe has the path `-`.
    pub fn list_paths(&self) -> Vec<PathBuf> {
        self.lists.iter().map(|list| list.path.clone()).collect()
    }

    /// Returns the seeds that were given by themselves, and not in a list.
    pub fn urls(&self) -> &[String] {
        &self.urls
    }

    /// Keeps only the lists.
    pub fn forget_urls(&mut self) {
        self.urls.clear();
    }

    pub(super) fn add_url(&mut self, url: String) {
        self.urls.push(url);
    }

    fn add_list(&mut self, path: &Path) -> Result<()> {
        let mut rest = List::open(path, input::seed)?;
        let Some(first) = rest.next_entry()? else {
            bail!("{} holds no URL; put one on each line", path.display())
        };
        // A pipe cannot be read again, and /dev/stdin names another file in the next process.
        let path = match path.canonicalize() {
            Ok(file) if file.is_file() && path.as_os_str() != STDIN => file,
            _ => STDIN.into(),
        };
        self.lists.push(SeedList { first, rest, path });
        Ok(())
    }

    /// Adds the seeds of an earlier call that was cut short while it read its lists.
    pub(super) fn add_unread(&mut self, dir: &CrawlDir) -> Result<()> {
        let note = dir.unread_seeds();
        let Some(json) = disk::read_if_exists(&note)? else {
            return Ok(());
        };
        let unread: UnreadSeeds = serde_json::from_slice(&json).with_context(|| {
            format!(
                "{} is damaged; delete it and give --seeds again",
                note.display()
            )
        })?;
        let has_new_list = !self.lists.is_empty();
        for path in unread.lists {
            let is_pipe = path.as_os_str() == STDIN;
            if is_pipe || !path.is_file() {
                let source = if is_pipe {
                    "a pipe".into()
                } else {
                    path.to_string_lossy()
                };
                if !has_new_list {
                    bail!(
                        "the last run ended while it read its seeds from {source}, so some are missing; \
                         give them again with --seeds, or delete {} to go on without",
                        note.display()
                    );
                }
            } else if self.lists.iter().all(|list| list.path != path) {
                tracing::warn!(
                    "the last run ended while it read {}, so that is read again",
                    path.display()
                );
                self.add_list(&path)?;
            }
        }
        self.urls.extend(unread.urls);
        Ok(())
    }

    /// Notes in the folder which lists are about to be read. Call this before the folder is
    /// changed in any other way. [`Self::write_to_journal`] takes the note away.
    pub(super) fn note_as_unread(&self, dir: &CrawlDir) -> Result<()> {
        if self.lists.is_empty() {
            return Ok(());
        }
        let unread = UnreadSeeds {
            urls: self.urls.clone(),
            lists: self.list_paths(),
        };
        let json = serde_json::to_vec(&unread)
            .context("the path of --seeds is not valid Unicode; rename it")?;
        disk::replace(&dir.unread_seeds(), &json)
    }

    /// Returns the crawl's first seed if none of its seeds shares a site with these. Of a list,
    /// only the first seed is compared.
    pub(super) fn unrelated_seed_of(&self, dir: &CrawlDir) -> Result<Option<String>> {
        let site_of = |url: &String| {
            let url = UrlParts::of(url);
            (url.host.trim_start_matches("www.").to_owned(), url.port)
        };
        let given = self
            .urls
            .iter()
            .chain(self.lists.iter().map(|list| &list.first));
        let sites: HashSet<_> = given.map(site_of).collect();
        let mut first_seed = None;
        let shares_a_site = journal::any_of_kind(&dir.journal(), "seed", |event| {
            let JournalEvent::Seed(url) = event else {
                return false;
            };
            first_seed.get_or_insert_with(|| url.clone());
            sites.contains(&site_of(&url))
        })?;
        Ok(if shares_a_site { None } else { first_seed })
    }

    /// Passes on these seeds and those that the folder has, and uses none up. Of a pipe, only the
    /// first is known.
    pub(super) fn preview(&self, dir: &CrawlDir, visit: &mut dyn FnMut(&str)) -> Result<()> {
        self.urls.iter().for_each(|url| visit(url));
        for list in &self.lists {
            visit(&list.first);
            if list.path.as_os_str() != STDIN {
                List::open(&list.path, input::seed)?.skim(&mut *visit)?;
            }
        }
        if dir.journal_len() > 0 {
            journal::any_of_kind(&dir.journal(), "seed", |event| {
                if let JournalEvent::Seed(url) = event {
                    visit(&url);
                }
                false
            })?;
        }
        Ok(())
    }

    /// Reads the lists to their ends, and passes on each seed. Returns how many there were.
    pub fn read_all(self, mut add: impl FnMut(String) -> Result<()>) -> Result<u64> {
        let mut count = 0;
        let mut add = |url| {
            count += 1;
            add(url)
        };
        for url in self.urls {
            add(url)?;
        }
        for mut list in self.lists {
            add(list.first)?;
            while let Some(url) = list.rest.next_entry()? {
                add(url)?;
            }
        }
        Ok(count)
    }

    /// Streams the seeds into the journal, from where the crawl takes them up. Returns how many
    /// there were.
    pub fn write_to_journal(self, dir: &CrawlDir) -> Result<u64> {
        let mut writer = JournalWriter::open(&dir.journal())?;
        let mut encoder = JournalEncoder::new(writer.len())?;
        let at = timestamp(SystemTime::now());
        let count = self.read_all(|url| {
            encoder.push(&at, JournalEvent::Seed(url))?;
            if encoder.has_whole_frame() {
                let (frames, _) = encoder.take()?;
                writer.append(&frames)?;
            }
            Ok(())
        })?;
        let (frames, _) = encoder.take()?;
        writer.append(&frames)?;
        if dir.unread_seeds().exists() {
            std::fs::remove_file(dir.unread_seeds())?;
        }
        Ok(count)
    }
}
