//! Reads what lets a crawl in: `--login-field`, `--cookies` and `.netrc`. No message quotes a value.

mod cookie_file;
mod netrc;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail, ensure};
use crawlhost_core::{GivenCookie, Login};
use crawlhost_model::input;
use crawlhost_model::link::{UrlParts, domain_of};
use crawlhost_util::format::count;
use foldhash::HashMap;
use http::HeaderValue;

use self::cookie_file::FileCookie;
use self::netrc::Netrc;
use crate::config::Options;

/// The secrets of one run.
#[derive(Default)]
pub struct Secrets {
    pub login: Option<Arc<Login>>,
    pub cookies: Arc<[GivenCookie]>,
    /// The `Authorization` for each host.
    pub basic_auth: HashMap<String, HeaderValue>,
}

impl Secrets {
    /// Fails if the crawl had a secret that was not given again. `each_seed` passes on the URL of
    /// every seed, and is called only if there is something to match.
    ///
    /// A browser's export and a `.netrc` hold the keys to many sites. Only those of the seeds are
    /// taken, so that no link can make the crawl act for the user elsewhere.
    pub fn read(
        options: &Options,
        each_seed: impl FnOnce(&mut dyn FnMut(&str)) -> Result<()>,
    ) -> Result<Self> {
        let login = login(options)?;
        let mut cookies = read_cookies(options)?;
        let netrc = Netrc::find()?;

        let mut has_seed: HashMap<String, bool> = (cookies.iter())
            .map(|cookie| (domain_of(&cookie.host).into(), false))
            .collect();
        let mut basic_auth = HashMap::default();
        if !cookies.is_empty() || !netrc.is_empty() {
            each_seed(&mut |url| {
                let host = UrlParts::of(url).host;
                if let Some(has_seed) = has_seed.get_mut(domain_of(host)) {
                    *has_seed = true;
                }
                if let Some(value) = netrc.authorization(host) {
                    basic_auth.insert(host.to_owned(), value.clone());
                }
            })?;
        }
        if let Some(host) =
            (options.netrc_hosts.iter()).find(|host| !basic_auth.contains_key(*host))
            && !netrc.is_switched_off
        {
            bail!(
                "this crawl signs in to {host} with a password from .netrc, which is not stored; \
                 put that machine in .netrc or $NETRC again, or set NETRC='' to go on without"
            );
        }
        if let Some(path) = options.cookies_path() {
            keep_usable(&mut cookies, &has_seed)
                .with_context(|| format!("--cookies {}", path.display()))?;
        }
        Ok(Self {
            login: login.map(Arc::new),
            cookies: cookies.iter().map(FileCookie::to_given).collect(),
            basic_auth,
        })
    }
}

fn read_cookies(options: &Options) -> Result<Vec<FileCookie>> {
    ensure!(
        options.cookies.is_some() || !options.had_cookies,
        "this crawl is signed in with cookies, which are not stored; give --cookies again, or --cookies '' to go on without"
    );
    let Some(path) = options.cookies_path() else {
        return Ok(Vec::new());
    };
    input::read_text(path)
        .and_then(|text| cookie_file::parse(&text))
        .with_context(|| format!("--cookies {}", path.display()))
}

/// Keeps the cookies that are for a seed's domain and have not expired. Fails if there is none.
fn keep_usable(cookies: &mut Vec<FileCookie>, has_seed: &HashMap<String, bool>) -> Result<()> {
    cookies.retain(|cookie| has_seed.get(domain_of(&cookie.host)) == Some(&true));
    if cookies.is_empty() {
        let domains = BTreeSet::from_iter(has_seed.keys().map(String::as_str));
        let examples = Vec::from_iter(domains.iter().copied().take(3)).join(", ");
        let more = if domains.len() > 3 { " and others" } else { "" };
        bail!(
            "none of its cookies is for a seed's site: they are for {examples}{more}; \
             open the site in the browser, and export them again"
        );
    }
    let (now, before) = (SystemTime::now(), cookies.len());
    cookies.retain(|cookie| cookie.expires.is_none_or(|at| at > now));
    ensure!(
        !cookies.is_empty(),
        "all its cookies for the seeds' sites have expired; sign in, and export them again"
    );
    if cookies.len() < before {
        let expired = count((before - cookies.len()) as u64, "expired cookie");
        tracing::warn!("--cookies: leaving out {expired}");
    }
    Ok(())
}

fn login(options: &Options) -> Result<Option<Login>> {
    let Some(url) = options.login_url()? else {
        ensure!(
            options.login_field.is_empty(),
            "--login-field needs the page that has the form; give --login URL"
        );
        return Ok(None);
    };
    ensure!(
        !options.login_field.is_empty(),
        "this crawl logs in at {url}, and what it fills in is never stored; \
         give --login-field NAME=VALUE for the name and the password, or --login '' to go on without"
    );
    ensure!(
        options.watches_session(),
        "the login plugin reads the form of --login; leave out --disable login"
    );
    let fields = options.login_field.iter().enumerate().map(|(index, text)| {
        login_field(text).with_context(|| format!("--login-field number {}", index + 1))
    });
    let fields = fields.collect::<Result<_>>()?;
    Ok(Some(Login { url, fields }))
}

/// Parses `NAME=VALUE` or `NAME=env:VARIABLE`.
fn login_field(text: &str) -> Result<(String, String)> {
    let (name, value) = (text.split_once('='))
        .filter(|(name, _)| !name.is_empty())
        .context("write it as NAME=VALUE, or as NAME=env:VARIABLE")?;
    let Some(variable) = value.strip_prefix("env:") else {
        return Ok((name.into(), value.into()));
    };
    let value = std::env::var(variable)
        .ok()
        .filter(|value| !value.is_empty());
    let value =
        value.ok_or_else(|| anyhow!("the variable {variable} is not set; export it first"))?;
    Ok((name.into(), value))
}
