//! What the operator sets.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use crawlhost_engine::config::Options;

pub struct ServerConfig {
    pub dir: PathBuf,
    /// `None` to use the key in the folder, or to make one.
    pub api_key: Option<String>,
    /// `None` to sign webhooks with the API key.
    pub webhook_secret: Option<String>,
    /// How many jobs run at once.
    pub running_jobs: usize,
    /// How long a job is kept after its end.
    pub keep: Duration,
    /// With this many bytes in the folders of jobs, no new one is taken.
    pub max_stored: u64,
    /// The flags of a crawl, which are the defaults for every call.
    pub defaults: Options,
}

impl ServerConfig {
    /// Refuses the flags of a crawl that a server cannot honour.
    pub(crate) fn check(&self) -> Result<()> {
        const SEEDS: &str = "the callers give the URLs";
        const SECRETS: &str = "it would go to any site that a caller names. \
            For one site, give a header under [hosts] in --config";
        const ONE_RUN: &str = "a job is one crawl in a folder of this machine";
        const RECORDS: &str = "the API has no format for records";
        let given = &self.defaults;
        for (flag, is_given, reason) in [
            ("a URL", !given.urls.is_empty(), SEEDS),
            ("--seeds", !given.seeds.is_empty(), SEEDS),
            ("--demo", given.demo, SEEDS),
            ("--header", !given.header.is_empty(), SECRETS),
            ("--cookies", given.cookies.is_some(), SECRETS),
            ("--login", given.login.is_some(), SECRETS),
            ("--login-field", !given.login_field.is_empty(), SECRETS),
            ("--refresh", given.refresh, ONE_RUN),
            ("--refresh-unrendered", given.refresh_unrendered, ONE_RUN),
            ("--recrawl", given.recrawl, ONE_RUN),
            ("--release", given.release, ONE_RUN),
            ("--store", given.store.is_some(), ONE_RUN),
            ("--cluster", given.cluster.is_some(), ONE_RUN),
            ("--extract", given.extract.is_some(), RECORDS),
        ] {
            if is_given {
                bail!("serve does not take {flag}, since {reason}");
            }
        }
        Ok(())
    }
}
