//! Splits a URL that the `url` crate has already normalised, without parsing it again.

use std::net::IpAddr;

use super::route;

/// The components of a URL, borrowed from its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UrlParts<'a> {
    pub https: bool,
    /// The host, without a final dot. An IPv6 address keeps its brackets.
    pub host: &'a str,
    /// The port, or `None` for the scheme's default.
    pub port: Option<u16>,
    /// The scheme, host and port as written.
    pub origin: &'a str,
    /// The path and query.
    pub target: &'a str,
    pub path: &'a str,
    pub query: Option<&'a str>,
    /// The hash route, with its `#`.
    pub route: Option<&'a str>,
}

impl<'a> UrlParts<'a> {
    /// Splits a URL that [`fetchable`](super::fetchable()) returned. Other text gives nonsense, but
    /// no panic.
    pub fn of(url: &'a str) -> Self {
        let (url, fragment) = route::split(url);
        let https = url.starts_with("https");
        let scheme = if https { "https://" } else { "http://" };
        let rest = url.get(scheme.len()..).unwrap_or_default();
        let path_start = memchr::memchr(b'/', rest.as_bytes()).unwrap_or(rest.len());
        let (authority, target) = rest.split_at(path_start);
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port.parse().ok()),
            _ => (authority, None),
        };
        let (path, query) = match target.split_once('?') {
            Some((path, query)) => (path, Some(query)),
            None => (target, None),
        };
        let origin = &url[..url.len() - target.len()];
        Self {
            https,
            host: host.strip_suffix('.').unwrap_or(host),
            port,
            origin,
            target,
            path,
            query,
            route: route::of(fragment),
        }
    }

    pub fn port_or_default(&self) -> u16 {
        self.port.unwrap_or(if self.https { 443 } else { 80 })
    }

    /// Returns the host and port as written.
    pub fn authority(&self) -> &'a str {
        self.origin.rsplit('/').next().unwrap_or_default()
    }

    /// Returns the host's IP address, if the host is written as one.
    pub fn address(&self) -> Option<IpAddr> {
        literal_address(self.host)
    }

    /// Returns the path up to and including its last slash.
    pub fn folder(&self) -> &'a str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }

    /// Returns the path as a folder: `/docs/` for `/docs`, and also for `/docs/index.html`. The
    /// digits in `/v1.2` are no extension.
    pub fn as_folder(&self) -> String {
        let is_file = self
            .extension()
            .is_some_and(|extension| extension.starts_with(|c: char| c.is_ascii_alphabetic()));
        if is_file || self.path.ends_with('/') {
            self.folder().into()
        } else {
            format!("{}/", self.path)
        }
    }

    /// Returns what follows the last dot in the path's last segment.
    pub fn extension(&self) -> Option<&'a str> {
        self.path[self.folder().len()..]
            .rsplit_once('.')
            .map(|(_, extension)| extension)
    }
}

/// Parses a host that is an IP address, with or without brackets.
pub(super) fn literal_address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[')
        .trim_end_matches(']')
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_agree_with_the_url_crate() {
        for text in [
            "http://a.test/",
            "https://a.test:8/x/y.pdf?q=/?",
            "http://[::1]/?",
            "http://[::1]:81/a.b/c",
        ] {
            let url = url::Url::parse(text).unwrap();
            let parts = UrlParts::of(text);
            assert_eq!(Some(parts.host), url.host_str());
            assert_eq!(parts.port, url.port());
            assert_eq!(parts.path, url.path());
            assert_eq!(parts.query, url.query());
            assert_eq!(parts.origin, url.origin().ascii_serialization());
        }
        assert_eq!(
            UrlParts::of("http://a.test./x/y.PDF?z.gif").extension(),
            Some("PDF")
        );
        assert_eq!(UrlParts::of("http://a.test./a.b/c").extension(), None);
        assert_eq!(UrlParts::of("http://a.test./").host, "a.test");
    }
}
