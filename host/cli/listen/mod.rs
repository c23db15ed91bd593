//! `--listen`: the dashboard, the metrics and the health route. Nothing here changes the crawl.

mod files;
mod metrics;
mod reader;
mod reply;
mod routes;
mod server;
mod source;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_engine::config::Options;
use crawlhost_engine::config::values::Listen;
use crawlhost_engine::control::Controller;
use crawlhost_engine::resources::Resources;
use tokio::net::TcpListener;

use self::routes::Routes;
use self::server::Server;
pub use self::source::Source;

/// A socket that is bound before the crawl starts, so that a port in use is found early.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    /// The host names by which it may be reached, besides any IP address.
    names: Vec<String>,
    resources: Arc<Resources>,
}

impl Listener {
    pub fn bind(
        listen: &Listen,
        other_names: &[String],
        resources: &Arc<Resources>,
    ) -> Result<Self> {
        let socket = resources
            .runtime()
            .block_on(TcpListener::bind(listen.to_string()))
            .with_context(|| format!("cannot listen on {listen}, so give --listen another"))?;
        let mut names = vec![listen.host.clone(), "localhost".into()];
        names.extend(other_names.iter().map(|name| name.to_lowercase()));
        Ok(Self {
            address: socket.local_addr()?,
            socket,
            names,
            resources: resources.clone(),
        })
    }

    /// Returns `None` without `--listen`.
    pub fn of_crawl(options: &Options, resources: &Arc<Resources>) -> Result<Option<Self>> {
        let bind = |listen| Self::bind(listen, &options.listen_name, resources);
        options.listen.as_ref().map(bind).transpose()
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Serves until the result is dropped.
    pub fn serve(self, source: Source) -> Result<Server> {
        let routes = Routes::new(source, self.address.port())?;
        Ok(Server::start(
            self.socket,
            self.names,
            routes,
            self.resources,
        ))
    }

    /// Serves a crawl that is about to run in this process.
    pub fn serve_crawl(self, controller: &Arc<Controller>, quiet: bool) -> Result<Server> {
        if !quiet {
            tracing::info!("The dashboard is at {}", self.url());
        }
        let server = self.serve(Source::of_own_crawl(controller.clone())?)?;
        server.announce_end(controller.driver().watch_end())?;
        Ok(server)
    }
}
