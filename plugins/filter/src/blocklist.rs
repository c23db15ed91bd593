//! A set of domains, compact enough to hold millions.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// Domains and IP addresses, stored in one string with a hash table of offsets into it.
pub struct Blocklist {
    /// Every domain, each followed by a newline.
    names: String,
    /// The offset of each domain in `names`.
    starts: HashTable<u32>,
}

impl Blocklist {
    /// Builds the set from lists that have a domain or an IP address on each line.
    pub fn new(lists: &[&str]) -> Self {
        let lines = || lists.iter().flat_map(|list| list.lines());
        let total_bytes = lists.iter().map(|list| list.len() + 1).sum();
        let mut blocklist = Self {
            names: String::with_capacity(total_bytes),
            starts: HashTable::with_capacity(lines().count()),
        };
        for line in lines() {
            let name = trim_host(line.trim_ascii());
            if !name.is_empty() {
                blocklist.insert(name);
            }
        }
        blocklist
    }

    fn insert(&mut self, name: &str) {
        let start = self.names.len();
        self.names.push_str(name);
        self.names[start..].make_ascii_lowercase();
        self.names.push('\n');

        let lower_case = &self.names[start..start + name.len()];
        let is_same = |&other: &u32| name_at(&self.names, other) == lower_case;
        let rehash = |&other: &u32| hash(name_at(&self.names, other));
        self.starts
            .entry(hash(lower_case), is_same, rehash)
            .or_insert(start as u32);
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Whether the host is listed, or is a subdomain of one that is.
    pub fn covers(&self, host: &str) -> bool {
        let host = trim_host(host);
        if self.contains(host) {
            return true;
        }
        if is_ipv4(host) {
            return false;
        }
        let mut parent_domains = host.match_indices('.').map(|(dot, _)| &host[dot + 1..]);
        parent_domains.any(|parent| self.contains(parent))
    }

    fn contains(&self, name: &str) -> bool {
        let is_same = |&start: &u32| name_at(&self.names, start) == name;
        self.starts.find(hash(name), is_same).is_some()
    }
}

/// Drops a final dot, and the brackets of an IPv6 address.
fn trim_host(name: &str) -> &str {
    name.trim_start_matches('[').trim_end_matches(['.', ']'])
}

fn is_ipv4(host: &str) -> bool {
    host.bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn name_at(names: &str, start: u32) -> &str {
    names[start as usize..].lines().next().unwrap_or_default()
}

fn hash(name: &str) -> u64 {
    FixedState::default().hash_one(name)
}
