//! `--listen`: the dashboard, the metrics and the health route. Nothing here changes the crawl.

mod metrics;

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_engine::config::values::Listen;
use crawlhost_engine::control::{Controller, UrlReport};
use http::{Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

const MAX_CONNECTIONS: usize = 64;
/// Each may take a thread and read the disk.
const MAX_QUESTIONS: usize = 4;
/// A crawl whose loop does not answer within this time is not healthy.
const PATIENCE: Duration = Duration::from_secs(10);
const TEXT: &str = "text/plain; charset=utf-8";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const FILES: [(&str, &str, &str); 4] = [
    (
        "/",
        "text/html; charset=utf-8",
        include_str!("dashboard/index.html"),
    ),
    (
        "/dashboard/style.css",
        "text/css",
        include_str!("dashboard/style.css"),
    ),
    (
        "/dashboard/main.js",
        "text/javascript",
        include_str!("dashboard/main.js"),
    ),
    (
        "/dashboard/chart.js",
        "text/javascript",
        include_str!("dashboard/chart.js"),
    ),
];

pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
    names: Vec<String>,
}

struct Site {
    desk: Arc<Controller>,
    names: Vec<String>,
    questions: Arc<Semaphore>,
}

impl Listener {
    pub fn bind(
        runtime: &Runtime,
        Listen { host, port }: &Listen,
        other_names: &[String],
    ) -> Result<Self> {
        let socket = runtime.block_on(TcpListener::bind(format!("{host}:{port}")));
        let socket = socket
            .with_context(|| format!("cannot listen on {host}:{port}, so give --listen another"))?;
        let names = other_names
            .iter()
            .map(|name| name.to_lowercase())
            .chain([host.clone(), "localhost".into()])
            .collect();
        Ok(Self {
            address: socket.local_addr()?,
            socket,
            names,
        })
    }

    pub fn serve(self, runtime: &Runtime, desk: Arc<Controller>) {
        let site = Arc::new(Site {
            desk,
            names: self.names,
            questions: Arc::new(Semaphore::new(MAX_QUESTIONS)),
        });
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        runtime.spawn(async move {
            while let Ok(permit) = connections.clone().acquire_owned().await {
                match self.socket.accept().await {
                    Ok((stream, _)) => drop(tokio::spawn(site.clone().attend(stream, permit))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                }
            }
        });
    }
}

impl Site {
    async fn attend(self: Arc<Self>, stream: TcpStream, _permit: impl Send) {
        let respond =
            async |request: Request<Incoming>| Ok::<_, Infallible>(self.respond(request).await);
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .max_buf_size(64 << 10);
        let connection =
            http.serve_connection(TokioIo::new(stream), hyper::service::service_fn(&respond));
        // So that a client which stops reading cannot keep its place for ever.
        let _ = tokio::time::timeout(Duration::from_mins(10), connection).await;
    }

    /// Another name may be a web page's own, made to lead here so that its scripts can read the answers.
    fn is_ours(&self, request: &Request<Incoming>) -> bool {
        let header = request
            .headers()
            .get("host")
            .map(|host| http::uri::Authority::try_from(host.as_bytes()));
        let Some(Ok(authority)) = header else {
            return false;
        };
        let name = authority.host().trim_end_matches('.').to_lowercase();
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || self.names.contains(&name)
    }

    async fn respond(&self, request: Request<Incoming>) -> Response<String> {
        if !self.is_ours(&request) {
            let help = "This is not a name of the crawl's. Use its address, or give the name with --listen-name.\n";
            return reply(StatusCode::FORBIDDEN, TEXT, help.into());
        }
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            return reply(
                StatusCode::METHOD_NOT_ALLOWED,
                TEXT,
                "This only shows the crawl. See crawlhost ctl.\n".into(),
            );
        }
        if let Some((_, mime, text)) = FILES
            .iter()
            .find(|(path, ..)| *path == request.uri().path())
        {
            return reply(StatusCode::OK, mime, (*text).into());
        }
        let (desk, uri) = (self.desk.clone(), request.uri().clone());
        let answer = async {
            let permit = self.questions.clone().acquire_owned().await;
            tokio::task::spawn_blocking(move || (answer(&desk, &uri), permit).0).await?
        };
        match tokio::time::timeout(PATIENCE, answer)
            .await
            .context("the crawl does not answer")
            .flatten()
        {
            Ok(response) => response,
            Err(error) => reply(
                StatusCode::SERVICE_UNAVAILABLE,
                TEXT,
                format!("{error:#}\n"),
            ),
        }
    }
}

/// The routes under `/dashboard` are the page's own, and may change with it.
fn answer(desk: &Controller, uri: &Uri) -> Result<Response<String>> {
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let text = query
        .find(|(name, _)| name == "q")
        .map(|(_, text)| text.trim().to_owned())
        .unwrap_or_default();
    let json = match uri.path() {
        "/health" => json!({ "state": desk.remote.report()?.state }),
        "/metrics" => {
            return Ok(reply(
                StatusCode::OK,
                metrics::TYPE,
                metrics::render(&desk.remote.report()?),
            ));
        }
        "/dashboard/status" => {
            json!({ "report": desk.remote.report()?, "activity": desk.remote.activity()? })
        }
        "/dashboard/hosts" => json!(desk.hosts(text.to_lowercase())?),
        "/dashboard/why" => match crawlhost_model::input::seed(&text) {
            Ok(url) => json!(UrlReport::of(&url, desk)?),
            Err(problem) => return Ok(reply(StatusCode::BAD_REQUEST, TEXT, problem)),
        },
        _ => {
            return Ok(reply(
                StatusCode::NOT_FOUND,
                TEXT,
                "There are /, /metrics and /health.\n".into(),
            ));
        }
    };
    Ok(reply(StatusCode::OK, "application/json", json.to_string()))
}

fn reply(status: StatusCode, mime: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    for (name, value) in [
        ("content-type", mime),
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
    ] {
        response
            .headers_mut()
            .insert(name, http::HeaderValue::from_static(value));
    }
    response
}
