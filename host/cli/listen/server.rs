//! Takes connections, guards them, and lets open pages hear of the crawl's end before it closes.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crawlhost_engine::driver::LastLook;
use crawlhost_engine::resources::Resources;
use crawlhost_engine::thread;
use http::{Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;

use super::routes::Routes;
use super::{files, reply};

const MAX_CONNECTIONS: u32 = 64;
/// The most requests that are answered at once. Each takes a thread, and may read the disk.
const MAX_QUESTIONS: usize = 4;
/// A crawl whose loop does not answer within this time is not healthy.
const TIMEOUT: Duration = Duration::from_secs(10);
/// How long a page's request for the end is held, before the page has to repeat it.
const MAX_WAIT_FOR_END: Duration = Duration::from_secs(50);
/// How long the last answers may take to be sent.
const MAX_CLOSING_TIME: Duration = Duration::from_secs(1);

/// Dropping it blocks until the answers under way have been sent.
pub struct Server {
    shared: Arc<Shared>,
    resources: Arc<Resources>,
}

struct Shared {
    routes: Routes,
    names: Vec<String>,
    connections: Arc<Semaphore>,
    questions: Arc<Semaphore>,
    /// For the routes that show that the crawl is alive, which must not wait behind the reading of pages.
    checks: Arc<Semaphore>,
    /// Set once the server is closing, to the crawl's final state, or to null if it has none.
    end: watch::Sender<Option<Value>>,
}

impl Server {
    pub(super) fn start(
        socket: TcpListener,
        names: Vec<String>,
        routes: Routes,
        resources: Arc<Resources>,
    ) -> Self {
        let shared = Arc::new(Shared {
            routes,
            names,
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS as usize)),
            questions: Arc::new(Semaphore::new(MAX_QUESTIONS)),
            checks: Arc::new(Semaphore::new(MAX_QUESTIONS)),
            end: watch::Sender::new(None),
        });
        let accepting = shared.clone();
        resources.runtime().spawn(async move {
            tokio::select! {
                () = accepting.accept(socket) => {}
                _ = accepting.end() => {}
            }
        });
        Self { shared, resources }
    }

    /// Gives the open pages the final state, once `wait_for_end` has returned.
    pub(super) fn announce_end(
        &self,
        wait_for_end: impl FnOnce() -> Option<LastLook> + Send + 'static,
    ) -> Result<()> {
        let shared = self.shared.clone();
        thread::builder("dashboard").spawn(move || {
            if let Some(last_look) = wait_for_end()
                && let Ok(state) = shared.routes.final_state(last_look.reason)
            {
                shared.end.send_replace(Some(state));
            }
        })?;
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let Shared {
            end,
            connections,
            routes,
            ..
        } = &*self.shared;
        end.send_modify(|state| {
            state.get_or_insert_default();
        });
        self.resources.runtime().block_on(async {
            let _ = timeout(MAX_CLOSING_TIME, connections.acquire_many(MAX_CONNECTIONS)).await;
        });
        routes.close();
    }
}

impl Shared {
    async fn end(&self) -> Value {
        let mut end = self.end.subscribe();
        let state = end.wait_for(Option::is_some).await;
        state
            .ok()
            .and_then(|state| state.clone())
            .unwrap_or_default()
    }

    async fn accept(self: &Arc<Self>, socket: TcpListener) {
        while let Ok(permit) = self.connections.clone().acquire_owned().await {
            if let Ok((stream, _)) = socket.accept().await {
                tokio::spawn(self.clone().serve_connection(stream, permit));
            } else {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }

    async fn serve_connection(self: Arc<Self>, stream: TcpStream, _permit: impl Send) {
        let respond =
            async |request: Request<Incoming>| Ok::<_, Infallible>(self.respond(request).await);
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(TIMEOUT)
            .max_buf_size(64 << 10);
        let service = hyper::service::service_fn(&respond);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        // Without a limit, a client that stops reading would keep its place for ever.
        tokio::select! {
            _ = &mut connection => return,
            _ = timeout(Duration::from_mins(10), self.end()) => {}
        }
        connection.as_mut().graceful_shutdown();
        let _ = timeout(MAX_WAIT_FOR_END + TIMEOUT, connection).await;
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

    async fn respond(self: &Arc<Self>, request: Request<Incoming>) -> Response<String> {
        if !self.is_ours(&request) {
            let help = "This is not a name of the crawl's. Use its address, or give the name with --listen-name.";
            return reply::text(StatusCode::FORBIDDEN, help);
        }
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            let help = "This only shows the crawl. See crawlhost ctl --help.";
            return reply::text(StatusCode::METHOD_NOT_ALLOWED, help);
        }
        let uri = request.uri();
        if let Some((mime, text)) = files::find(uri.path()) {
            return reply::reply(StatusCode::OK, mime, text.into());
        }
        if uri.path() == "/dashboard/end" {
            let state = timeout(MAX_WAIT_FOR_END, self.end()).await;
            return reply::json(&state.unwrap_or_default());
        }
        let answer = timeout(TIMEOUT, self.answer(uri.clone())).await;
        match answer.context("the crawl does not answer").flatten() {
            Ok(response) => response,
            Err(error) => reply::text(StatusCode::SERVICE_UNAVAILABLE, &format!("{error:#}")),
        }
    }

    async fn answer(self: &Arc<Self>, uri: Uri) -> Result<Response<String>> {
        let permits = match uri.path() {
            "/health" | "/metrics" | "/dashboard/status" => &self.checks,
            _ => &self.questions,
        };
        let permit = permits.clone().acquire_owned().await;
        let shared = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            // The permit is held until the answer is ready, even if the client has gone.
            let _permit = permit;
            shared.routes.answer(&uri)
        });
        task.await?
    }
}
