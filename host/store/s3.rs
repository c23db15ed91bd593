//! Makes a client for S3, from the environment and the user's AWS profile.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use object_store::aws::AmazonS3Builder;
use object_store::path::Path as ObjectPath;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, RetryConfig};
use url::Url;

use crate::http_client::PatientClient;
use crate::profile::{Profile, variable};

pub fn open(url: &Url, ca_file: Option<&Path>) -> Result<Arc<dyn ObjectStore>> {
    let bucket = url
        .host_str()
        .context("it names no bucket; write it like s3://bucket/folder")?;
    let has_keys =
        variable("AWS_ACCESS_KEY_ID").is_some() && variable("AWS_SECRET_ACCESS_KEY").is_some();
    // Without keys the library would ask the cloud's metadata address, so the user must opt in.
    let needs_keys = !has_keys && url.query() != Some("credentials=ambient");
    let profile = if needs_keys || variable("AWS_PROFILE").is_some() {
        Profile::load()?
    } else {
        Profile::default()
    };

    let mut builder = AmazonS3Builder::from_env();
    if needs_keys {
        builder = with_keys_of(&profile, builder)?;
    }
    if variable("AWS_REGION").is_none()
        && variable("AWS_DEFAULT_REGION").is_none()
        && let Some(region) = profile.get("region")
    {
        builder = builder.with_region(region);
    }
    if let Some(endpoint) = endpoint(&profile)? {
        builder = builder.with_endpoint(endpoint);
    }
    // These retries are of one request, so a part of an upload that fails is sent again by itself.
    let retry = RetryConfig {
        max_retries: 2,
        retry_timeout: Duration::from_hours(1),
        ..RetryConfig::default()
    };
    let store = builder
        .with_bucket_name(bucket)
        .with_retry(retry)
        .with_http_connector(PatientClient::new(ca_file)?)
        // Some servers have only the plain DELETE.
        .with_disable_bulk_delete(true)
        .build()?;
    let prefix = ObjectPath::from_url_path(url.path())?;
    Ok(Arc::new(PrefixStore::new(store, prefix)))
}

fn with_keys_of(profile: &Profile, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
    let (id, secret) = profile.keys()?.context(
        "there are no credentials for it; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
         AWS_PROFILE, or add ?credentials=ambient to --store, to use this machine's cloud role",
    )?;
    let builder = builder
        .with_access_key_id(id)
        .with_secret_access_key(secret);
    Ok(match profile.get("aws_session_token") {
        Some(token) => builder.with_token(token),
        None => builder,
    })
}

/// Returns the server's URL, unless it is Amazon's own.
fn endpoint(profile: &Profile) -> Result<Option<String>> {
    let names = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
    let from_environment = names.into_iter().find_map(variable);
    let Some(endpoint) = from_environment.or_else(|| profile.get("endpoint_url")) else {
        ensure!(
            profile.get("services").is_none(),
            "the AWS profile has a services section, which crawlhost does not read; set AWS_ENDPOINT_URL"
        );
        return Ok(None);
    };
    let url = Url::parse(&endpoint).ok().filter(Url::has_host);
    let url = url.with_context(|| format!("the endpoint '{endpoint}' is not a URL"))?;
    let allow_http = variable("AWS_ALLOW_HTTP")
        .unwrap_or_default()
        .to_lowercase();
    ensure!(
        url.scheme() == "https" || ["true", "1", "yes", "y", "on"].contains(&allow_http.as_str()),
        "the endpoint {endpoint} is not encrypted; set AWS_ALLOW_HTTP=true if that is meant"
    );
    Ok(Some(endpoint))
}
