//! The settings that a node joins with.
//!
//! If other nodes are running, those are the crawl's own. Otherwise they are merged as for a
//! resume.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_model::journal::Action;
use crawlhost_store::{DEFAULT_RETRY_FOR, RemoteStore, StoreOwner};

use crate::lease;
use crate::membership::ClusterState;
use crate::nats::Nats;
use crate::shared_files::{self, hash_of, original_name_of};

/// The error of a join that lost a race with another node's. The caller calls `agree` again, and
/// retries.
#[derive(Debug, thiserror::Error)]
#[error("the crawl's settings changed while this node was joining; start it again")]
pub struct SettingsChanged;

pub struct SharedSettings {
    nats: Nats,
    dir: CrawlDir,
    /// The node's settings. Their paths point to the folder's copies of shared files.
    settings: ResolvedConfig,
    /// The cluster's settings as they were read.
    basis: String,
    /// True if no other node was running, so that this one's settings become the crawl's.
    is_first: bool,
}

/// What the nodes have in common, in TOML. Of the versions of one plugin file, only the last stays.
fn to_shared_toml(options: &Options) -> Result<String> {
    let mut options = options.clone();
    for path in shared_files::paths_in(&mut options) {
        *path = shared_files::name_of(path).into();
    }
    let all = options.plugins.clone();
    let last_version = |path: &PathBuf| {
        all.iter()
            .rfind(|other| original_name_of(other) == original_name_of(path))
    };
    options
        .plugins
        .retain(|path| last_version(path) == Some(path));
    Ok(toml::to_string(&options.shared()?)?)
}

/// Makes these the crawl's settings.
pub fn publish(state: &mut ClusterState, settings: &ResolvedConfig) -> Result<()> {
    state.settings = to_shared_toml(settings.options())?;
    state.max_pages = settings.core.max_pages;
    Ok(())
}

impl SharedSettings {
    /// Works out the node's settings from those that it was given and the crawl's.
    ///
    /// `may_change` is false for a node that is only starting afresh after an eviction.
    pub fn agree(nats: Nats, dir: &CrawlDir, mut given: Options, may_change: bool) -> Result<Self> {
        let state = read_matching_state(&nats, dir.require_store()?)?;
        let mut crawl: Options = toml::from_str(&state.settings)
            .context("the crawl has newer settings; upgrade crawlhost")?;
        for path in shared_files::paths_in(&mut crawl) {
            *path = shared_files::download(path, dir)?;
        }
        shared_files::copy_into(dir, &mut given)?;

        // As on one machine, `--recrawl` is not remembered by a crawl that has stopped.
        let mut remembered = crawl.clone();
        remembered.recrawl = false;
        let mut resumed = given.merged_for_resume(&remembered)?;
        let would_change = state.settings != to_shared_toml(&resumed)? || given.refresh;
        let staying = state.members.values().filter(|member| !member.is_leaving);
        let has_members = staying.clone().next().is_some();
        // Finding out whether the members are alive takes a moment, so it is done only if it
        // matters.
        let is_first =
            may_change && (!has_members || (would_change && !lease::any_is_alive(&nats, staying)?));

        let partitioner = ResolvedConfig::new(resumed.clone())?.core.partitioner;
        ensure!(
            state.settings.is_empty() || partitioner == state.partitioner,
            "--region-rule is fixed when a crawl begins, and this one has {:?}; leave it out",
            crawl.region_rule
        );
        if !is_first {
            resumed.recrawl = given.recrawl || crawl.recrawl;
            if may_change {
                check_agreement(&resumed, &crawl)?;
            }
            resumed = with_own_settings(&crawl, resumed)?;
        }
        Ok(Self {
            nats,
            dir: dir.clone(),
            settings: ResolvedConfig::new(resumed)?,
            basis: state.settings,
            is_first,
        })
    }

    pub fn nats(&self) -> &Nats {
        &self.nats
    }

    pub fn dir(&self) -> &CrawlDir {
        &self.dir
    }

    pub fn settings(&self) -> &ResolvedConfig {
        &self.settings
    }

    /// Adds the node that holds this lease to the cluster.
    ///
    /// Fails with [`SettingsChanged`] if another node has changed the settings since they were
    /// read.
    pub fn add_member(&self, lease_id: u64) -> Result<ClusterState> {
        let store = self.dir.require_store()?;
        let options = self.settings.options();
        if self.is_first {
            store.set_owner(&StoreOwner::Cluster)?;
            for path in shared_files::paths_in(&mut options.clone()) {
                store.bucket.put_file(
                    &shared_files::name_of(path),
                    path,
                    None,
                    DEFAULT_RETRY_FOR,
                )?;
            }
        }
        let state = self.nats.update_state(|state| {
            // An earlier write that seemed to fail may have gone through.
            if state.node_with_lease(lease_id).is_some() {
                return Ok(false);
            }
            if state.settings != self.basis && state.settings != to_shared_toml(options)? {
                return Err(SettingsChanged.into());
            }
            if self.is_first {
                publish(state, &self.settings)?;
                state.store = store.bucket.url.clone();
                state.partitioner = self.settings.core.partitioner.clone();
                if options.refresh && state.refresh_since.is_none() {
                    state.refresh_since = Some(SystemTime::now().into());
                }
            }
            state.add_member(
                lease_id,
                options.region.clone().filter(|region| !region.is_empty()),
            );
            if options.release {
                state.log_action(None, Action::Release(None));
            }
            Ok(true)
        })?;
        store
            .bucket
            .put("settings.toml", state.settings.clone(), DEFAULT_RETRY_FOR)?;
        Ok(state)
    }
}

