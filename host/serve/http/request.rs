//! Reads what a client sent, within limits of size and time.

use std::str::FromStr;
use std::time::Duration;

use http::request::Parts;
use http::{StatusCode, uri};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};

use crate::api::Fields;
use crate::error::{ApiError, ApiResult};
use crate::limits::MAX_BODY_BYTES;

const BODY_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Call {
    pub head: Parts,
    pub body: Incoming,
}

impl Call {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn bearer_token(&self) -> Option<&str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    }

    /// The server's address, as the client knows it.
    pub fn origin(&self) -> String {
        let scheme = match self.header("x-forwarded-proto") {
            Some("https") => "https",
            _ => "http",
        };
        let host = self
            .header("host")
            .filter(|host| uri::Authority::from_str(host).is_ok());
        format!("{scheme}://{}", host.unwrap_or("localhost"))
    }

    /// Reads a whole number from the query.
    pub fn parameter<T: FromStr>(&self, name: &str) -> ApiResult<Option<T>> {
        let mut pairs =
            url::form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes());
        let value = pairs
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.parse());
        value.transpose().map_err(|_| {
            ApiError::bad_request(format!("{name} in the query is not a whole number"))
        })
    }

    pub async fn fields(&mut self) -> ApiResult<Fields> {
        let too_large = || {
            let message = "the body is over 4 MiB; send fewer URLs in each call";
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "BODY_TOO_LARGE", message)
        };
        if self.body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let read = Limited::new(&mut self.body, MAX_BODY_BYTES).collect();
        match tokio::time::timeout(BODY_TIMEOUT, read).await {
            Ok(Ok(body)) => Fields::of_body(&body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(error)) => Err(ApiError::bad_request(format!(
                "the body was cut short ({error}); send it again"
            ))),
            Err(_) => {
                let message = "the body did not arrive within 15 s; send it again";
                Err(ApiError::new(
                    StatusCode::REQUEST_TIMEOUT,
                    "BODY_TIMEOUT",
                    message,
                ))
            }
        }
    }

    /// Reads and drops the rest of a body that was refused, while the answer goes out. Many clients
    /// send all of it before they read, and would otherwise see only a broken connection.
    pub fn discard_body(mut self) {
        if !self.body.is_end_stream() {
            let drain = async move { while let Some(Ok(_)) = self.body.frame().await {} };
            tokio::spawn(tokio::time::timeout(Duration::from_secs(5), drain));
        }
    }
}
