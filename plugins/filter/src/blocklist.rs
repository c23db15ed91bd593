//! A set of domains, compact enough to hold millions.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

pub struct Blocklist {
    /// Every domain, each followed by a newline.
    names: String,
    /// Where each starts in `names`.
    starts: HashTable<u32>,
}

impl Blocklist {
    /// Each list has a domain or an IP address on each line.
    pub fn new(lists: &[&str]) -> Self {
        let lines = || lists.iter().flat_map(|list| list.lines());
        let mut names = String::with_capacity(lists.iter().map(|list| list.len() + 1).sum());
        let mut starts = HashTable::with_capacity(lines().count());
        for name in lines()
            .map(|line| bare(line.trim_ascii()))
            .filter(|name| !name.is_empty())
        {
            let start = names.len();
            names.push_str(name);
            names[start..].make_ascii_lowercase();
            names.push('\n');
            let name = &names[start..names.len() - 1];
            starts
                .entry(
                    hash(name),
                    |&other| name_at(&names, other) == name,
                    |&other| hash(name_at(&names, other)),
                )
                .or_insert(start as u32);
        }
        Self { names, starts }
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Whether the host is listed, or is a subdomain of one that is.
    pub fn covers(&self, host: &str) -> bool {
        let host = bare(host);
        let listed = |name: &str| {
            self.starts
                .find(hash(name), |&start| name_at(&self.names, start) == name)
                .is_some()
        };
        let is_address = || {
            host.bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'.')
        };
        listed(host)
            || !is_address()
                && host
                    .match_indices('.')
                    .any(|(dot, _)| listed(&host[dot + 1..]))
    }
}

/// Drops a final dot, and the brackets of an IPv6 address.
fn bare(name: &str) -> &str {
    name.trim_start_matches('[').trim_end_matches(['.', ']'])
}

fn name_at(names: &str, start: u32) -> &str {
    names[start as usize..].lines().next().unwrap_or_default()
}

fn hash(name: &str) -> u64 {
    FixedState::default().hash_one(name)
}
