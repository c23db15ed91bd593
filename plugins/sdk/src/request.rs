//! A request that a plugin asks the crawler to make.

/// A request for [`Output::add_request`](crate::Output::add_request).
///
/// The crawler may send it more than once, so it should only read. All of it is stored, so it should
/// hold no secret.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct Request {
    /// `GET`, `POST` or `QUERY`.
    pub method: String,
    /// The address, which the host resolves as it does a link's.
    pub href: String,
    /// At most 32, of 4 KiB in all.
    pub headers: Vec<(String, String)>,
    /// At most 32 KiB.
    pub body: Vec<u8>,
    /// What [`Page::data`](crate::Page::data) gives with the response. At most 16 KiB.
    pub data: String,
}

impl Request {
    /// Starts a request with no headers, body or data.
    pub fn new(method: &str, href: &str) -> Self {
        Self {
            method: method.into(),
            href: href.into(),
            headers: Vec::new(),
            body: Vec::new(),
            data: String::new(),
        }
    }

    /// Starts a GET.
    pub fn get(href: &str) -> Self {
        Self::new("GET", href)
    }

    /// Starts a POST.
    pub fn post(href: &str) -> Self {
        Self::new("POST", href)
    }

    /// Adds a header. The host refuses a request that sets `Host`, `Cookie`, `Authorization` or
    /// another of its own.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body and its `Content-Type`.
    pub fn body(mut self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self.headers
            .retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        self.header("content-type", content_type)
    }

    /// Sets a body that is JSON.
    pub fn json(self, json: &str) -> Self {
        self.body("application/json", json)
    }

    /// Sets a body that is a URL-encoded form.
    ///
    /// ```
    /// let request = crawlhost_sdk::Request::post("/find").form(&[("q", "awl & é"), ("page", "2")]);
    /// assert_eq!(request.body, b"q=awl+%26+%C3%A9&page=2");
    /// ```
    pub fn form(self, fields: &[(&str, &str)]) -> Self {
        let pairs: Vec<_> = fields
            .iter()
            .map(|(name, value)| format!("{}={}", form_encode(name), form_encode(value)))
            .collect();
        self.body("application/x-www-form-urlencoded", pairs.join("&"))
    }

    /// Sets the data that comes back with the response. It is not sent. Of requests that differ only
    /// in their data, just the first is made.
    pub fn data(mut self, data: &str) -> Self {
        self.data = data.into();
        self
    }
}

fn form_encode(text: &str) -> String {
    let encode = |byte: u8| match byte {
        b' ' => "+".into(),
        _ if byte.is_ascii_alphanumeric() || b"*-._".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}
