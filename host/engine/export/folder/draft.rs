//! A page's file, before its links have been pointed at other files.

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::export::commonmark::{Heading, InlineLink, Structure, around_links};
use crate::export::markdown;
use crate::export::row::Row;

#[derive(Serialize, Deserialize)]
pub struct Draft {
    front_matter: String,
    body: String,
    links: Vec<InlineLink>,
    /// For each heading that has one, its anchor in the page and its anchor in the file.
    #[serde(skip)]
    pub anchors: Vec<(String, String)>,
}

impl Draft {
    pub fn new(row: &Row, body: &str) -> Result<Self> {
        let body = body.trim_end();
        let Structure { headings, links } = Structure::of(body).unwrap_or_default();
        let mut front_matter = markdown::front_matter(row)?;
        if !links.is_empty() {
            front_matter += &format!("links_digest: \"{:016x}\"\n", digest(&links));
        }
        let anchors = row.anchors.iter().zip(slugs(&headings));
        Ok(Self {
            front_matter,
            body: body.into(),
            links,
            anchors: anchors
                .filter_map(|(anchor, slug)| Some((anchor.clone()?, slug)))
                .collect(),
        })
    }

    /// Whether a file was made from this version of the page. Where its links lead on disk depends on
    /// other pages, and so does not count. The digest in its front matter stands for them.
    pub fn is_version_in(&self, file: &str) -> bool {
        let Some((front_matter, body)) = markdown::split(file) else {
            return false;
        };
        if !markdown::describe_same_version(front_matter, &self.front_matter) {
            return false;
        }
        let links = Structure::of(body).unwrap_or_default().links;
        around_links(body, &links).eq(around_links(&self.body, &self.links))
    }

    /// Returns the file. `resolve` gives the destination that takes a link's place, if any does.
    pub fn finish(
        &self,
        mut resolve: impl FnMut(&str) -> Result<Option<String>>,
    ) -> Result<String> {
        let mut body = String::new();
        let mut links = self.links.iter();
        for text in around_links(&self.body, &self.links) {
            body.push_str(text);
            if let Some(link) = links.next() {
                let on_disk = resolve(&link.href)?;
                body.push_str(on_disk.as_deref().unwrap_or(&self.body[link.span.clone()]));
            }
        }
        Ok(markdown::join(&self.front_matter, &body))
    }
}

fn digest(links: &[InlineLink]) -> u64 {
    let mut hasher = Xxh3::new();
    for link in links {
        hasher.update(link.href.as_bytes());
        hasher.update(b"\n");
    }
    hasher.digest()
}

/// Returns the anchors that GitHub gives these headings. Editors and site generators follow it.
fn slugs(headings: &[Heading]) -> Vec<String> {
    let mut repeats: HashMap<String, u32> = HashMap::default();
    let mut slugs = Vec::new();
    for heading in headings {
        let mut base = heading.text.trim().to_lowercase().replace(' ', "-");
        base.retain(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
        let mut slug = base.clone();
        while repeats.contains_key(&slug) {
            let count = repeats.entry(base.clone()).or_default();
            *count += 1;
            slug = format!("{base}-{count}");
        }
        repeats.insert(slug.clone(), 0);
        slugs.push(slug);
    }
    slugs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_get_the_anchors_that_github_gives() {
        let markdown = "# 1.2. Tides & `Vec<T>`\n## Neaps\n## Neaps 1\n## Neaps\n## Über_all!";
        assert_eq!(
            slugs(&Structure::of(markdown).unwrap().headings),
            ["12-tides--vect", "neaps", "neaps-1", "neaps-2", "über_all"]
        );
    }
}
