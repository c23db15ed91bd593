//! A jar of cookies, within the bounds that RFC 6265 asks a client to support.

use cookie_store::{CookieDomain, CookieStore};
use crawlhost_model::link::{domain_of, is_within};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use url::Url;

const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;
/// Servers refuse a longer header line, so a host could otherwise lock us out for good.
const MAX_HEADER_BYTES: usize = 8000;

pub type Cookie = cookie_store::Cookie<'static>;

#[derive(Default)]
pub struct CookieJar(Option<Box<CookieStore>>);

/// Parses the cookies of a response from `url`. As in a browser, one is ignored if it is malformed,
/// for another domain, or for a public suffix such as `co.uk`.
pub fn parse(url: &Url, set_cookies: &[String]) -> Vec<Cookie> {
    let own_domain = domain_of(url.host_str().unwrap_or_default().trim_end_matches('.'));
    let is_own = |cookie: &Cookie| match &cookie.domain {
        CookieDomain::Suffix(domain) => is_within(domain, own_domain),
        _ => true,
    };
    let lines = set_cookies
        .iter()
        .filter(|line| line.len() <= MAX_COOKIE_BYTES)
        .take(MAX_COOKIES);
    lines
        .filter_map(|line| Cookie::parse(line.clone(), url).ok())
        .filter(is_own)
        .collect()
}

/// Whether other hosts of the cookie's domain may get it too.
pub fn is_for_domain(cookie: &Cookie) -> bool {
    matches!(cookie.domain, CookieDomain::Suffix(_))
}

/// The `Cookie` header for these cookies. Of two with one name and path, the earlier counts.
pub fn header(mut cookies: Vec<Cookie>) -> Option<String> {
    cookies.sort_by(|a, b| (b.path.len(), a.name()).cmp(&(a.path.len(), b.name())));
    cookies.dedup_by(|a, b| (a.name(), a.path.len()) == (b.name(), b.path.len()));
    let mut header = String::new();
    for (name, value) in cookies.iter().map(|cookie| cookie.name_value()) {
        if header.len() + name.len() + value.len() < MAX_HEADER_BYTES {
            if !header.is_empty() {
                header.push_str("; ");
            }
            header.extend([name, "=", value]);
        }
    }
    (!header.is_empty()).then_some(header)
}

impl CookieJar {
    /// The cookies that go with a request for the URL.
    pub fn matching(&self, url: &str) -> Vec<Cookie> {
        let Some(jar) = &self.0 else {
            return Vec::new();
        };
        Url::parse(url)
            .map(|url| jar.matches(&url).into_iter().cloned().collect())
            .unwrap_or_default()
    }

    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.0
            .as_ref()?
            .iter_unexpired()
            .find(|cookie| cookie.name() == name)
            .map(|cookie| cookie.value())
    }

    /// Adds one of the user's cookies, however many there are.
    pub fn insert_given(&mut self, cookie: Cookie, url: &Url) {
        let _ = self.0.get_or_insert_default().insert(cookie, url);
    }

    /// Adds a cookie. One that has expired removes the cookie of its name instead.
    pub fn insert(&mut self, cookie: Cookie, url: &Url) {
        let jar = self.0.get_or_insert_default();
        // The user may have given more than a site can set.
        let limit = jar.iter_any().count().max(MAX_COOKIES);
        let name = cookie.name().to_owned();
        let _ = jar.insert(cookie, url);
        if jar.iter_any().count() > limit {
            // Always keep the new cookie, which is the likeliest to be needed next.
            let mut kept: Vec<_> = jar.iter_unexpired().cloned().collect();
            kept.sort_by_key(|cookie| cookie.name() != name);
            let kept = kept.into_iter().take(limit).map(Ok::<_, ()>);
            **jar = CookieStore::from_cookies(kept, false).unwrap_or_default();
        }
    }
}

/// The jar is stored as JSON, which is the only form that `cookie_store` can read back.
impl Serialize for CookieJar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = self
            .0
            .as_ref()
            .map(|jar| serde_json::to_string(&jar.iter_unexpired().collect::<Vec<_>>()));
        json.transpose()
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CookieJar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = |json: String| {
            cookie_store::serde::json::load(json.as_bytes())
                .ok()
                .map(Box::new)
        };
        Ok(Self(
            Option::<String>::deserialize(deserializer)?.and_then(read),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accept(jar: &mut CookieJar, url: &str, lines: &[String]) {
        let url = Url::parse(url).unwrap();
        for cookie in parse(&url, lines) {
            jar.insert(cookie, &url);
        }
    }

    #[test]
    fn cookies_keep_their_paths_through_a_restart() {
        let mut cookies = CookieJar::default();
        let set = [
            "a=1; Path=/",
            "b=2; Path=/shop",
            "c=3; Secure",
            "d=4; Domain=other.test",
            "e=5; Max-Age=0",
        ];
        accept(&mut cookies, "http://a.test/", &set.map(String::from));
        let cookies: CookieJar =
            postcard::from_bytes(&postcard::to_stdvec(&cookies).unwrap()).unwrap();
        assert_eq!(
            header(cookies.matching("http://a.test/shop/x")).unwrap(),
            "b=2; a=1"
        );
    }

    #[test]
    fn no_cookie_is_for_a_public_suffix() {
        for (host, suffix) in [
            ("shop.example.co.uk", "co.uk"),
            ("me.github.io", "github.io"),
            ("a.b.com", "com"),
        ] {
            let lines = [
                format!("wide=1; Domain={suffix}"),
                format!("own=1; Domain=.{}", domain_of(host)),
            ];
            let cookies = parse(&Url::parse(&format!("http://{host}/")).unwrap(), &lines);
            assert_eq!(header(cookies).unwrap(), "own=1");
        }
    }

    #[test]
    fn a_flood_is_bounded_and_the_latest_cookie_survives() {
        let mut cookies = CookieJar::default();
        for n in 0..200 {
            accept(&mut cookies, "http://a.test/", &[format!("c{n}=x")]);
        }
        let header = header(cookies.matching("http://a.test/")).unwrap();
        assert!(header.contains("c199=x") && header.split("; ").count() == MAX_COOKIES);
    }
}
