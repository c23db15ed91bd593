//! A request that a plugin asks for: what it may hold, and how a link carries it.

use crawlhost_util::format::clip;
use http::HeaderName;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use super::notes::Note;
use super::types::Link;
use super::{id, request_tag, route};

const MAX_BODY_BYTES: usize = 32 << 10;
const MAX_DATA_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 32;
const MAX_TOTAL_HEADER_BYTES: usize = 4 << 10;

/// The methods by which sites let one read. A crawl may repeat any request, so it sends none that
/// is only for changing something. `TRACE` would also echo the user's secrets to the plugin.
const METHODS: [&str; 3] = ["GET", "POST", "QUERY"];

/// The headers that say who asks, what is asked for, or where a message ends.
const RESERVED_HEADERS: &[&str] = &[
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "forwarded",
    "host",
    "http2-settings",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "user-agent",
    "via",
    "x-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-real-ip",
    "x-rewrite-url",
];
const RESERVED_PREFIXES: [&str; 2] = ["proxy-", "x-forwarded-"];
/// A request is stored, and these must never be.
const SECRET_HEADERS: [&str; 3] = ["authorization", "cookie", "cookie2"];

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// All of a plugin's request but its URL.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginRequest {
    pub method: String,
    /// The names are in lower case, and sorted.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Handed back with the response, and never sent.
    pub data: String,
}

/// The stored form. It is one line of ASCII, so it also fits in a WARC field.
#[derive(Serialize, Deserialize)]
struct Stored {
    method: String,
    headers: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    body: String,
    data: String,
}

impl PluginRequest {
    /// Returns the request in its normal form, or why it may not be made.
    pub fn checked(mut self) -> Result<Self, String> {
        self.method.make_ascii_uppercase();
        if !METHODS.contains(&self.method.as_str()) {
            let method = clip(&self.method, 40).escape_debug();
            return Err(format!(
                "its method is '{method}'; a crawl only reads, so use GET, POST or QUERY"
            ));
        }
        if self.method == "GET" && !self.body.is_empty() {
            return Err("it is a GET with a body; use POST".into());
        }
        if self.body.len() > MAX_BODY_BYTES {
            return Err("its body is over 32 KiB; ask for less at a time".into());
        }
        if self.data.len() > MAX_DATA_BYTES {
            return Err("it carries over 16 KiB of data; carry only what is needed".into());
        }
        if self.headers.len() > MAX_HEADERS || self.header_bytes() > MAX_TOTAL_HEADER_BYTES {
            return Err("it has over 32 headers, or 4 KiB of them; set fewer".into());
        }
        for (name, value) in &mut self.headers {
            name.make_ascii_lowercase();
            *value = value.trim_matches(' ').into();
            check_header(name, value)?;
        }
        self.headers.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(self)
    }

    /// Whether [`Self::checked`] would accept this header. The name must be in lower case.
    pub fn may_have_header(name: &str, value: &str) -> bool {
        check_header(name, value).is_ok()
    }

    fn header_bytes(&self) -> usize {
        let headers = self.headers.iter();
        headers.map(|(name, value)| name.len() + value.len()).sum()
    }

    /// Returns about how much memory it holds.
    pub fn size(&self) -> usize {
        size_of_val(self.headers.as_slice())
            + self.header_bytes()
            + self.body.len()
            + self.data.len()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(other, _)| other == name)?;
        Some(value)
    }

    /// Returns the request that a redirect with this status leads to (RFC 9110, section 15.4).
    fn redirected(mut self, status: u16, is_same_origin: bool) -> Self {
        if status == 303 || (matches!(status, 301 | 302) && self.method == "POST") {
            self.method = "GET".into();
            self.body.clear();
            self.headers
                .retain(|(name, _)| !name.starts_with("content-"));
        }
        // Any other header may be a token for the origin that the plugin named.
        if !is_same_origin {
            self.headers
                .retain(|(name, _)| name == "accept" || name.starts_with("content-"));
        }
        self
    }

    pub fn encode(&self) -> String {
        let stored = Stored {
            method: self.method.clone(),
            headers: self.headers.clone(),
            body: percent_encode(&self.body, ESCAPED).to_string(),
            data: percent_encode(self.data.as_bytes(), ESCAPED).to_string(),
        };
        serde_json::to_string(&stored).expect("strings are always valid JSON")
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(text: &str) -> Option<Self> {
        let stored: Stored = serde_json::from_str(text).ok()?;
        Some(Self {
            method: stored.method,
            headers: stored.headers,
            body: percent_decode_str(&stored.body).collect(),
            data: percent_decode_str(&stored.data).decode_utf8().ok()?.into(),
        })
    }
}

