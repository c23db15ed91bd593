//! How far a crawl reaches from its seeds. It is kept in a table, as there may be millions of them.
//!
//! A site is a host name and a port, with HTTP's and HTTPS's own ports counting as one. The scope covers a site's
//! name both with and without `www.`.

use std::net::IpAddr;

use anyhow::Result;
use crawlhost_model::link::{
    HostId, Key, Link, LinkKind, Partitioner, UrlParts, domain_of, normalise,
};
use crawlhost_state::{Db, DiskMap};
use serde::{Deserialize, Serialize};

use super::TableId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Prefix,
    #[default]
    Host,
    Domain,
    All,
}

/// Bits of a site's value in the table: a seed is on it, or a seed redirects to it.
const SEEDED: u32 = 2;
const REACHED: u32 = 1;
/// Further bits of that value: the schemes that its seeds have.
const HTTP_SEED: u32 = 4;
const HTTPS_SEED: u32 = 8;
/// Bounds the work that one URL with a thousand slashes can cause.
const MAX_PREFIX_DEPTH: usize = 64;

/// Every seed is entered for every reach, so that `--scope` can change on a resume.
pub struct ScopeTable {
    partitioner: Partitioner,
    reach: Scope,
    table: DiskMap<u32>,
    /// In a cluster, each change with its partition, until someone takes them.
    pub changes: Option<Vec<(u16, Key, u32)>>,
}

fn site_key(host: HostId, parts: &UrlParts, folder: &str) -> Key {
    let port = parts.port.unwrap_or(0).to_be_bytes();
    Key::under(
        host,
        &[b"s", &port[..], parts.host.as_bytes(), folder.as_bytes()].concat(),
    )
}

fn folder_key(host: HostId, parts: &UrlParts) -> Key {
    site_key(host, parts, &normalise::escapes(parts.folder().as_bytes()))
}

fn domain_key(parts: &UrlParts) -> Key {
    Key::under(
        HostId(0),
        &[b"d", domain_of(parts.host).as_bytes()].concat(),
    )
}

fn address_key(address: IpAddr, parts: &UrlParts) -> Key {
    Key::under(
        HostId(0),
        format!("a{address} {}", parts.port.unwrap_or(0)).as_bytes(),
    )
}

impl ScopeTable {
    pub fn open(store: &Db, reach: Scope, partitioner: Partitioner) -> Result<Self> {
        Ok(Self {
            partitioner,
            reach,
            table: DiskMap::open(store, TableId::Scope as u8, 200_000)?,
            changes: None,
        })
    }

    pub fn commit(&mut self, store: &mut Db) -> Result<()> {
        self.table.commit(store)
    }

    fn value(&mut self, key: Key) -> Result<u32> {
        Ok(self.table.get(key)?.unwrap_or(0))
    }

    /// Returns whether that changed anything.
    fn update(&mut self, of: &UrlParts, key: Key, change: impl FnOnce(u32) -> u32) -> Result<bool> {
        let old = self.value(key)?;
        let new = change(old);
        if new != old {
            self.table.put(key, new);
        }
        // Even if it is the same, as it may have been written while another node had the partition.
        self.changes.iter_mut().for_each(|changes| {
            changes.push((self.partitioner.host_id(of.host).partition(), key, new))
        });
        Ok(new != old)
    }

    fn add(&mut self, host: HostId, parts: &UrlParts, standing: u32) -> Result<()> {
        self.update(parts, site_key(host, parts, ""), |old| old | standing)?;
        self.update(parts, domain_key(parts), |_| 1)?;
        self.update(parts, folder_key(host, parts), |seeds| {
            seeds.saturating_add(1)
        })
        .map(drop)
    }

    /// Call once for each seed.
    pub fn add_seed(&mut self, host: HostId, parts: &UrlParts) -> Result<()> {
        if let Some(address) = parts.address() {
            self.add_seed_address(address, parts)?;
        }
        self.add(
            host,
            parts,
            SEEDED | if parts.https { HTTPS_SEED } else { HTTP_SEED },
        )
    }

