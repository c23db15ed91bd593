//! The headers that the user gives. Their values may be secrets, so they are never stored or quoted
//! back.

use anyhow::{Context, Result, ensure};
use crawlhost_core::Credentials;
use crawlhost_model::web::headers::{cookie_pairs, may_be_credential};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::hosts::HostOptions;
use super::options::Options;

/// Parses the headers for the seeds' hosts. Fails if the crawl had some, and they were not given
/// again.
pub fn for_seeds(options: &Options) -> Result<HeaderMap> {
    ensure!(
        options.header_names.is_empty() || !options.header.is_empty(),
        "this crawl sends the header {}, whose value is not stored; give --header again, or --header '' to go on without",
        options.header_names.join(" and ")
    );
    parse_lines(&options.header)
}

/// Parses one host's own headers. Fails if it had some, and they were not given again.
pub fn for_host(host: &str, options: &HostOptions) -> Result<HeaderMap> {
    ensure!(
        options.header_names.is_empty() || !options.header.is_empty(),
        "this crawl sends the header {} to {host}, and its value is not stored; \
         give --config again, with header = '' for that host to go on without",
        options.header_names.join(" and ")
    );
    parse_lines(&options.header).with_context(|| format!("the settings for {host}"))
}

fn parse_lines(lines: &[String]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (index, line) in lines.iter().filter(|line| !line.is_empty()).enumerate() {
        let (name, mut value) = parse_line(line).with_context(|| {
            format!(
                "--header number {} is not a header; write it like 'Name: value'",
                index + 1
            )
        })?;
        value.set_sensitive(true);
        headers.append(name, value);
    }
    Ok(headers)
}

fn parse_line(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}

/// Empties `lines`, and leaves their names in `names`. Does nothing if there are no lines.
pub fn forget_values(lines: &mut Vec<String>, names: &mut Vec<String>) {
    if lines.is_empty() {
        return;
    }
    *names = lines
        .drain(..)
        .filter_map(|line| line.split_once(':').map(|(name, _)| name.trim().into()))
        .collect();
}

/// Works out which hosts get the user's credentials. Remembered names count too, so the answer is
/// the same for a command that is not given the values, such as `why`.
pub fn credentials(options: &Options) -> Credentials {
    let signed_in_hosts = options
        .hosts
        .iter()
        .filter(|(_, host)| has_credential(&host.header, &host.header_names))
        .map(|(name, _)| name.clone())
        .chain(options.netrc_hosts.iter().cloned());
    let has_login = matches!(options.login_url(), Ok(Some(_)));
    let host_lines = options.hosts.values().flat_map(|host| &host.header);
    let cookie_names = options
        .header
        .iter()
        .chain(host_lines)
        .filter_map(|line| line.split_once(':'))
        .filter(|(name, _)| name.trim().eq_ignore_ascii_case("cookie"))
        .flat_map(|(_, value)| cookie_pairs(value.as_bytes()))
        .map(|(name, _)| String::from_utf8_lossy(name).into_owned());
    Credentials {
        for_seeds: has_credential(&options.header, &options.header_names)
            || has_login
            || options.uses_cookies(),
        hosts: signed_in_hosts.collect(),
        cookie_names: cookie_names.collect(),
        watches_session: options.watches_session(),
        ..Credentials::default()
    }
}

fn has_credential(lines: &[String], remembered_names: &[String]) -> bool {
    let headers = if lines.is_empty() {
        remembered_names
    } else {
        lines
    };
    headers
        .iter()
        .any(|header| may_be_credential(header.split(':').next().unwrap_or_default()))
}
