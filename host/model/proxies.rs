//! Which requests go through a proxy, and through which.

use std::sync::Arc;

use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use crate::link::UrlParts;

/// The proxy for each scheme, and the hosts that are reached without one.
#[derive(Clone, Default)]
pub struct Proxies {
    pub http: Option<Url>,
    pub https: Option<Url>,
    /// Matches every host except those in `no_proxy`. `None` if that list is empty.
    proxied_hosts: Option<Arc<Matcher>>,
}

impl Proxies {
    /// Makes a proxy configuration. `no_proxy` is a list as curl reads it: domains, addresses and
    /// networks separated by commas, or `*` for all.
    pub fn new(http: Option<Url>, https: Option<Url>, no_proxy: &str) -> Self {
        if no_proxy.trim() == "*" {
            return Self::default();
        }
        let mut proxied_hosts = None;
        if !no_proxy.is_empty() {
            // The matcher needs a proxy to return. Only whether it returns one is used.
            let matcher = Matcher::builder()
                .all("http://proxy.invalid")
                .no(no_proxy.replace(' ', ","))
                .build();
            proxied_hosts = Some(Arc::new(matcher));
        }
        Self {
            http,
            https,
            proxied_hosts,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.http.is_none() && self.https.is_none()
    }

    /// Whether a request for this URL goes through a proxy.
    pub fn apply_to(&self, url: &UrlParts) -> bool {
        let proxy = if url.https { &self.https } else { &self.http };
        let is_exempt = |matcher: &Arc<Matcher>| {
            url.origin
                .parse()
                .is_ok_and(|uri| matcher.intercept(&uri).is_none())
        };
        proxy.is_some() && !self.proxied_hosts.as_ref().is_some_and(is_exempt)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_names_domains_addresses_and_networks() {
        let proxy = Url::parse("http://proxy.test:3128").ok();
        let proxies = Proxies::new(proxy.clone(), None, "a.test, .b.test 10.0.0.0/8,::1");
        let is_proxied = |url| proxies.apply_to(&UrlParts::of(url));
        for url in [
            "http://a.test/",
            "http://www.a.test:81/",
            "http://b.test/",
            "http://10.1.2.3/",
            "http://[::1]/",
        ] {
            assert!(!is_proxied(url), "{url}");
        }
        assert!(is_proxied("http://nota.test/") && is_proxied("http://11.0.0.1/"));
        assert!(!is_proxied("https://nota.test/"));
        assert!(Proxies::new(proxy.clone(), proxy, "*").is_empty());
    }
}
