//! How far a crawl reaches from its seeds. This is a table, as there may be millions of seeds.
//!
//! A site is a host name and a port, with the default ports of HTTP and HTTPS counting as one.
//! The scope covers a site's name both with and without `www.`.

use std::net::IpAddr;

use anyhow::Result;
use crawlhost_model::link::{
    HostId, Key, Link, LinkKind, Partitioner, UrlParts, domain_of, normalise,
};
use crawlhost_state::{Db, DiskMap};
use serde::{Deserialize, Serialize};

use super::id::TableId;

/// Which links a crawl follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Those in a seed's folder, or below it.
    Prefix,
    /// Those on a seed's host.
    #[default]
    Host,
    /// Those on a seed's registrable domain, with its subdomains.
    Domain,
    /// All of them.
    All,
}

// The bits of a site's entry.
/// A seed redirects to the site.
const REDIRECT_TARGET: u32 = 1;
const HAS_SEED: u32 = 2;
const HAS_HTTP_SEED: u32 = 4;
const HAS_HTTPS_SEED: u32 = 8;

/// Bounds the work that one URL with a thousand slashes can cause.
const MAX_PREFIX_DEPTH: usize = 64;
const MEMTABLE_SIZE: usize = 200_000;

/// A write to the table, for a cluster's checkpoint.
pub struct ScopeChange {
    pub partition: u16,
    pub key: Key,
    pub value: u32,
}

/// Every seed is entered for every kind of scope, so that `--scope` can change on a resume.
///
/// A site's entry holds the bits above, and a folder's entry its number of seeds. A domain's, a
/// port's or an address's entry is 1.
pub struct ScopeTable {
    partitioner: Partitioner,
    scope: Scope,
    seeds_are_folders: bool,
    table: DiskMap<u32>,
    /// `None` unless changes are tracked.
    changes: Option<Vec<ScopeChange>>,
}

fn prefix_key(host: HostId, url: &UrlParts, folder: &str) -> Key {
    let port = url.port.unwrap_or(0).to_be_bytes();
    let name = [b"s", &port[..], url.host.as_bytes(), folder.as_bytes()].concat();
    Key::under_host(host, &name)
}

fn site_key(host: HostId, url: &UrlParts) -> Key {
    prefix_key(host, url, "")
}

fn folder_key(host: HostId, url: &UrlParts, folder: &str) -> Key {
    prefix_key(host, url, &normalise::escapes(folder.as_bytes()))
}

fn domain_key(url: &UrlParts) -> Key {
    let name = [b"d", domain_of(url.host).as_bytes()].concat();
    Key::under_host(HostId(0), &name)
}

fn port_key(url: &UrlParts, port: u16) -> Key {
    let name = format!("p{} {port}", domain_of(url.host));
    Key::under_host(HostId(0), name.as_bytes())
}

fn address_key(address: IpAddr, url: &UrlParts) -> Key {
    let name = format!("a{address} {}", url.port.unwrap_or(0));
    Key::under_host(HostId(0), name.as_bytes())
}

impl ScopeTable {
    pub fn open(db: &Db, scope: Scope, partitioner: Partitioner) -> Result<Self> {
        Ok(Self {
            partitioner,
            scope,
            seeds_are_folders: false,
            table: DiskMap::open(db, TableId::Scope as u8, MEMTABLE_SIZE)?,
            changes: None,
        })
    }

    /// See [`SeedRules::are_folders`](crate::SeedRules::are_folders).
    pub fn with_seeds_as_folders(self, seeds_are_folders: bool) -> Self {
        Self {
            seeds_are_folders,
            ..self
        }
    }

    pub fn commit(&mut self, db: &mut Db) -> Result<()> {
        self.table.commit(db)
    }

    pub fn track_changes(&mut self) {
        self.changes = Some(Vec::new());
    }

