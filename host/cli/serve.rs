//! `crawlhost serve`.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use crawlhost_engine::config::Options;
use crawlhost_engine::config::values::{DiskSize, DurationArg, Listen};
use crawlhost_engine::resources::Resources;
use crawlhost_serve::{Server, ServerConfig};
use tokio::net::{TcpListener, TcpSocket};

use super::error::CliError;
use super::process::{self, Interrupts};

pub const EXAMPLES: &str = "\
Examples:
  crawlhost serve
  CRAWLHOST_API_KEY=... crawlhost serve --dir /data --listen 0.0.0.0:3002 --delay 0.5

The flags of a crawl, such as --delay, --render, --blocklist and --plugins, are the defaults for every call.";

/// Self-hosted Firecrawl has this port.
const PORT: u16 = 3002;
/// Connections that may wait to be accepted. With the usual 128, a burst of clients would have to
/// try again.
const BACKLOG: u32 = 4096;
/// The flags of a crawl that the help shows, with what each means here.
const SHOWN_FLAGS: [(&str, &str); 3] = [
    (
        "dir",
        "The server's folder, with its key and its jobs [default: server]",
    ),
    (
        "listen",
        "Serve here; a bare port is for this machine only [default: 3002]",
    ),
    (
        "allow_private",
        "Let callers and webhooks reach private and loopback addresses",
    ),
];

#[derive(clap::Args)]
#[command(mut_args = describe)]
pub struct Args {
    #[command(flatten)]
    pub crawl: Options,
    /// Jobs that run at once; more wait
    #[arg(long, value_name = "N", default_value = "32")]
    jobs: NonZeroUsize,
    /// Keep a job for this long after its end
    #[arg(long, value_name = "TIME", default_value = "24h")]
    keep: DurationArg,
    /// Take no new job while the jobs fill this much of the disk
    #[arg(long, value_name = "SIZE", default_value = "20GB")]
    max_stored: DiskSize,
}

fn describe(arg: clap::Arg) -> clap::Arg {
    let id = arg.get_id().as_str();
    match SHOWN_FLAGS.iter().find(|(name, _)| *name == id) {
        Some((_, help)) => arg.help(*help).help_heading(None),
        None if ["jobs", "keep", "max_stored"].contains(&id) => arg.help_heading(None),
        None => arg.hide(true),
    }
}

/// `defaults` are the crawl flags of `args`, over their config file.
pub fn run(args: Args, defaults: Options) -> Result<(), CliError> {
    process::raise_open_file_limit();
    let resources = Resources::new()?;
    let runtime = resources.runtime().clone();
    let listener = runtime
        .block_on(bind(defaults.listen.clone()))
        .map_err(CliError::Usage)?;
    let address = listener.local_addr().map_err(anyhow::Error::from)?;
    let quiet = defaults.quiet;
    let config = ServerConfig {
        dir: defaults.dir.clone().unwrap_or_else(|| "server".into()),
        api_key: variable("CRAWLHOST_API_KEY"),
        webhook_secret: variable("CRAWLHOST_WEBHOOK_SECRET"),
        running_jobs: args.jobs.get(),
        keep: args.keep.0,
        max_stored: args.max_stored.0,
        defaults,
    };
    let server = Server::open(config, resources.clone()).map_err(CliError::Usage)?;
    let interrupts = Interrupts::catch(&resources)?;
    if !quiet {
        tracing::info!("The API and its dashboard are at http://{address}/");
    }
    runtime.spawn(process::release_memory_regularly());
    runtime.block_on(server.run(listener, interrupts.first()));
    Ok(())
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

async fn bind(listen: Option<Listen>) -> Result<TcpListener> {
    let listen = listen.unwrap_or(Listen {
        host: "127.0.0.1".into(),
        port: PORT,
    });
    let listener = async {
        let address = tokio::net::lookup_host(listen.to_string())
            .await?
            .next()
            .context("it has no address")?;
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()?
        } else {
            TcpSocket::new_v6()?
        };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        anyhow::Ok(socket.listen(BACKLOG)?)
    };
    listener
        .await
        .with_context(|| format!("cannot listen on {listen}, so give --listen another"))
}
