//! One host's cookies, within the bounds that RFC 6265 asks a client to support.

use cookie_store::CookieStore;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use url::Url;

const MAX_COOKIES: usize = 50;
const MAX_COOKIE_BYTES: usize = 4096;
/// Servers refuse a longer header line, so a host could otherwise lock us out for good.
const MAX_HEADER_BYTES: usize = 8000;

#[derive(Default)]
pub struct Cookies(Option<Box<CookieStore>>);

impl Cookies {
    pub fn header_for(&self, url: &str) -> Option<String> {
        let (jar, mut header) = (self.0.as_ref()?, String::new());
        let mut cookies: Vec<_> = jar.matches(&Url::parse(url).ok()?);
        cookies.sort_by_key(|cookie| (std::cmp::Reverse(cookie.path.len()), cookie.name()));
        for (name, value) in cookies.iter().map(|cookie| cookie.name_value()) {
            if header.len() + name.len() + value.len() < MAX_HEADER_BYTES {
                header.extend([if header.is_empty() { "" } else { "; " }, name, "=", value]);
            }
        }
        (!header.is_empty()).then_some(header)
    }

    pub fn accept(&mut self, url: &str, set_cookies: &[String]) {
        let Some(url) = set_cookies.first().and_then(|_| Url::parse(url).ok()) else { return };
        let jar = self.0.get_or_insert_default();
        for cookie in set_cookies.iter().filter(|cookie| cookie.len() <= MAX_COOKIE_BYTES).take(MAX_COOKIES) {
            // A cookie that is malformed or for another domain is ignored, as a browser would.
            let _ = jar.parse(cookie, &url);
        }
        if jar.iter_any().count() > MAX_COOKIES {
            // The newest are the likeliest to be needed next.
            let is_new = |name: &str| set_cookies.iter().any(|cookie| cookie.starts_with(name));
            let mut kept: Vec<_> = jar.iter_unexpired().cloned().collect();
            kept.sort_by_key(|cookie| !is_new(cookie.name()));
            let kept = kept.into_iter().take(MAX_COOKIES).map(Ok::<_, ()>);
            **jar = CookieStore::from_cookies(kept, false).unwrap_or_default();
        }
    }
}

/// As JSON, which is the only form that the jar can be read back from.
impl Serialize for Cookies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = self.0.as_ref().map(|jar| serde_json::to_string(&jar.iter_unexpired().collect::<Vec<_>>()));
        json.transpose().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Cookies {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = |json: String| cookie_store::serde::json::load(json.as_bytes()).ok().map(Box::new);
        Ok(Self(Option::<String>::deserialize(deserializer)?.and_then(read)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cookies_keep_their_paths_through_a_restart() {
        let mut cookies = Cookies::default();
        let set = ["a=1; Path=/", "b=2; Path=/shop", "c=3; Secure", "d=4; Domain=other.test", "e=5; Max-Age=0"];
        cookies.accept("http://a.test/", &set.map(String::from));
        let cookies: Cookies = postcard::from_bytes(&postcard::to_stdvec(&cookies).unwrap()).unwrap();
        assert_eq!(cookies.header_for("http://a.test/shop/x").unwrap(), "b=2; a=1");
    }

    #[test]
    fn a_flood_is_bounded_and_the_latest_cookie_survives() {
        let mut cookies = Cookies::default();
        (0..200).for_each(|n| cookies.accept("http://a.test/", &[format!("c{n}=x")]));
        let header = cookies.header_for("http://a.test/").unwrap();
        assert!(header.contains("c199=x") && header.split("; ").count() == MAX_COOKIES);
    }
}