    pub fn take_changes(&mut self) -> Vec<ScopeChange> {
        self.changes
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// Adds an entry that another node made.
    pub fn adopt(&mut self, key: Key, value: u32) {
        self.table.put(key, value);
    }

    fn value(&mut self, key: Key) -> Result<u32> {
        Ok(self.table.get(key)?.unwrap_or(0))
    }

    /// Changes an entry on behalf of `url`. Returns whether its value is now different.
    fn update(
        &mut self,
        url: &UrlParts,
        key: Key,
        change: impl FnOnce(u32) -> u32,
    ) -> Result<bool> {
        let old = self.value(key)?;
        let value = change(old);
        if value != old {
            self.table.put(key, value);
        }
        // An unchanged value is tracked too. It may be left from an earlier time when this node had
        // the partition, and so be missing from the checkpoints.
        if let Some(changes) = &mut self.changes {
            changes.push(ScopeChange {
                partition: self.partitioner.host_id(url.host).partition(),
                key,
                value,
            });
        }
        Ok(value != old)
    }

    fn add(&mut self, host: HostId, url: &UrlParts, folder: &str, site_bits: u32) -> Result<()> {
        self.update(url, site_key(host, url), |bits| bits | site_bits)?;
        self.update(url, domain_key(url), |_| 1)?;
        self.update(url, folder_key(host, url, folder), |seeds| {
            seeds.saturating_add(1)
        })?;
        Ok(())
    }

    /// Call once for each seed.
    pub fn add_seed(&mut self, host: HostId, url: &UrlParts) -> Result<()> {
        if let Some(address) = url.address() {
            self.add_seed_address(address, url)?;
        }
        if let Some(port) = url.port {
            self.update(url, port_key(url, port), |_| 1)?;
        }
        let scheme = if url.https {
            HAS_HTTPS_SEED
        } else {
            HAS_HTTP_SEED
        };
        let folder = match self.seeds_are_folders {
            true => url.as_folder(),
            false => url.folder().into(),
        };
        self.add(host, url, &folder, HAS_SEED | scheme)
    }

    /// Widens the scope to a URL that a seed redirects to.
    pub fn add_redirect_target(&mut self, host: HostId, url: &UrlParts) -> Result<()> {
        self.add(host, url, url.folder(), REDIRECT_TARGET)
    }

    /// Widens the scope to the target of a seed's redirect, and returns whether it did. It does so
    /// within the registrable domain, and for a permanent move to another site's root.
    pub fn follow_redirect(
        &mut self,
        (from_host, from): (HostId, &UrlParts),
        (to_host, to): (HostId, &UrlParts),
        is_permanent: bool,
    ) -> Result<bool> {
        let is_same_domain = domain_of(from.host) == domain_of(to.host);
        let has_site_moved = is_permanent && to.path == "/";
        if !is_same_domain && !has_site_moved {
            return Ok(false);
        }
        self.add_redirect_target(to_host, to)?;
        // A seed `/docs` that redirects to `/docs/` must not leave all of `/` in a prefix's scope.
        // A redirect to another folder, such as a cookie check, may well come back, so then the
        // seed's own folder stays in the scope.
        if !self.seeds_are_folders && to.path.starts_with(&format!("{}/", from.path)) {
            let key = folder_key(from_host, from, from.folder());
            self.update(from, key, |seeds| seeds.saturating_sub(1))?;
        }
        Ok(true)
    }

    pub fn covers(&mut self, host: HostId, link: &Link) -> Result<bool> {
        let url = link.parts();
        if self.covers_as_written(host, &url, link.kind)? {
            return Ok(true);
        }
        let other_name = match url.host.strip_prefix("www.") {
            Some(bare) => bare.to_owned(),
            None => format!("www.{}", url.host),
        };
        if self.scope == Scope::Domain || domain_of(&other_name) != domain_of(url.host) {
            return Ok(false);
        }
        let other_host = self.partitioner.host_id(&other_name);
        let other_url = UrlParts {
            host: &other_name,
            ..url
        };
        self.covers_as_written(other_host, &other_url, link.kind)
    }

    fn covers_as_written(&mut self, host: HostId, url: &UrlParts, kind: LinkKind) -> Result<bool> {
        match self.scope {
            Scope::All => Ok(true),
            Scope::Domain => self.has_domain_of(url),
            // A site's sitemap may list pages in the folder without being in it.
            Scope::Prefix if !kind.is_sitemap() && kind != LinkKind::Seed => {
                let path = normalise::escapes(url.path.as_bytes());
                for (slash, _) in path.match_indices('/').take(MAX_PREFIX_DEPTH) {
                    if self.value(prefix_key(host, url, &path[..=slash]))? > 0 {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Scope::Host | Scope::Prefix => Ok(self.value(site_key(host, url))? > 0),
        }
    }

    /// Whether the user named this site, and so trusts it with headers and a private address.
    pub fn is_seed_site(&mut self, host: HostId, url: &UrlParts) -> Result<bool> {
        Ok(self.value(site_key(host, url))? & HAS_SEED != 0)
    }

    /// Whether the URL is plain HTTP, on a site whose seeds are all HTTPS.
    pub fn is_downgrade(&mut self, host: HostId, url: &UrlParts) -> Result<bool> {
        if url.https {
            return Ok(false);
        }
        let schemes = self.value(site_key(host, url))? & (HAS_HTTP_SEED | HAS_HTTPS_SEED);
        Ok(schemes == HAS_HTTPS_SEED)
    }

    /// Whether a seed lies in the URL's registrable domain, or redirects there.
    pub fn has_domain_of(&mut self, url: &UrlParts) -> Result<bool> {
        Ok(self.value(domain_key(url))? > 0)
    }

    /// Whether a seed in the URL's registrable domain has this port.
    pub fn has_port(&mut self, url: &UrlParts, port: u16) -> Result<bool> {
        Ok(self.value(port_key(url, port))? > 0)
    }

    /// Notes that a seed is served from this address. Returns whether that is new.
    pub fn add_seed_address(&mut self, address: IpAddr, seed: &UrlParts) -> Result<bool> {
        self.update(seed, address_key(address, seed), |_| 1)
    }

    /// Whether a seed is served from this address, on the URL's port.
    pub fn is_seed_address(&mut self, address: IpAddr, url: &UrlParts) -> Result<bool> {
        Ok(self.value(address_key(address, url))? > 0)
    }
}