fn check_header(name: &str, value: &str) -> Result<(), String> {
    let shown = clip(name, 40).escape_debug();
    let has_reserved_prefix = RESERVED_PREFIXES.iter().any(|it| name.starts_with(it));
    // Many servers take an underscore in a name for a hyphen.
    let spelt_plainly = name.replace('_', "-");
    if HeaderName::from_bytes(name.as_bytes()).is_err() {
        Err(format!("'{shown}' is not a header's name"))
    } else if spelt_plainly != name {
        check_header(&spelt_plainly, value)
    } else if SECRET_HEADERS.contains(&name) {
        Err(format!(
            "it sets '{shown}', which would be stored; give that with --header or --cookies"
        ))
    } else if RESERVED_HEADERS.contains(&name) || has_reserved_prefix {
        Err(format!("it sets '{shown}', which only the crawler may"))
    } else if !value.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        Err(format!(
            "the value of '{shown}' is not printable ASCII; percent-encode it"
        ))
    } else {
        Ok(())
    }
}

impl Link {
    /// Whether a plugin or a rendered page asked for this as a request, or such a request was redirected to it.
    pub fn is_request(&self) -> bool {
        !request_tag::split(&self.url).1.is_empty()
    }

    /// Returns the URL as it is sent.
    pub fn address(&self) -> &str {
        route::address(&self.url)
    }

    /// Returns the URL as handlers see it: with its hash route, but without a request's tag.
    pub fn url_for_handlers(&self) -> &str {
        request_tag::address(&self.url)
    }

    pub fn request(&self) -> Option<PluginRequest> {
        if !self.is_request() {
            return None;
        }
        PluginRequest::decode(self.note(Note::Request)?)
    }

    /// Makes a plain link a request. Its key then covers all that is sent, but not the data.
    pub fn set_request(&mut self, request: &PluginRequest) {
        self.attach(request, "");
    }

    /// If `source` is a request, makes this target of its redirect one too.
    pub fn inherit_request(&mut self, source: &Link, status: u16) {
        if let Some(request) = source.request() {
            let is_same_origin = source.parts().origin == self.parts().origin;
            // Requests that are sent on to one address must each arrive there with their own data.
            self.attach(&request.redirected(status, is_same_origin), &source.url);
        }
    }

    fn attach(&mut self, request: &PluginRequest, redirected_from: &str) {
        // Only the body can hold a line break, so no two requests give the same text.
        let mut text = format!("{redirected_from}\n{}\n", request.method);
        for (name, value) in &request.headers {
            text.extend([name, ":", value, "\n"]);
        }
        let hash = id::hash(&[text.as_bytes(), b"\n", &request.body].concat());
        self.url.push_str(&request_tag::from_hash(hash));
        self.add_note(Note::Request, &request.encode());
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Key, LinkKind};
    use super::*;

    fn post(body: &[u8], data: &str) -> PluginRequest {
        PluginRequest {
            method: "POST".into(),
            headers: vec![
                ("content-type".into(), "text/plain".into()),
                ("x-token".into(), "t".into()),
            ],
            body: body.into(),
            data: data.into(),
        }
    }

    fn link(url: &str, request: &PluginRequest) -> Link {
        let mut link = Link::new(url.into(), LinkKind::Page);
        link.set_request(request);
        link
    }

    #[test]
    fn the_key_covers_what_is_sent_and_not_the_data() {
        let url = "http://a.test/api?b=1&a=2";
        let key = |url, request| Key::of_url(&link(url, &request).url);
        let first = key(url, post(b"1", "x"));
        assert_eq!(first, key("http://a.test/api?a=2&b=1", post(b"1", "y")));
        assert_ne!(first, Key::of_url(url));
        assert_ne!(first, key(url, post(b"2", "x")));
        let (mut query, mut bare) = (post(b"1", "x"), post(b"1", "x"));
        query.method = "QUERY".into();
        bare.headers.clear();
        assert_ne!(first, key(url, query));
        assert_ne!(first, key(url, bare));
    }

    #[test]
    fn a_link_gives_back_any_bytes_and_hides_its_tag_from_the_site() {
        let request = post(&Vec::from_iter(0..=255), "é\r\n\x7f%41");
        let link = link("http://a.test/api?q", &request);
        assert!(request.encode().bytes().all(|it| (32..127).contains(&it)));
        assert_eq!(link.request(), Some(request));
        assert_eq!(link.address(), "http://a.test/api?q");
        assert_eq!(link.parts().target, "/api?q");
    }

    #[test]
    fn a_redirect_keeps_the_data_and_only_307_and_308_keep_a_post() {
        let source = link("http://a.test/api", &post(b"1", "x"));
        let follow = |status, url: &str| {
            let mut target = Link::new(url.into(), LinkKind::Page);
            target.inherit_request(&source, status);
            target.request().unwrap()
        };
        for status in [301, 302, 303] {
            let request = follow(status, "http://a.test/b");
            assert_eq!((&*request.method, &*request.data), ("GET", "x"));
            assert!(request.body.is_empty() && request.header("content-type").is_none());
        }
        assert_eq!(follow(307, "http://a.test/b"), post(b"1", "x"));
        assert_eq!(follow(308, "http://b.test/").header("x-token"), None);
    }
}
