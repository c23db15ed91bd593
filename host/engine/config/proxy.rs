//! The proxy that `--proxy` names, or else those in the environment, which are read as curl reads them.

use anyhow::{Context, Result, ensure};
use crawlhost_model::proxies::Proxies;
use url::Url;

use super::{NOT_STORED, Options, values};

impl Options {
    pub(super) fn proxies(&self) -> Result<Proxies> {
        self.proxies_given(|name| std::env::var(name).ok())
    }

    fn proxies_given(&self, environment: impl Fn(&str) -> Option<String>) -> Result<Proxies> {
        match self.proxy.as_deref() {
            Some("") => return Ok(Proxies::default()),
            Some(text) => {
                let url = parse("--proxy", text)?;
                ensure!(
                    url.password() != Some(NOT_STORED),
                    "this crawl's proxy has a password, which is not stored; give --proxy again"
                );
                return Ok(Proxies::new(Some(url.clone()), Some(url), ""));
            }
            None => {}
        }
        let first_set = |names: &[&'static str]| {
            names.iter().find_map(|name| {
                Some((*name, environment(name).filter(|value| !value.is_empty())?))
            })
        };
        let proxy = |names| {
            first_set(names)
                .map(|(name, text)| parse(name, &text))
                .transpose()
        };
        // A web server sets HTTP_PROXY for a CGI script from a request's header, so that spelling is not believed.
        let http = proxy(&["http_proxy", "all_proxy", "ALL_PROXY"])?;
        let https = proxy(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"])?;
        let mut exempt = first_set(&["no_proxy", "NO_PROXY"])
            .map(|(_, list)| list)
            .unwrap_or_default();
        if (self.demo || self.demo_port.is_some()) && exempt.trim() != "*" {
            exempt.push_str(",127.0.0.1");
        }
        Ok(Proxies::new(http, https, &exempt))
    }

    /// What a crawl should say at its start about the proxies in the environment.
    pub fn proxy_notice(&self) -> Option<String> {
        let proxies = self.proxies().ok().filter(|_| self.proxy.is_none())?;
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if proxies.http.is_none() && is_set("HTTP_PROXY") && !is_set("http_proxy") {
            return Some(
                "As in curl, HTTP_PROXY is not read, so plain HTTP goes direct; set http_proxy."
                    .into(),
            );
        }
        let proxy = proxies.https.or(proxies.http)?;
        Some(format!(
            "Using the environment's proxy, {}. For none, give --proxy ''.",
            proxy.host_str()?
        ))
    }
}

/// The text is not quoted back, as it may hold a password.
fn parse(source: &str, text: &str) -> Result<Url> {
    // The proxy looks names up, as it does for HTTP.
    let url = values::proxy_url(&text.replacen("socks5://", "socks5h://", 1));
    let url =
        url.filter(|url| matches!(url.scheme(), "http" | "https" | "socks5h") && url.has_host());
    url.with_context(|| {
        format!(
            "{source} is not an http, https or socks5 URL; write it like http://proxy.example:3128"
        )
    })
}

#[cfg(test)]
mod tests {
    use crawlhost_model::link::UrlParts;

    use super::*;

    fn proxies(flag: Option<&str>, variables: &[(&str, &str)]) -> Result<Proxies> {
        let environment = |name: &str| {
            variables
                .iter()
                .find(|(it, _)| *it == name)
                .map(|(_, value)| value.to_string())
        };
        Options {
            proxy: flag.map(Into::into),
            ..Options::default()
        }
        .proxies_given(environment)
    }

    #[test]
    fn the_flag_comes_first_then_each_scheme_has_its_variables() {
        let all = [
            ("HTTP_PROXY", "a:1"),
            ("HTTPS_PROXY", "b:2"),
            ("all_proxy", "socks5://c"),
            ("NO_PROXY", "x.test"),
        ];
        let found = proxies(None, &all).unwrap();
        assert_eq!(
            [&found.http, &found.https].map(|url| url.as_ref().unwrap().as_str()),
            ["socks5h://c", "http://b:2/"]
        );
        assert!(!found.apply_to(&UrlParts::of("https://x.test/")));
        assert!(
            proxies(Some("d:4"), &all)
                .unwrap()
                .apply_to(&UrlParts::of("https://x.test/"))
        );
        assert!(proxies(Some(""), &all).unwrap().is_empty());
        let error = proxies(None, &[("https_proxy", "ftp://me:secret@e")])
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.starts_with("https_proxy is not") && !error.contains("secret"),
            "{error}"
        );
    }
}
