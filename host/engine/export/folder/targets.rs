//! Knows which file each URL leads to, and turns links into relative paths.

use std::path::Path;

use anyhow::Result;
use crawlhost_model::link::{CaptureLocation, Key, fetchable_with_route, route};
use crawlhost_state::TempMap;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::temp_texts::{TempTexts, TextId};
use crate::export::markdown;

/// How many redirects, copies and views a link is followed through.
const MAX_HOPS: usize = 10;

/// What a link to a page should lead to.
pub enum Target {
    /// The page's own file. It has these anchors, each as in the page and as in the file.
    File(Vec<(String, String)>),
    /// Whatever this other URL leads to.
    Alias(String),
    Web,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Entry {
    /// The path of its file.
    File(TextId),
    Alias(Key),
    Web,
    /// The export had no need to read the page, so far. It may have a file from an earlier one.
    Unread(CaptureLocation, Option<TextId>),
}

/// Reads a page that the export has passed over, and returns its URL and its target.
pub type ReadPage<'a> = &'a mut dyn FnMut(CaptureLocation) -> Result<Option<(String, Target)>>;

#[derive(Default)]
pub struct Targets {
    by_url: TempMap<Entry>,
    anchors: TempMap<TextId>,
    texts: TempTexts,
}

impl Targets {
    pub fn add(&mut self, url: &str, target: Target) -> Result<()> {
        let key = Key::of_url(url);
        let entry = match target {
            Target::File(anchors) => {
                // Of two headings with one anchor, a browser goes to the first.
                for (anchor, slug) in anchors.iter().rev() {
                    let slug = self.texts.add(slug)?;
                    self.anchors.put(anchor_key(key, anchor), slug)?;
                }
                Entry::File(self.add_path(url)?)
            }
            Target::Alias(other) => Entry::Alias(Key::of_url(&other)),
            Target::Web => Entry::Web,
        };
        self.by_url.put(key, entry)
    }

    pub fn add_unread(
        &mut self,
        url: &str,
        location: CaptureLocation,
        has_file: bool,
    ) -> Result<()> {
        let path = has_file.then(|| self.add_path(url)).transpose()?;
        self.by_url
            .put(Key::of_url(url), Entry::Unread(location, path))
    }

    fn add_path(&mut self, url: &str) -> Result<TextId> {
        self.texts.add(&markdown::path_of(url).to_string_lossy())
    }

    /// Returns a link of the page at `base`, whose file is `from`, as a path from there. Returns `None`
    /// if it leads to no file.
    pub fn resolve(
        &mut self,
        href: &str,
        base: &Url,
        from: &Path,
        read_page: ReadPage,
    ) -> Result<Option<String>> {
        let Ok(mut url) = base.join(href) else {
            return Ok(None);
        };
        if let Some(path) = self.file_of_route(&url, read_page)? {
            return Ok(Some(relative_path(from, Path::new(&path))));
        }
        let fragment = url.fragment().unwrap_or_default().to_owned();
        url.set_fragment(None);
        if !matches!(url.scheme(), "http" | "https") {
            return Ok(None);
        }
        let key = Key::of_url(url.as_str());
        let Some((key, path)) = self.file_of(key, !fragment.is_empty(), read_page)? else {
            return Ok(None);
        };
        let path = Path::new(&path);
        if fragment.is_empty() {
            return Ok(Some(relative_path(from, path)));
        }
        let fragment = match self.anchors.get(anchor_key(key, &fragment))? {
            Some(slug) => self.texts.get(slug)?,
            None => fragment
                .replace('(', "%28")
                .replace(')', "%29")
                .replace('|', "%7C")
                .replace('\\', "%5C"),
        };
        let path = (path != from).then(|| relative_path(from, path));
        Ok(Some(format!("{}#{fragment}", path.unwrap_or_default())))
    }

    /// Returns the path of the file that a hash route has of its own.
    fn file_of_route(&mut self, url: &Url, read_page: ReadPage) -> Result<Option<String>> {
        let page = route::of(url.as_str()).and_then(|_| fetchable_with_route(url.clone()));
        let Some(page) = page.filter(|page| route::of(page).is_some()) else {
            return Ok(None);
        };
        let file = self.file_of(Key::of_url(&page), false, read_page)?;
        Ok(file.map(|(_, path)| path))
    }

    /// Follows a URL to the page that has a file, and returns its key and the file's path.
    fn file_of(
        &mut self,
        mut key: Key,
        needs_anchors: bool,
        read_page: ReadPage,
    ) -> Result<Option<(Key, String)>> {
        for _ in 0..MAX_HOPS {
            if let Some(Entry::Unread(location, path)) = self.by_url.get(key)?
                && (needs_anchors || path.is_none())
            {
                match read_page(location)? {
                    Some((url, target)) => self.add(&url, target)?,
                    None => self.by_url.put(key, Entry::Web)?,
                }
            }
            match self.by_url.get(key)? {
                Some(Entry::File(path) | Entry::Unread(_, Some(path))) => {
                    return Ok(Some((key, self.texts.get(path)?)));
                }
                Some(Entry::Alias(other)) => key = other,
                _ => break,
            }
        }
        Ok(None)
    }
}

fn anchor_key(page: Key, anchor: &str) -> Key {
    let decoded: Vec<_> = percent_decode_str(anchor).collect();
    Key::new(0, xxh3_64_with_seed(&decoded, page.mixed_bits()))
}

/// Returns the path from one file to another. Their names have nothing that a link must escape.
fn relative_path(from: &Path, to: &Path) -> String {
    let mut path = String::new();
    for folder in from.ancestors().skip(1) {
        if let Ok(rest) = to.strip_prefix(folder) {
            path += &rest.to_string_lossy();
            break;
        }
        path += "../";
    }
    path
}
