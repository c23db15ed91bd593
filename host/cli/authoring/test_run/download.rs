//! Fetches one page with the crawl's own client, following redirects.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crawlhost_engine::config::ResolvedConfig;
use crawlhost_fetch::{Client, Dns, MemoryBudget, fetch};
use crawlhost_model::link::{Link, Partitioner, address, fetchable};
use crawlhost_model::request::{ActiveRequest, PreparedRequest, Purpose};
use crawlhost_model::response::Response;
use url::Url;

const MAX_REDIRECTS: usize = 10;

/// Returns the link at which the redirects ended, and the successful response from there.
pub fn download(link: Link, settings: &ResolvedConfig) -> Result<(Link, Response)> {
    let first_url = link.url.clone();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime
        .block_on(follow_redirects(link, settings))
        .with_context(|| format!("cannot fetch {first_url}"))
}

async fn follow_redirects(mut link: Link, settings: &ResolvedConfig) -> Result<(Link, Response)> {
    let config = settings.client_config()?;
    let proxies = config.proxies.clone();
    let dns = Dns::new(&config.dns)?;
    let client = Client::new(config, 1)?;
    let first_host = link.parts().host.to_owned();
    let max_size = settings.content.max_size;

    for _ in 0..=MAX_REDIRECTS {
        let addresses = resolve(&link, &dns, proxies.apply_to(&link.parts())).await?;
        // As in a crawl, only the user may point us at a private address.
        let is_public = addresses.iter().all(|ip| address::is_public(*ip));
        ensure!(
            link.parts().host == first_host || is_public,
            "it redirects to {}, which is a private address; give that URL itself if you mean it",
            link.url
        );

        let request = prepare_request(&link, addresses);
        let mut reservation = MemoryBudget::new().reserve();
        let (meta, exchange) = fetch(&client, &request, &mut reservation, |_| Some(max_size))
            .await
            .map_err(|error| anyhow!(error.message))?;
        let Some(location) = meta.location else {
            let response = exchange.response;
            ensure!(
                response.is_success(),
                "the server answered with status {}; check the URL",
                response.status
            );
            return Ok((link, response));
        };

        let target = Url::parse(&link.url)?.join(&location);
        link.url = target
            .ok()
            .and_then(fetchable)
            .with_context(|| format!("it redirects to '{location}', which is not a web address"))?;
        tracing::info!("Redirected to {}", link.url);
    }
    bail!("it redirects more than {MAX_REDIRECTS} times; save the page, and give the file")
}

/// Builds a plain request for a page, with no cookies and none of the user's headers.
fn prepare_request(link: &Link, addresses: Vec<IpAddr>) -> PreparedRequest {
    PreparedRequest {
        request: ActiveRequest {
            id: Partitioner::default().url_id(&link.url),
            link: link.clone(),
            purpose: Purpose::Page,
            ip_slot: None,
            is_breaker_probe: false,
            has_spare_cookies: false,
            session: None,
        },
        addresses,
        cookie: None,
        crawl_delay: Default::default(),
        form: None,
        is_trusted: false,
        is_downgrade: false,
        needs_new_connection: true,
    }
}

/// Returns the addresses of a link's host. There may be none if a proxy is to find them.
async fn resolve(link: &Link, dns: &Dns, is_proxied: bool) -> Result<Vec<IpAddr>> {
    let parts = link.parts();
    if let Some(literal) = parts.address() {
        return Ok(vec![literal]);
    }
    if address::is_local_name(parts.host) {
        return Ok(vec![Ipv4Addr::LOCALHOST.into()]);
    }
    let (addresses, _ttl) = if is_proxied {
        dns.resolve_if_possible(parts.host).await
    } else {
        dns.resolve(parts.host)
            .await
            .map_err(|error| anyhow!(error.message))?
    };
    Ok(addresses)
}
