//! `crawlhost dashboard`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use crawlhost_engine::config::Options;
use crawlhost_engine::config::values::Listen;
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::resources::Resources;

use super::error::CliError;
use super::listen::{Listener, Source};
use super::process::Interrupts;

pub const EXAMPLES: &str = "\
Examples:
  crawlhost dashboard
  crawlhost dashboard --dir wiki --listen 9090";

#[derive(clap::Args)]
pub struct Args {
    /// The crawl's folder [default: crawl]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Where to serve; a bare port is for this machine only [default: a free port]
    #[arg(long, value_name = "[HOST:]PORT")]
    listen: Option<Listen>,
    /// Another name that browsers may reach --listen by
    #[arg(long, value_name = "NAME")]
    listen_name: Vec<String>,
}

pub fn run(args: Args) -> Result<(), CliError> {
    let dir = open(&args).map_err(CliError::Usage)?;
    let resources = Resources::new()?;
    let free_port = Listen {
        host: "127.0.0.1".into(),
        port: 0,
    };
    let listen = args.listen.unwrap_or(free_port);
    let listener =
        Listener::bind(&listen, &args.listen_name, &resources).map_err(CliError::Usage)?;
    let interrupts = Interrupts::catch(&resources)?;
    tracing::info!("The dashboard is at {}", listener.url());
    tracing::info!("Ctrl-C closes it, and leaves the crawl as it is.");
    let server = listener.serve(Source::of_folder(dir)?)?;
    resources.runtime().block_on(interrupts.first());
    drop(server);
    Ok(())
}

fn open(args: &Args) -> Result<CrawlDir> {
    let dir = CrawlDir::new(args.dir.as_deref()).require()?;
    let options = Options::load(&dir)?;
    ensure!(
        options.cluster_urls().is_none(),
        "{} is the folder of a cluster's node, which has a dashboard only while it runs; start it with --listen PORT",
        dir.root.display()
    );
    dir.with_store(options.store_url(), options.ca_path())
}
