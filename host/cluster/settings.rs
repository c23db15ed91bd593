//! The settings that a node joins with: the crawl's own if others are running, and else as for a resume.
//!
//! Files that settings name, plugins and blocklists, are copied to `shared/HASH-NAME` in the store and in each folder.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_engine::config::Options;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_model::journal::Action;
use crawlhost_plugin::{Selection, is_shipped};
use crawlhost_store::{PATIENCE, StoreOwner};
use crawlhost_util::disk;
use sha2::{Digest, Sha256};

use crate::membership::ClusterState;
use crate::{Nats, lease};

const SHARED: &str = "shared";

pub struct SharedSettings {
    pub(super) nats: Nats,
    pub(super) folder: CrawlDir,
    /// With the paths of the folder's copies.
    pub options: Options,
    /// The roster's settings when they were read.
    basis: String,
    /// No other node was running.
    is_first: bool,
}

fn is_file(path: &Path) -> bool {
    !path.as_os_str().is_empty() && !is_shipped(path)
}

fn files(options: &mut Options) -> impl Iterator<Item = &mut PathBuf> {
    options
        .plugins
        .iter_mut()
        .chain(&mut options.blocklist)
        .filter(|path| is_file(path))
}

/// Its hash, and the name that the user's file had.
fn parts(copy: &Path) -> (&str, &str) {
    let name = copy
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    name.split_once('-').unwrap_or(("", name))
}

/// The name of a file's copy within a folder or the store, and its content.
pub(super) fn read_to_share(path: &Path) -> Result<(String, Vec<u8>)> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|c| !is_plain(c), "_");
    Ok((
        format!(
            "{SHARED}/{}-{name}",
            data_encoding::HEXLOWER.encode(&Sha256::digest(&bytes)[..8])
        ),
        bytes,
    ))
}

/// Gives the folder its copy of a shared file, and returns the path of that.
pub(super) fn localise(name: &Path, folder: &CrawlDir) -> Result<PathBuf> {
    if !is_file(name) {
        return Ok(name.into());
    }
    let name = format!(
        "{SHARED}/{}",
        name.file_name().unwrap_or_default().to_string_lossy()
    );
    let path = std::path::absolute(folder.root.join(&name))?;
    ensure!(
        path.exists() || folder.copy_from_store(&name)?,
        "{} is missing",
        folder.store()?.bucket.url_of(&name)
    );
    Ok(path)
}

/// What the nodes have in common, in TOML. Of the versions of one plugin file, only the last stays.
pub(super) fn to_share(options: &Options) -> Result<String> {
    let mut options = options.clone();
    files(&mut options)
        .for_each(|path| *path = Path::new(SHARED).join(path.file_name().unwrap_or_default()));
    let all = options.plugins.clone();
    options
        .plugins
        .retain(|path| all.iter().rfind(|other| parts(other).1 == parts(path).1) == Some(path));
    Ok(toml::to_string(&options.shared()?)?)
}

pub(super) fn set_shared(roster: &mut ClusterState, options: &Options) -> Result<()> {
    (roster.settings, roster.max_pages) = (to_share(options)?, options.policy(1).max_pages);
    Ok(())
}

impl SharedSettings {
    /// `given` has the paths of the user's files. `may_change` is false for a node that is only starting afresh.
    pub fn reach(
        nats: Nats,
        folder: &CrawlDir,
        mut given: Options,
        may_change: bool,
    ) -> Result<Self> {
        let depot = folder.store()?;
        // Read in this order, since the store gets its first checkpoint only after the roster has.
        let (writer, url) = (depot.writer()?, &depot.bucket.url);
        let has_crawl = writer.is_some() && !depot.checkpoints(PATIENCE)?.is_empty();
        let (roster, _) = nats.roster()?;
        match writer {
            Some(StoreOwner::Machine(_)) => {
                bail!("{url} holds one machine's crawl; give the cluster another --store")
            }
            Some(_) if has_crawl && roster.checkpoints == 0 => {
                bail!(
                    "{url} holds a crawl that this NATS server does not know; give its --cluster, or another --store"
                )
            }
            None if roster.checkpoints > 0 && depot.writer()?.is_none() => {
                bail!(
                    "{url} is empty, but NATS knows a crawl that was stored there; restore it, or give another --store"
                )
            }
            _ => {}
        }
        let mut crawl: Options = toml::from_str(&roster.settings)
            .context("the crawl has newer settings; upgrade crawlhost")?;
        for path in files(&mut crawl) {
            *path = localise(path, folder)?;
        }
        let listed = Selection {
            plugins: given.plugins.clone(),
            ..Selection::default()
        }
        .files()?;
        given.plugins = given
            .plugins
            .iter()
            .filter(|path| !is_file(path))
            .cloned()
            .chain(listed.into_iter().filter(|it| is_file(it)))
            .collect();
        std::fs::create_dir_all(folder.root.join(SHARED))?;
        for path in files(&mut given) {
            let (name, bytes) = read_to_share(path)?;
            *path = std::path::absolute(folder.root.join(name))?;
            disk::replace(path, &bytes)?;
        }

        let resumed = given.resuming(&Options {
            recrawl: false,
            ..crawl.clone()
        })?;
        let is_same = roster.settings == to_share(&resumed)?;
        let staying = roster.members.values().filter(|member| !member.is_leaving);
        // Finding out takes a moment, so it is done only if it matters.
        let is_first = may_change
            && (staying.clone().next().is_none()
                || (!is_same || given.refresh) && !lease::any_is_alive(&nats, staying)?);
        let zones = resumed.zones()?;
        ensure!(
            roster.settings.is_empty() || zones == roster.zones,
            "--region-rule is fixed when a crawl begins, and this one has {:?}; leave it out",
            crawl.region_rule
        );
        let options = if is_first {
            resumed
        } else {
            conform(
                Options {
                    recrawl: given.recrawl || crawl.recrawl,
                    ..resumed
                },
                crawl,
                may_change,
            )?
        };
        Ok(Self {
            nats,
            folder: folder.clone(),
            options,
            basis: roster.settings,
            is_first,
        })
    }

