//! The files that an export is about to delete.

use std::path::Path;

use anyhow::Result;
use crawlhost_model::link::Key;
use crawlhost_state::TempMap;
use crawlhost_util::disk;
use xxhash_rust::xxh3::xxh3_64;

use crate::export::commonmark::Structure;
use crate::export::markdown;

/// A file is known by its name alone, which has the hash of its URL.
#[derive(Default)]
pub struct Removals(TempMap<()>);

impl Removals {
    pub fn add(&mut self, url: &str) -> Result<()> {
        let path = markdown::path_of(url);
        self.0.put(name_key(&path.to_string_lossy()), ())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the file at `path` links to one of these, or to a file that is missing already.
    pub fn has_dead_link(&mut self, path: &Path) -> Result<bool> {
        let bytes = disk::read_if_exists(path)?.unwrap_or_default();
        let file = String::from_utf8_lossy(&bytes);
        let (_, body) = markdown::split(&file).unwrap_or_default();
        for link in Structure::of(body).unwrap_or_default().links {
            let target = link.href.split('#').next().unwrap_or_default();
            let is_file = target.ends_with(".md") && !target.contains(':');
            if is_file
                && (self.0.get(name_key(target))?.is_some()
                    || !path.with_file_name(target).exists())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn name_key(path: &str) -> Key {
    let name = path.rsplit('/').next().unwrap_or_default();
    Key::new(0, xxh3_64(name.as_bytes()))
}
