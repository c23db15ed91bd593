//! The seeds of one call, from its words and its files.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};

use super::command_names;
use crate::archive::journal::{self, Event};
use crate::clock::timestamp;
use crate::folder::Folder;
use crate::input::{self, List};
use crate::terminal::suggestion;

/// Files are read only as far as their first, to know that they have one.
pub struct Seeds {
    pub ready: Vec<String>,
    lists: Vec<(String, List)>,
}

impl Seeds {
    pub fn open(words: &[String], files: &[PathBuf]) -> Result<Self> {
        let ready: Vec<_> = words.iter().map(|word| seed_from_word(word)).collect::<Result<_>>()?;
        let mut lists = Vec::new();
        for path in files {
            let mut list = List::open(path, input::seed)?;
            let Some(first) = list.next()? else { bail!("{} holds no URL; put one on each line", path.display()) };
            lists.push((first, list));
        }
        Ok(Self { ready, lists })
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
    pub fn journal(self, folder: &Folder) -> Result<u64> {
        let mut appender = journal::Appender::open(&folder.journal())?;
        let (mut encoder, at) = (journal::Encoder::new(appender.len())?, timestamp(SystemTime::now()));
        let seeds = self.for_each(|url| {
            encoder.push(&at, Event::Seed(url))?;
            if encoder.has_whole_frame() { appender.append(&encoder.take()?.0) } else { Ok(()) }
        })?;
        appender.append(&encoder.take()?.0).map(|()| seeds)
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
