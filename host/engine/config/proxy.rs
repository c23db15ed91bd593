//! The proxy that `--proxy` names, or else those in the environment, which are read as curl reads
//! them.

use anyhow::{Context, Result, ensure};
use crawlhost_model::proxies::Proxies;
use url::Url;

use super::options::Options;
use super::values::NOT_STORED;

/// A web server sets `HTTP_PROXY` for a CGI script from a request's header, so that spelling is not
/// trusted.
const HTTP_VARIABLES: &[&str] = &["http_proxy", "all_proxy", "ALL_PROXY"];
const HTTPS_VARIABLES: &[&str] = &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const EXEMPTION_VARIABLES: &[&str] = &["no_proxy", "NO_PROXY"];

pub fn proxies(options: &Options) -> Result<Proxies> {
    proxies_with(options, |name| std::env::var(name).ok())
}

fn proxies_with(
    options: &Options,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Proxies> {
    if let Some(flag) = &options.proxy {
        return from_flag(flag);
    }
    // Returns the name and the value of the first variable that is not empty.
    let first_set = |names: &[&'static str]| {
        names.iter().find_map(|name| {
            let value = environment(name).filter(|value| !value.is_empty())?;
            Some((*name, value))
        })
    };
    let proxy_in = |names| match first_set(names) {
        Some((name, value)) => parse(name, &value).map(Some),
        None => Ok(None),
    };
    let http = proxy_in(HTTP_VARIABLES)?;
    let https = proxy_in(HTTPS_VARIABLES)?;
    let (_, mut exempt) = first_set(EXEMPTION_VARIABLES).unwrap_or_default();
    let is_demo = options.demo || options.demo_port.is_some();
    if is_demo && exempt.trim() != "*" {
        exempt.push_str(",127.0.0.1");
    }
    Ok(Proxies::new(http, https, &exempt))
}

fn from_flag(flag: &str) -> Result<Proxies> {
    if flag.is_empty() {
        return Ok(Proxies::default());
    }
    let url = parse("--proxy", flag)?;
    ensure!(
        url.password() != Some(NOT_STORED),
        "this crawl's proxy has a password, which is not stored; give --proxy again"
    );
    Ok(Proxies::new(Some(url.clone()), Some(url), ""))
}

/// Returns what a crawl should say at its start about the proxies in the environment.
pub fn notice(options: &Options) -> Option<String> {
    if options.proxy.is_some() {
        return None;
    }
    let proxies = proxies(options).ok()?;
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if proxies.http.is_none() && is_set("HTTP_PROXY") && !is_set("http_proxy") {
        return Some(
            "As in curl, HTTP_PROXY is not read, so plain HTTP goes direct; set http_proxy.".into(),
        );
    }
    let proxy = proxies.https.or(proxies.http)?;
    Some(format!(
        "Using the environment's proxy, {}. For none, give --proxy ''.",
        proxy.host_str()?
    ))
}

/// Parses a proxy's URL from the flag or variable `source`. An error does not quote it, as it may
/// hold a password.
fn parse(source: &str, text: &str) -> Result<Url> {
    // With socks5h the proxy looks names up, as it does for HTTP.
    let text = text.replacen("socks5://", "socks5h://", 1);
    parse_with_default_scheme(&text)
        .filter(|url| matches!(url.scheme(), "http" | "https" | "socks5h") && url.has_host())
        .with_context(|| {
            format!(
                "{source} is not an http, https or socks5 URL; write it like http://proxy.example:3128"
            )
        })
}

/// Parses a URL, taking `http` for a missing scheme.
pub fn parse_with_default_scheme(text: &str) -> Option<Url> {
    if text.contains("://") {
        Url::parse(text).ok()
    } else {
        Url::parse(&format!("http://{text}")).ok()
    }
}

#[cfg(test)]
mod tests {
    use crawlhost_model::link::UrlParts;

    use super::*;

    fn resolve(flag: Option<&str>, variables: &[(&str, &str)]) -> Result<Proxies> {
        let options = Options {
            proxy: flag.map(Into::into),
            ..Options::default()
        };
        proxies_with(&options, |wanted| {
            let (_, value) = variables.iter().find(|(name, _)| *name == wanted)?;
            Some(value.to_string())
        })
    }

    #[test]
    fn the_flag_comes_first_then_each_scheme_has_its_variables() {
        let variables = [
            ("HTTP_PROXY", "a:1"),
            ("HTTPS_PROXY", "b:2"),
            ("all_proxy", "socks5://c"),
            ("NO_PROXY", "x.test"),
        ];
        let exempt = UrlParts::of("https://x.test/");
        let found = resolve(None, &variables).unwrap();
        assert_eq!(found.http.as_ref().unwrap().as_str(), "socks5h://c");
        assert_eq!(found.https.as_ref().unwrap().as_str(), "http://b:2/");
        assert!(!found.apply_to(&exempt));
        assert!(resolve(Some("d:4"), &variables).unwrap().apply_to(&exempt));
        assert!(resolve(Some(""), &variables).unwrap().is_empty());
    }

    #[test]
    fn a_bad_proxy_is_named_but_not_quoted() {
        let result = resolve(None, &[("https_proxy", "ftp://me:secret@e")]);
        let error = result.err().unwrap().to_string();
        assert!(error.starts_with("https_proxy is not"), "{error}");
        assert!(!error.contains("secret"), "{error}");
    }
}
