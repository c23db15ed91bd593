//! Fetches one page with the crawl's own client, following redirects.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crawlhost_engine::config::Options;
use crawlhost_fetch::{Client, Dns, MemoryBudget, fetch};
use crawlhost_model::link::{Link, Partitioner, address, fetchable};
use crawlhost_model::request::{ActiveRequest, PreparedRequest, Purpose};
use crawlhost_model::response::Response;
use url::Url;

const MAX_REDIRECTS: usize = 10;

/// Returns where the redirects ended, and the successful response from there.
pub fn download(link: Link, options: &Options) -> Result<(Link, Response)> {
    let asked = link.url.clone();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime
        .block_on(follow(link, options))
        .with_context(|| format!("cannot fetch {asked}"))
}

async fn follow(mut link: Link, options: &Options) -> Result<(Link, Response)> {
    let access = options.access()?;
    let proxies = access.proxies.clone();
    let (dns, client) = (Dns::new(&access.dns)?, Client::new(access, 1)?);
    let (named_host, limit) = (link.parts().host.to_owned(), options.appetite().max_size);
    for _ in 0..=MAX_REDIRECTS {
        let addresses = addresses(&link, &dns, proxies.apply_to(&link.parts())).await?;
        // As in a crawl, only the user may point us at a private address.
        ensure!(
            link.parts().host == named_host
                || addresses.iter().all(|found| address::is_public(*found)),
            "it redirects to {}, which is a private address; give that URL itself if you mean it",
            link.url
        );
        let id = Partitioner::default().url_id(&link.url);
        let ticket = ActiveRequest {
            id,
            link: link.clone(),
            purpose: Purpose::Page,
            claim: None,
            probe: false,
            has_spare_cookies: false,
        };
        let order = PreparedRequest {
            ticket,
            addresses,
            cookie: None,
            is_trusted: false,
            is_downgrade: false,
            needs_new_connection: true,
        };
        let fetched = fetch(&client, &order, &mut MemoryBudget::new().open(), |_| {
            Some(limit)
        })
        .await;
        let (reply, exchange) = fetched.map_err(|failure| anyhow!(failure.message))?;
        let Some(location) = reply.location else {
            let response = exchange.response;
            ensure!(
                response.is_success(),
                "the server answered with status {}; check the URL",
                response.status
            );
            return Ok((link, response));
        };
        let target = Url::parse(&link.url)?
            .join(&location)
            .ok()
            .and_then(fetchable);
        link.url = target
            .with_context(|| format!("it redirects to '{location}', which is not a web address"))?;
        tracing::info!("Redirected to {}", link.url);
    }
    bail!("it redirects more than {MAX_REDIRECTS} times; save the page, and give the file")
}

async fn addresses(link: &Link, dns: &Dns, is_proxied: bool) -> Result<Vec<IpAddr>> {
    let parts = link.parts();
    match parts.address() {
        Some(literal) => Ok(vec![literal]),
        None if address::is_local_name(parts.host) => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
        None if is_proxied => Ok(dns.resolve_if_possible(parts.host).await.0),
        None => Ok(dns
            .resolve(parts.host)
            .await
            .map_err(|failure| anyhow!(failure.message))?
            .0),
    }
}
