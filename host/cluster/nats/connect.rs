//! Connects to NATS servers: addresses, authentication and TLS.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_nats::{Client, ConnectError, ConnectOptions, ServerAddr};
use crawlhost_engine::config::Options;
use percent_encoding::percent_decode_str;

/// The time allowed for connecting, and for each request.
pub const TIMEOUT: Duration = Duration::from_secs(3);

/// Removes the users, passwords and tokens from a comma-separated list of URLs.
pub fn without_secrets(urls: &str) -> String {
    urls.split(',')
        .map(|url| url.rsplit('@').next().unwrap_or_default())
        .collect::<Vec<_>>()
        .join(",")
}

/// Connects to a comma-separated list of servers.
pub async fn connect(urls: &str, options: &Options) -> Result<Client> {
    let credentials = non_empty(options.cluster_credentials.as_deref());
    let ca_file = options.ca_path();
    let servers: Result<Vec<ServerAddr>, _> = urls.split(',').map(str::parse).collect();
    let servers = servers
        .ok()
        .context("write it like nats://host:4222 or tls://user:password@host:4222")?;

    let mut builder = authentication_from_urls(&servers);
    if let Some(path) = credentials {
        builder = builder.credentials_file(path).await.with_context(|| {
            format!(
                "--cluster-credentials {}: it is not a NATS .creds file that can be read",
                path.display()
            )
        })?;
    }
    // One tls:// URL makes TLS required of all servers. Otherwise each says whether it wants TLS.
    if servers.iter().all(|server| server.scheme() != "tls") {
        builder = builder.tls_optional();
    }
    builder
        .name("crawlhost")
        .tls_client_config(crawlhost_fetch::tls_config(ca_file, Default::default())?)
        .connection_timeout(TIMEOUT)
        .ping_interval(Duration::from_secs(2))
        .reconnect_delay_callback(|attempts| {
            Duration::from_millis(if attempts > 1 { 500 } else { 0 })
        })
        .connect(servers)
        .await
        .map_err(|error| anyhow!("cannot connect ({error}); {}", advice(&error, credentials)))
}

fn non_empty(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| !path.as_os_str().is_empty())
}

/// Takes the user and password, or the token, from the first URL that has any.
fn authentication_from_urls(servers: &[ServerAddr]) -> ConnectOptions {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let user_info = servers
        .iter()
        .find_map(|server| Some((server.username()?, server.password())));
    match user_info {
        Some((user, Some(password))) => {
            ConnectOptions::with_user_and_password(decode(user), decode(password))
        }
        Some((token, None)) => ConnectOptions::with_token(decode(token)),
        None => ConnectOptions::new(),
    }
}

/// Says what the user can do about a failure to connect.
fn advice(error: &ConnectError, credentials: Option<&Path>) -> String {
    let message = error.to_string();
    if message.contains("authoriz") {
        match credentials {
            Some(path) => format!(
                "it does not accept {}, so check that its user is of this server",
                path.display()
            ),
            None => "give the user and password in the URL, or --cluster-credentials".into(),
        }
    } else if message.contains("certificate") {
        "if its certificate is from a private authority, give --ca-file".into()
    } else {
        "check the address, and start the server with nats-server -js".into()
    }
}