    /// How often the crawl has ended or been stopped, and whether it has begun at all.
    pub fn history(&self) -> Result<(u64, bool)> {
        self.nats
            .roster()
            .map(|(roster, _)| (roster.halts(), !roster.settings.is_empty()))
    }

    /// Fails with [`SettingsChanged`] if another node has changed the settings since they were read.
    pub(super) fn enrol(&self, token: u64) -> Result<ClusterState> {
        let depot = self.folder.store()?;
        if self.is_first {
            depot.set_writer(&StoreOwner::Cluster)?;
            for path in files(&mut self.options.clone()) {
                let name = format!(
                    "{SHARED}/{}",
                    path.file_name().unwrap_or_default().to_string_lossy()
                );
                depot.bucket.put_file(&name, path, None, PATIENCE)?;
            }
        }
        let roster = self.nats.amend(|roster| {
            if roster.term_of(token).is_some() {
                return Ok(false);
            }
            if roster.settings != self.basis && roster.settings != to_share(&self.options)? {
                return Err(SettingsChanged.into());
            }
            if self.is_first {
                set_shared(roster, &self.options)?;
                (roster.store, roster.zones) = (depot.bucket.url.clone(), self.options.zones()?);
                roster.refresh_since = roster
                    .refresh_since
                    .or(self.options.refresh.then(|| SystemTime::now().into()));
            }
            roster.enrol(
                token,
                self.options
                    .region
                    .clone()
                    .filter(|region| !region.is_empty()),
            );
            (self.options.release).then(|| roster.order(None, Action::Release(None)));
            Ok(true)
        })?;
        depot
            .bucket
            .put("settings.toml", roster.settings.clone(), PATIENCE)
            .map(|()| roster)
    }
}

/// The error of a join whose settings another node has changed meanwhile. Reaching an agreement again settles it.
#[derive(Debug)]
pub struct SettingsChanged;

impl std::fmt::Display for SettingsChanged {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the crawl's settings changed while this node was joining; start it again")
    }
}

impl std::error::Error for SettingsChanged {}

/// The running crawl's settings, with this node's own. Unless `is_strict`, any others that it was given are passed over.
fn conform(wanted: Options, crawl: Options, is_strict: bool) -> Result<Options> {
    const NEXT: &str = "start it without that flag, or change the crawl with crawlhost ctl or by stopping all its nodes";
    if is_strict {
        if let Some(difference) = wanted.difference_from(&crawl)? {
            bail!("this node disagrees with the running crawl: {difference}; {NEXT}");
        }
        let hashes = |options: &Options| {
            options
                .blocklist
                .iter()
                .map(|path| parts(path).0.to_owned())
                .collect::<Vec<_>>()
        };
        ensure!(
            hashes(&wanted) == hashes(&crawl),
            "this node's --blocklist differs from the running crawl's; {NEXT}"
        );
        for path in wanted
            .plugins
            .iter()
            .filter(|path| !crawl.plugins.contains(path))
        {
            let name = parts(path).1;
            let is_known = crawl.plugins.iter().any(|other| parts(other).1 == name);
            ensure!(
                is_known,
                "the running crawl has no plugin {name}; add it with crawlhost ctl load, or leave it out"
            );
            tracing::warn!(
                "{name} differs from the running crawl's version, which is used; crawlhost ctl load swaps it"
            );
        }
    }
    // Only this node has the values of headers.
    let Options {
        urls,
        dir,
        seeds,
        quiet,
        verbose,
        log_format,
        listen,
        listen_name,
        header,
        release,
        ..
    } = wanted.clone();
    let mut hosts = crawl.hosts.clone();
    for (name, shared) in &mut hosts {
        shared.header = wanted
            .hosts
            .get(name)
            .map(|own| own.header.clone())
            .unwrap_or_default();
    }
    Ok(Options {
        urls,
        dir,
        seeds,
        quiet,
        verbose,
        log_format,
        listen,
        listen_name,
        header,
        release,
        hosts,
        ..wanted.only_own()?.over(&crawl)?
    })
}
