//! `--listen`: the dashboard, the metrics and the health route. Nothing here changes the crawl.

mod metrics;

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_engine::config::Options;
use crawlhost_engine::config::values::Listen;
use crawlhost_engine::control::Controller;
use crawlhost_engine::resources::Resources;
use http::{Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

const MAX_CONNECTIONS: usize = 64;
/// The most requests that are answered at once. Each takes a thread, and may read the disk.
const MAX_QUESTIONS: usize = 4;
/// A crawl whose loop does not answer within this time is not healthy.
const TIMEOUT: Duration = Duration::from_secs(10);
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

/// A socket that is bound before the crawl starts, so that a port in use is found early.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    /// The host names by which it may be reached, besides any IP address.
    names: Vec<String>,
    quiet: bool,
    resources: Arc<Resources>,
}

struct Server {
    controller: Arc<Controller>,
    names: Vec<String>,
    questions: Arc<Semaphore>,
}

impl Listener {
    /// Returns `None` without `--listen`.
    pub fn bind(options: &Options, resources: &Arc<Resources>) -> Result<Option<Self>> {
        let Some(Listen { host, port }) = &options.listen else {
            return Ok(None);
        };
        let socket = resources
            .runtime()
            .block_on(TcpListener::bind(format!("{host}:{port}")))
            .with_context(|| format!("cannot listen on {host}:{port}, so give --listen another"))?;
        let mut names = vec![host.clone(), "localhost".into()];
        names.extend(options.listen_name.iter().map(|name| name.to_lowercase()));
        Ok(Some(Self {
            address: socket.local_addr()?,
            socket,
            names,
            quiet: options.quiet,
            resources: resources.clone(),
        }))
    }

    /// Serves until the process ends.
    pub fn serve(self, controller: Arc<Controller>) {
        if !self.quiet {
            tracing::info!("The dashboard is at http://{}/", self.address);
        }
        let server = Arc::new(Server {
            controller,
            names: self.names,
            questions: Arc::new(Semaphore::new(MAX_QUESTIONS)),
        });
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        self.resources.runtime().spawn(async move {
            while let Ok(permit) = connections.clone().acquire_owned().await {
                if let Ok((stream, _)) = self.socket.accept().await {
                    tokio::spawn(server.clone().serve_connection(stream, permit));
                } else {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        });
    }
}

impl Server {
    async fn serve_connection(self: Arc<Self>, stream: TcpStream, _permit: impl Send) {
        let respond =
            async |request: Request<Incoming>| Ok::<_, Infallible>(self.respond(request).await);
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(TIMEOUT)
            .max_buf_size(64 << 10);
        let connection =
            http.serve_connection(TokioIo::new(stream), hyper::service::service_fn(&respond));
        // Without a limit, a client that stops reading would keep its place for ever.
        let _ = tokio::time::timeout(Duration::from_mins(10), connection).await;
    }

    /// Whether the request's `Host` names this server. This guards against DNS rebinding, by which
    /// a web page could read the answers under its own name.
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
        let controller = self.controller.clone();
        let uri = request.uri().clone();
        let answer = async {
            let permit = self.questions.clone().acquire_owned().await;
            let task = tokio::task::spawn_blocking(move || {
                // The permit is held until the answer is ready, even if the client has gone.
                let _permit = permit;
                answer(&controller, &uri)
            });
            task.await?
        };
        match tokio::time::timeout(TIMEOUT, answer)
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
fn answer(controller: &Controller, uri: &Uri) -> Result<Response<String>> {
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let text = query
        .find(|(name, _)| name == "q")
        .map(|(_, text)| text.trim().to_owned())
        .unwrap_or_default();
    let json = match uri.path() {
        "/health" => json!({ "state": controller.driver().report()?.state }),
        "/metrics" => {
            return Ok(reply(
                StatusCode::OK,
                metrics::TYPE,
                metrics::render(&controller.driver().report()?),
            ));
        }
        "/dashboard/status" => {
            json!({ "report": controller.driver().report()?, "activity": controller.driver().charts()? })
        }
        "/dashboard/hosts" => {
            let matches = controller.search_hosts(&text.to_lowercase())?;
            json!([matches.hosts, matches.may_have_more])
        }
        "/dashboard/why" => match crawlhost_model::input::seed(&text) {
            Ok(url) => json!(controller.why(&url)?),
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
