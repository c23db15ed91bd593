//! Splitting a URL that the `url` crate has already put in order, without parsing it again.

use std::net::IpAddr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UrlParts<'a> {
    pub https: bool,
    /// Without a final dot. An IPv6 address keeps its brackets.
    pub host: &'a str,
    /// `None` for the scheme's own.
    pub port: Option<u16>,
    /// Scheme, host and port as written.
    pub origin: &'a str,
    /// Path and query.
    pub target: &'a str,
    pub path: &'a str,
    pub query: Option<&'a str>,
}

impl<'a> UrlParts<'a> {
    /// Meant for what [`super::fetchable`] returns. Other text gives nonsense, but no panic.
    pub fn of(url: &'a str) -> Self {
        let https = url.starts_with("https");
        let rest = url.get(if https { 8 } else { 7 }..).unwrap_or_default();
        let (authority, target) =
            rest.split_at(memchr::memchr(b'/', rest.as_bytes()).unwrap_or(rest.len()));
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, port.parse().ok()),
            _ => (authority, None),
        };
        let (path, query) = target
            .split_once('?')
            .map_or((target, None), |(path, query)| (path, Some(query)));
        let origin = &url[..url.len() - target.len()];
        Self {
            https,
            host: host.strip_suffix('.').unwrap_or(host),
            port,
            origin,
            target,
            path,
            query,
        }
    }

    pub fn port_or_default(&self) -> u16 {
        self.port.unwrap_or(if self.https { 443 } else { 80 })
    }

    /// Host and port as written.
    pub fn authority(&self) -> &'a str {
        self.origin.rsplit('/').next().unwrap_or_default()
    }

    pub fn address(&self) -> Option<IpAddr> {
        literal_address(self.host)
    }

    /// The path up to and including its last slash.
    pub fn folder(&self) -> &'a str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }

    pub fn extension(&self) -> Option<&'a str> {
        self.path[self.folder().len()..]
            .rsplit_once('.')
            .map(|(_, extension)| extension)
    }
}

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
            let (url, parts) = (url::Url::parse(text).unwrap(), UrlParts::of(text));
            assert_eq!(
                (Some(parts.host), parts.port, parts.path, parts.query),
                (url.host_str(), url.port(), url.path(), url.query())
            );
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
