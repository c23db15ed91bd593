//! The settings that a crawl keeps in its folder, to resume with.

use anyhow::Result;
use crawlhost_util::disk;

use super::headers::forget_values;
use super::options::Options;
use super::proxy::parse_with_default_scheme;
use super::values::NOT_STORED;
use crate::crawl_dir::CrawlDir;

impl Options {
    /// Reads the settings that a folder remembers. A folder without any gives an empty layer.
    pub fn load(dir: &CrawlDir) -> Result<Self> {
        if dir.settings().exists() {
            Self::from_toml(&dir.settings())
        } else {
            Ok(Self::default())
        }
    }

    /// Makes a folder remember these settings.
    pub fn save(&self, dir: &CrawlDir) -> Result<()> {
        disk::replace(&dir.settings(), self.to_remember()?.as_bytes())
    }

    /// Returns the TOML to resume with: no secrets, and nothing that is about one run. Seeds are in
    /// the journal.
    pub(super) fn to_remember(&self) -> Result<String> {
        let mut kept = Self {
            urls: Vec::new(),
            dir: None,
            seeds: Vec::new(),
            demo: false,
            extract: None,
            release: false,
            refresh: false,
            refresh_unrendered: false,
            // Without a browser, the next refresh would put the shells back.
            render: match self.refresh_unrendered {
                true => Some(self.render_mode()),
                false => self.render,
            },
            recrawl: false,
            max_time: None,
            quiet: false,
            verbose: false,
            log_format: None,
            listen: None,
            listen_name: Vec::new(),
            ..self.clone()
        };
        kept.remove_secrets();
        Ok(toml::to_string(&kept.given()?)?)
    }

    fn remove_secrets(&mut self) {
        self.had_cookies = self.uses_cookies();
        self.cookies = None;
        self.login_field.clear();
        forget_values(&mut self.header, &mut self.header_names);
        for host in self.hosts.values_mut() {
            forget_values(&mut host.header, &mut host.header_names);
        }
        if let Some(mut proxy) = self.proxy.as_deref().and_then(parse_with_default_scheme)
            && proxy.password().is_some()
        {
            self.proxy = match proxy.set_password(Some(NOT_STORED)) {
                Ok(()) => Some(proxy.into()),
                Err(()) => None,
            };
        }
        if let Some(urls) = &mut self.cluster {
            let servers: Vec<_> = urls.split(',').map(without_login).collect();
            *urls = servers.join(",");
        }
    }
}

/// Replaces the user and password, or the token, in a NATS server's URL.
fn without_login(url: &str) -> String {
    let Some((login, server)) = url.rsplit_once('@') else {
        return url.into();
    };
    let scheme = login.split_once("://").map_or("nats", |(scheme, _)| scheme);
    format!("{scheme}://{NOT_STORED}@{server}")
}