/// Reads the cluster's state, and fails unless it is about the crawl that the store has.
fn read_matching_state(nats: &Nats, store: &RemoteStore) -> Result<ClusterState> {
    let url = &store.bucket.url;
    // The store is read first, since it gets its first checkpoint only after NATS has.
    let owner = store.owner()?;
    let store_has_crawl = owner.is_some() && !store.checkpoints(DEFAULT_RETRY_FOR)?.is_empty();
    let (state, _) = nats.read_state()?;
    match owner {
        Some(StoreOwner::Machine(_)) => {
            bail!("{url} holds one machine's crawl; give the cluster another --store")
        }
        Some(StoreOwner::Cluster) if store_has_crawl && state.checkpoints == 0 => bail!(
            "{url} holds a crawl that this NATS server does not know; give its --cluster, or another --store"
        ),
        // Another node may have begun the crawl since the store was read.
        None if state.checkpoints > 0 && store.owner()?.is_none() => bail!(
            "{url} is empty, but NATS knows a crawl that was stored there; restore it, or give another --store"
        ),
        _ => Ok(state),
    }
}

/// Fails if a node asks for something other than what the running crawl does.
fn check_agreement(wanted: &Options, crawl: &Options) -> Result<()> {
    const NEXT_STEP: &str = "start it without that flag, or change the crawl with crawlhost ctl or by stopping all its nodes";
    if let Some(difference) = wanted.difference_from(crawl)? {
        bail!("this node disagrees with the running crawl: {difference}; {NEXT_STEP}");
    }
    let wanted_hashes = wanted.blocklist.iter().map(|path| hash_of(path));
    let crawl_hashes = crawl.blocklist.iter().map(|path| hash_of(path));
    ensure!(
        wanted_hashes.eq(crawl_hashes),
        "this node's --blocklist differs from the running crawl's; {NEXT_STEP}"
    );
    for path in wanted
        .plugins
        .iter()
        .filter(|path| !crawl.plugins.contains(path))
    {
        let name = original_name_of(path);
        ensure!(
            crawl
                .plugins
                .iter()
                .any(|other| original_name_of(other) == name),
            "the running crawl has no plugin {name}; add it with crawlhost ctl load, or leave it out"
        );
        tracing::warn!(
            "{name} differs from the running crawl's version, which is used; crawlhost ctl load swaps it"
        );
    }
    Ok(())
}

/// The running crawl's settings, with those that are this node's own or about this run.
fn with_own_settings(crawl: &Options, own: Options) -> Result<Options> {
    let mut merged = own.per_node()?.merged_over(crawl)?;
    // Only this node has the values of headers.
    for (name, host) in &mut merged.hosts {
        host.header = own
            .hosts
            .get(name)
            .map(|host| host.header.clone())
            .unwrap_or_default();
    }
    Ok(Options {
        header: own.header,
        urls: own.urls,
        dir: own.dir,
        seeds: own.seeds,
        release: own.release,
        quiet: own.quiet,
        verbose: own.verbose,
        log_format: own.log_format,
        listen: own.listen,
        listen_name: own.listen_name,
        ..merged
    })
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Child, Command, Stdio};

    use super::*;

    struct NatsServer {
        process: Child,
        url: String,
    }

    impl NatsServer {
        fn start(folder: &std::path::Path) -> Self {
            let mut process = Command::new("nats-server")
                .args([
                    "--jetstream",
                    "--addr",
                    "127.0.0.1",
                    "--port",
                    "-1",
                    "--store_dir",
                ])
                .arg(folder)
                .stderr(Stdio::piped())
                .spawn()
                .expect("nats-server must be on PATH");
            let mut log = BufReader::new(process.stderr.take().unwrap())
                .lines()
                .map_while(Result::ok);
            let address =
                log.find_map(|line| Some(line.split_once("client connections on ")?.1.to_owned()));
            // The server would be killed by a write to a closed pipe.
            std::thread::spawn(move || log.count());
            Self {
                process,
                url: format!("nats://{}", address.unwrap()),
            }
        }
    }

    impl Drop for NatsServer {
        fn drop(&mut self) {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }

    #[test]
    #[ignore = "needs nats-server"]
    fn a_node_that_loses_the_race_to_begin_a_crawl_takes_the_winners_region_rules() {
        let folder = tempfile::tempdir().unwrap();
        let server = NatsServer::start(&folder.path().join("nats"));
        let store = format!("file://{}/store", folder.path().display());
        let agree = |node: &str, rules: &[&str]| {
            let given = Options {
                cluster: Some(server.url.clone()),
                store: Some(store.clone()),
                region_rule: rules.iter().map(|rule| (*rule).into()).collect(),
                ..Options::default()
            };
            let dir = CrawlDir::new(Some(&folder.path().join(node)));
            let dir = dir.with_store(Some(&store)).unwrap();
            let nats = Nats::open(&given, Some(&store), true).unwrap();
            SharedSettings::agree(nats, &dir, given, true).unwrap()
        };
        let region_of_german_host = |shared: &SharedSettings| {
            let partitioner = &shared.settings().core.partitioner;
            let partition = partitioner.host_id("example.de").partition();
            partitioner.region_of(partition).map(String::from)
        };

        let loser = agree("loser", &[]);
        let winner = agree("winner", &["de=eu"]);
        winner.add_member(1).unwrap();
        assert!(
            loser
                .add_member(2)
                .is_err_and(|error| error.is::<SettingsChanged>())
        );
        assert_eq!(region_of_german_host(&loser), None);

        let loser = agree("loser", &[]);
        loser.add_member(2).unwrap();
        assert_eq!(region_of_german_host(&loser).as_deref(), Some("eu"));
        let content = &loser.settings().content;
        assert!(content.partitioner == winner.settings().core.partitioner);
    }
}