    pub fn adopt(&mut self, key: Key, value: u32) {
        self.table.put(key, value);
    }

    /// The scope has followed a seed's redirect to here.
    pub fn reach(&mut self, host: HostId, parts: &UrlParts) -> Result<()> {
        self.add(host, parts, REACHED)
    }

    /// A seed redirects. Returns whether the scope went with it, as it does within the registrable
    /// domain, or for a permanent move to another site's root.
    pub fn follow(
        &mut self,
        from: (HostId, &UrlParts),
        to: (HostId, &UrlParts),
        permanent: bool,
    ) -> Result<bool> {
        let follows =
            domain_of(from.1.host) == domain_of(to.1.host) || permanent && to.1.path == "/";
        if follows {
            self.reach(to.0, to.1)?;
            // So `/docs`, which redirects to `/docs/`, does not leave all of `/` in a prefix's scope.
            // A move to another folder, such as a cookie check's, may well come back.
            if to.1.path.starts_with(&format!("{}/", from.1.path)) {
                self.update(from.1, folder_key(from.0, from.1), |seeds| {
                    seeds.saturating_sub(1)
                })?;
            }
        }
        Ok(follows)
    }

    pub fn covers(&mut self, host: HostId, link: &Link) -> Result<bool> {
        let parts = link.parts();
        if self.covers_as_written(host, &parts, link.kind)? {
            return Ok(true);
        }
        let twin = parts
            .host
            .strip_prefix("www.")
            .map_or_else(|| format!("www.{}", parts.host), String::from);
        if self.reach == Scope::Domain || domain_of(&twin) != domain_of(parts.host) {
            return Ok(false);
        }
        self.covers_as_written(
            self.partitioner.host_id(&twin),
            &UrlParts {
                host: &twin,
                ..parts
            },
            link.kind,
        )
    }

    fn covers_as_written(
        &mut self,
        host: HostId,
        parts: &UrlParts,
        kind: LinkKind,
    ) -> Result<bool> {
        match self.reach {
            Scope::All => Ok(true),
            Scope::Domain => self.has_domain_of(parts),
            // A site's sitemap may list pages in the folder without being in it.
            Scope::Prefix if !kind.is_sitemap() && kind != LinkKind::Seed => {
                let path = normalise::escapes(parts.path.as_bytes());
                for (slash, _) in path.match_indices('/').take(MAX_PREFIX_DEPTH) {
                    if self.value(site_key(host, parts, &path[..=slash]))? > 0 {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Scope::Host | Scope::Prefix => Ok(self.value(site_key(host, parts, ""))? > 0),
        }
    }

    /// Whether the user named this site, and so trusts it with headers and a private address.
    pub fn is_seed_site(&mut self, host: HostId, parts: &UrlParts) -> Result<bool> {
        Ok(self.value(site_key(host, parts, ""))? & SEEDED != 0)
    }

    /// Whether it is plain HTTP, on a site whose seeds are all HTTPS.
    pub fn is_downgrade(&mut self, host: HostId, parts: &UrlParts) -> Result<bool> {
        Ok(!parts.https
            && self.value(site_key(host, parts, ""))? & (HTTP_SEED | HTTPS_SEED) == HTTPS_SEED)
    }

    /// Whether a seed lies in the same registrable domain, or leads there.
    pub fn has_domain_of(&mut self, parts: &UrlParts) -> Result<bool> {
        Ok(self.value(domain_key(parts))? > 0)
    }

    /// Returns whether it is new.
    pub fn add_seed_address(&mut self, address: IpAddr, seed: &UrlParts) -> Result<bool> {
        self.update(seed, address_key(address, seed), |_| 1)
    }

    /// Whether a seed is served from this address, on the port of `parts`.
    pub fn is_seed_address(&mut self, address: IpAddr, parts: &UrlParts) -> Result<bool> {
        Ok(self.value(address_key(address, parts))? > 0)
    }
}
