//! The HTTP client that carries requests to S3.
//!
//! The library's own client limits a request's total time, which cuts off an upload over a slow
//! link. This one gives up only on a request that has stopped moving. It also uses the same TLS
//! settings as the rest of the crawler.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use crawlhost_util::sync::lock;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody,
    HttpResponse, HttpService,
};
use tokio::time::{Instant, timeout, timeout_at};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a request may go without sending or receiving anything.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// A body goes to the socket in pieces of this size, and each piece counts as progress.
const PIECE_BYTES: usize = 64 << 10;
/// The system's buffers take in up to this much at once, and send it unseen.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// The slowest rate at which those buffers are expected to empty.
const MIN_BYTES_PER_SECOND: usize = 32 << 10;

#[derive(Clone, Debug)]
pub struct PatientClient {
    client: reqwest::Client,
    stall_timeout: Duration,
}

impl PatientClient {
    pub fn new(ca_file: Option<&Path>) -> Result<Self> {
        let tls = crawlhost_fetch::tls_config(ca_file, Arc::default())?;
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(concat!("crawlhost/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            // A signature holds for one address only.
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        Ok(Self {
            client,
            stall_timeout: STALL_TIMEOUT,
        })
    }

    /// Sends a request, and returns once the head of the response has come.
    async fn send(&self, request: HttpRequest) -> Result<reqwest::Response, HttpError> {
        let (head, body) = request.into_parts();
        let length = body.content_length();
        let last_progress = Arc::new(Mutex::new(Instant::now()));
        let mut headers = head.headers;
        let mut request = self.client.request(head.method, head.uri.to_string());
        if length > 0 {
            headers.insert(http::header::CONTENT_LENGTH, length.into());
            request = request.body(watched_body(body, last_progress.clone()).await?);
        }

        let unseen_seconds = length.min(SOCKET_BUFFER_BYTES) / MIN_BYTES_PER_SECOND;
        let patience = self.stall_timeout + Duration::from_secs(unseen_seconds as u64);
        let mut response = pin!(request.headers(headers).send());
        loop {
            let deadline = *lock(&last_progress) + patience;
            if deadline <= Instant::now() {
                return Err(stalled());
            }
            if let Ok(result) = timeout_at(deadline, response.as_mut()).await {
                return result.map_err(classify);
            }
        }
    }

    /// Reads a whole response. Every caller wants all of it in memory.
    async fn receive(&self, mut response: reqwest::Response) -> Result<HttpResponse, HttpError> {
        let mut body = Vec::new();
        loop {
            let piece = timeout(self.stall_timeout, response.chunk()).await;
            match piece.map_err(|_| stalled())?.map_err(classify)? {
                Some(piece) => body.extend_from_slice(&piece),
                None => break,
            }
        }
        let mut whole = HttpResponse::new(body.into());
        *whole.status_mut() = response.status();
        *whole.headers_mut() = std::mem::take(response.headers_mut());
        Ok(whole)
    }
}

#[async_trait::async_trait]
impl HttpService for PatientClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.send(request).await?;
        self.receive(response).await
    }
}

impl HttpConnector for PatientClient {
    fn connect(&self, _options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

/// Returns a body that notes the time whenever the socket takes a piece of it.
async fn watched_body(
    body: HttpRequestBody,
    last_progress: Arc<Mutex<Instant>>,
) -> Result<reqwest::Body, HttpError> {
    let bytes: Bytes = body.collect().await?.to_bytes();
    let starts = stream::iter((0..bytes.len()).step_by(PIECE_BYTES));
    let pieces = starts.map(move |start| {
        *lock(&last_progress) = Instant::now();
        let end = bytes.len().min(start + PIECE_BYTES);
        Ok::<_, Infallible>(Frame::data(bytes.slice(start..end)))
    });
    Ok(reqwest::Body::wrap(StreamBody::new(pieces)))
}

fn stalled() -> HttpError {
    let error = io::Error::new(io::ErrorKind::TimedOut, "the store has stopped answering");
    HttpError::new(HttpErrorKind::Timeout, error)
}

/// The kind tells the library which requests it may repeat.
fn classify(error: reqwest::Error) -> HttpError {
    let kind = if error.is_connect() {
        HttpErrorKind::Connect
    } else {
        HttpErrorKind::Interrupted
    };
    HttpError::new(kind, error.without_url())
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::runtime::StoreRuntime;

    /// Asks a server that sends these parts of a response 100 ms apart, and then falls silent.
    fn get(parts: Vec<&'static str>) -> Result<HttpResponse, HttpError> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            for part in parts {
                std::thread::sleep(Duration::from_millis(100));
                socket.write_all(part.as_bytes()).unwrap();
            }
            let _ = socket.read_to_end(&mut Vec::new());
        });
        let client = PatientClient {
            stall_timeout: Duration::from_secs(1),
            ..PatientClient::new(None).unwrap()
        };
        let request = http::Request::get(url).body(HttpRequestBody::empty());
        let runtime = StoreRuntime::start().unwrap();
        runtime.block_on(client.call(request.unwrap()))
    }

    #[test]
    fn only_a_request_that_stops_moving_times_out() {
        let head = "HTTP/1.1 200 OK\r\nContent-Length: 15\r\n\r\n";
        assert!(get([vec![head], vec!["x"; 15]].concat()).is_ok());
        for parts in [vec![], vec![head, "x"]] {
            assert_eq!(get(parts).unwrap_err().kind(), HttpErrorKind::Timeout);
        }
    }
}
