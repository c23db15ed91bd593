//! The settings that a node joins with.
//!
//! If other nodes are running, those are the crawl's own. Otherwise they are merged as for a
//! resume.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use crawlhost_engine::config::{Options, ResolvedConfig};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_model::journal::Action;
use crawlhost_store::{Bucket, DEFAULT_RETRY_FOR, StoreOwner};
use xxhash_rust::xxh3::xxh3_64;

use crate::lease;
use crate::member::{MailLog, Member};
use crate::membership::ClusterState;
use crate::roster::Roster;
use crate::shared_files::{self, hash_of, original_name_of};

/// The error of a join that lost a race with another node's. The caller calls `agree` again, and
/// retries.
#[derive(Debug, thiserror::Error)]
#[error("the crawl's settings changed while this node was joining; start it again")]
pub struct SettingsChanged;

pub struct SharedSettings {
    roster: Roster,
    /// The node's settings. Their paths point to the folder's copies of shared files.
    settings: ResolvedConfig,
    /// The ID of the cluster's settings as they were read.
    basis: Option<u64>,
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

/// Settings are named after their hash, so nodes that upload the same ones agree.
fn id_of(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

fn object_name(id: u64) -> String {
    format!("settings/{id:016x}.toml")
}

/// Stores settings for the roster to name, and returns their ID. They are not in the roster itself,
/// since they can be larger than NATS allows a value to be.
pub fn upload_text(bucket: &Bucket, text: &str) -> Result<u64> {
    let id = id_of(text);
    bucket.put(&object_name(id), text.to_owned(), DEFAULT_RETRY_FOR)?;
    Ok(id)
}

/// Like [`upload_text`], for the part of a node's settings that all nodes share.
pub fn upload(bucket: &Bucket, settings: &ResolvedConfig) -> Result<u64> {
    upload_text(bucket, &to_shared_toml(settings.options())?)
}

/// Returns the crawl's settings in TOML. They are empty until the first node has joined.
pub fn download(bucket: &Bucket, state: &ClusterState) -> Result<String> {
    let Some(id) = state.settings else {
        return Ok(String::new());
    };
    let name = object_name(id);
    let bytes = bucket.get(&name, DEFAULT_RETRY_FOR)?;
    let bytes = bytes.with_context(|| format!("{} is missing", bucket.url_of(&name)))?;
    Ok(String::from_utf8(bytes.into())?)
}

/// Copies the crawl's settings to where `export` and `get` look for them.
pub fn copy_for_readers(bucket: &Bucket, state: &ClusterState) -> Result<()> {
    bucket.put("settings.toml", download(bucket, state)?, DEFAULT_RETRY_FOR)
}

impl SharedSettings {
    /// Works out the node's settings from those that it was given and the crawl's.
    ///
    /// `may_change` is false for a node that is only starting afresh after an eviction.
    pub fn agree(
        roster: &Roster,
        dir: &CrawlDir,
        mut given: Options,
        may_change: bool,
    ) -> Result<Self> {
        let state = roster.current()?;
        let text = download(&roster.store.bucket, &state)?;
        let mut crawl: Options =
            toml::from_str(&text).context("the crawl has newer settings; upgrade crawlhost")?;
        for path in shared_files::paths_in(&mut crawl) {
            *path = shared_files::download(path, dir)?;
        }
        shared_files::copy_into(dir, &mut given)?;

        // As on one machine, `--recrawl` is not remembered by a crawl that has stopped.
        let mut remembered = crawl.clone();
        remembered.recrawl = false;
        let mut resumed = given.merged_for_resume(&remembered)?;
        let would_change = text != to_shared_toml(&resumed)? || given.refresh;
        let staying = state.members.values().filter(|member| !member.is_leaving);
        let has_members = staying.clone().next().is_some();
        // Finding out whether the members are alive takes a moment, so it is done only if it
        // matters.
        let is_first = may_change
            && (!has_members || (would_change && !lease::any_is_alive(&roster.nats, staying)?));

        let partitioner = ResolvedConfig::new(resumed.clone())?.core.partitioner;
        ensure!(
            !state.has_begun() || partitioner == state.partitioner,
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
            roster: roster.clone(),
            settings: ResolvedConfig::new(resumed)?,
            basis: state.settings,
            is_first,
        })
    }

    pub fn settings(&self) -> &ResolvedConfig {
        &self.settings
    }

    /// If this node's settings are to become the crawl's, puts them and their files in the store.
    pub fn upload(&self) -> Result<()> {
        if !self.is_first {
            return Ok(());
        }
        let store = &self.roster.store;
        store.set_owner(&StoreOwner::Cluster)?;
        for path in shared_files::paths_in(&mut self.settings.options().clone()) {
            let name = shared_files::name_of(path);
            store
                .bucket
                .put_file(&name, path, None, DEFAULT_RETRY_FOR)?;
        }
        upload(&store.bucket, &self.settings)?;
        Ok(())
    }

    /// Adds the node to the cluster, with the logs of its seeds. Call [`Self::upload`] first.
    ///
    /// Fails with [`SettingsChanged`] if another node has changed the settings since they were
    /// read.
    pub fn add_member(&self, newcomer: &Member, seeds: &[MailLog]) -> Result<Arc<ClusterState>> {
        let bucket = &self.roster.store.bucket;
        let options = self.settings.options();
        let own_id = Some(id_of(&to_shared_toml(options)?));
        let state = self.roster.commit(|state| {
            // An earlier write that seemed to fail may have gone through.
            if state.node_with_lease(newcomer.lease_id).is_some() {
                return Ok(false);
            }
            if state.settings != self.basis && state.settings != own_id {
                return Err(SettingsChanged.into());
            }
            if self.is_first {
                state.settings = own_id;
                state.max_pages = self.settings.core.max_pages;
                state.store = bucket.url.clone();
                state.partitioner = self.settings.core.partitioner.clone();
                if options.refresh && state.refresh_since.is_none() {
                    state.refresh_since = Some(SystemTime::now().into());
                }
            }
            state.add_member(newcomer.clone());
            state.add_mail_logs(seeds);
            if options.release {
                state.log_action(None, Action::Release(None));
            }
            Ok(true)
        })?;
        copy_for_readers(bucket, &state)?;
        Ok(state)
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
        max_time: own.max_time,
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
    use crate::nats::Nats;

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
            let dir = dir.with_store(Some(&store), None).unwrap();
            let nats = Nats::open(&given, Some(&store), true).unwrap();
            let roster = Roster::open(nats, dir.store.clone().unwrap()).unwrap();
            let shared = SharedSettings::agree(&roster, &dir, given, true).unwrap();
            shared.upload().unwrap();
            shared
        };
        let region_of_german_host = |shared: &SharedSettings| {
            let partitioner = &shared.settings().core.partitioner;
            let partition = partitioner.host_id("example.de").partition();
            partitioner.region_of(partition).map(String::from)
        };

        let member = |lease_id| Member {
            lease_id,
            ..Member::default()
        };

        let loser = agree("loser", &[]);
        let winner = agree("winner", &["de=eu"]);
        winner.add_member(&member(1), &[]).unwrap();
        assert!(
            loser
                .add_member(&member(2), &[])
                .is_err_and(|error| error.is::<SettingsChanged>())
        );
        assert_eq!(region_of_german_host(&loser), None);

        let loser = agree("loser", &[]);
        loser.add_member(&member(2), &[]).unwrap();
        assert_eq!(region_of_german_host(&loser).as_deref(), Some("eu"));
        let content = &loser.settings().content;
        assert!(content.partitioner == winner.settings().core.partitioner);
    }
}
