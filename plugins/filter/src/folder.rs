//! The setting `within`: one folder of one host, in a crawl whose scope is wider.

use std::str::FromStr;

use crawlhost_sdk::Candidate;

pub struct Folder {
    host: String,
    /// Without its last slash.
    path: String,
}

impl FromStr for Folder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.find('/') {
            Some(slash) if !text.contains("://") => Ok(Self {
                host: without_www(&text[..slash].to_lowercase()).into(),
                path: text[slash..].trim_end_matches('/').into(),
            }),
            _ => Err("write it like example.com/docs/"),
        }
    }
}

impl Folder {
    /// Whether the URL is on the folder's host, and outside the folder.
    pub fn excludes(&self, url: &Candidate) -> bool {
        let rest = url.path().strip_prefix(&self.path);
        let is_inside = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        without_www(url.host()) == self.host && !is_inside
    }
}

fn without_www(host: &str) -> &str {
    host.strip_prefix("www.").unwrap_or(host)
}
