//! A blocking client for an object store. Only this file uses the `object_store` crate.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use crawlhost_util::disk;
use crawlhost_util::format::{clip, variant_name};
use crawlhost_util::sync::lock;
use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path as ObjectPath;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::io::AsyncWriteExt;
use url::Url;

use crate::runtime::StoreRuntime;

const PART_BYTES: u64 = 8 << 20;
const CONCURRENT_PARTS: usize = 4;
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// For this long after a failure, a call with a `retry_for` of zero fails without a request.
const COOLDOWN: Duration = Duration::from_secs(10);

/// An S3 bucket or a local folder, addressed by object name.
///
/// Each method retries a failure for as long as its `retry_for` says. A permanent failure, such as
/// a refused key, is retried only if that is [`Duration::MAX`].
#[derive(Clone)]
pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    runtime: Arc<StoreRuntime>,
    /// The store's URL, without a final slash or a query.
    pub url: String,
    /// The URL as the user gave it, with its query, for opening the store again.
    pub original_url: String,
    /// When the latest request failed. `None` if it succeeded.
    failed_at: Arc<Mutex<Option<Instant>>>,
    is_cancelled: Arc<AtomicBool>,
}

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Read,
    List,
    Write,
    Remove,
}

impl Bucket {
    /// Checks the value of `--store` and makes a client, without sending any request.
    pub fn open(url: &str) -> Result<Self> {
        let without_login = url.rsplit('@').next().unwrap_or_default();
        let context = || format!("--store {without_login}");
        Ok(Self {
            store: open_store(url).with_context(context)?,
            runtime: Arc::new(StoreRuntime::start().with_context(context)?),
            url: Self::canonical_url(url),
            original_url: url.into(),
            failed_at: Arc::default(),
            is_cancelled: Arc::default(),
        })
    }

    /// Returns the same bucket, whose calls fail once the flag is set, whatever their `retry_for`.
    pub fn cancellable(&self, is_cancelled: Arc<AtomicBool>) -> Self {
        Self {
            is_cancelled,
            ..self.clone()
        }
    }

    /// Returns the canonical spelling of a store's URL, without a final slash or a query.
    pub fn canonical_url(url: &str) -> String {
        let url = Url::parse(url).map_or(url.into(), String::from);
        let without_query = url.split('?').next().unwrap_or_default();
        without_query.trim_end_matches('/').into()
    }

    /// Returns the URL of an object.
    pub fn url_of(&self, name: &str) -> String {
        format!("{}/{name}", self.url)
    }

    /// Reads a whole object, or returns `None` if it does not exist.
    pub fn get(&self, name: &str, retry_for: Duration) -> Result<Option<Bytes>> {
        self.call(Operation::Read, name, retry_for, async |path| {
            self.store.get(path).await?.bytes().await
        })
    }

    /// Reads part of an object, which must exist.
    pub fn get_range(&self, name: &str, range: Range<u64>, retry_for: Duration) -> Result<Bytes> {
        let bytes = self.call(Operation::Read, name, retry_for, async |path| {
            self.store.get_range(path, range.clone()).await
        })?;
        bytes.with_context(|| format!("{} is missing", self.url_of(name)))
    }

    /// Returns an object's size, or `None` if it does not exist.
    pub fn size(&self, name: &str, retry_for: Duration) -> Result<Option<u64>> {
        self.call(Operation::Read, name, retry_for, async |path| {
            Ok(self.store.head(path).await?.size)
        })
    }

    /// Lists the names and sizes of the objects in a folder, sorted by name.
    pub fn list(&self, folder: &str, retry_for: Duration) -> Result<Vec<(String, u64)>> {
        let objects = self.call(Operation::List, folder, retry_for, async |path| {
            self.store.list(Some(path)).try_collect::<Vec<_>>().await
        })?;
        let mut entries = Vec::new();
        for object in objects.unwrap_or_default() {
            if let Some(name) = object.location.filename() {
                entries.push((name.to_owned(), object.size));
            }
        }
        entries.sort_unstable();
        Ok(entries)
    }

    /// Creates or replaces an object.
    pub fn put(&self, name: &str, content: impl Into<Bytes>, retry_for: Duration) -> Result<()> {
        let content = content.into();
        self.call(Operation::Write, name, retry_for, async |path| {
            self.store.put(path, content.clone().into()).await
        })?;
        Ok(())
    }

    /// Uploads a local file, or only the part of it in `range`.
    pub fn put_file(
        &self,
        name: &str,
        source: &Path,
        range: Option<Range<u64>>,
        retry_for: Duration,
    ) -> Result<()> {
        let file =
            File::open(source).with_context(|| format!("cannot read {}", source.display()))?;
        let range = range.unwrap_or(0..file.metadata()?.len());
        self.call(Operation::Write, name, retry_for, async |path| {
            self.upload(path, &file, range.clone()).await
        })?;
        Ok(())
    }

    /// Evicts an object from the page cache, if the store is a local folder.
    pub fn evict_from_cache(&self, name: &str, length: u64) {
        if let Ok(url) = Url::parse(&self.url)
            && url.scheme() == "file"
            && let Ok(folder) = url.to_file_path()
            && let Ok(file) = File::open(folder.join(name))
        {
            disk::evict_from_cache(&file, length);
        }
    }

    /// Removes an object, if it exists.
    pub fn remove(&self, name: &str, retry_for: Duration) -> Result<()> {
        self.call(Operation::Remove, name, retry_for, async |path| {
            self.store.delete(path).await
        })?;
        Ok(())
    }

    /// Runs `request` on an object, with retries. Returns `None` if an object to read or remove
    /// does not exist.
    fn call<T>(
        &self,
        operation: Operation,
        name: &str,
        retry_for: Duration,
        request: impl AsyncFn(&ObjectPath) -> object_store::Result<T>,
    ) -> Result<Option<T>> {
        let started = Instant::now();
        let path = ObjectPath::from(name);
        if retry_for.is_zero() && self.is_cooling_down() {
            bail!("{} does not answer", self.url);
        }
        let may_be_missing = matches!(operation, Operation::Read | Operation::Remove);
        let retries_forever = retry_for == Duration::MAX;
        loop {
            if self.is_cancelled.load(Ordering::Relaxed) {
                bail!("the request to {} was cancelled", self.url);
            }
            let error = match self.runtime.block_on(request(&path)) {
                Ok(value) => {
                    *lock(&self.failed_at) = None;
                    return Ok(Some(value));
                }
                Err(object_store::Error::NotFound { .. }) if may_be_missing => return Ok(None),
                Err(error) => error,
            };
            *lock(&self.failed_at) = Some(Instant::now());
            let diagnosis = diagnose(&error);
            if started.elapsed() >= retry_for || (diagnosis.is_permanent && !retries_forever) {
                let context = format!("cannot {} {}", variant_name(operation), self.url_of(name));
                // Callers recognise a full disk by its I/O error.
                if let Some(code) = os_error_code(&error) {
                    return Err(io::Error::from_raw_os_error(code)).context(context);
                }
                bail!("{context}: {}", clip(&diagnosis.message, 300));
            }
            std::thread::sleep(RETRY_INTERVAL);
        }
    }

    fn is_cooling_down(&self) -> bool {
        lock(&self.failed_at).is_some_and(|at| at.elapsed() <= COOLDOWN)
    }

    /// Makes one attempt to upload a range of a file, in parts if it is large.
    async fn upload(
        &self,
        path: &ObjectPath,
        file: &File,
        range: Range<u64>,
    ) -> object_store::Result<()> {
        let mut writer =
            BufWriter::with_capacity(self.store.clone(), path.clone(), PART_BYTES as usize)
                .with_max_concurrency(CONCURRENT_PARTS);
        for start in range.clone().step_by(PART_BYTES as usize) {
            let sent = match read_part(file, start, PART_BYTES.min(range.end - start)) {
                Ok(part) => writer.put(part).await,
                Err(error) => Err(local_file_error(error)),
            };
            if let Err(error) = sent {
                writer.abort().await?;
                return Err(error);
            }
        }
        let finished = writer.shutdown().await;
        finished.map_err(|error| error.downcast().unwrap_or_else(local_file_error))
    }
}

fn read_part(mut file: &File, start: u64, length: u64) -> io::Result<Bytes> {
    let mut part = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(start))?;
    file.take(length).read_to_end(&mut part)?;
    Ok(part.into())
}

fn local_file_error(error: io::Error) -> object_store::Error {
    object_store::Error::Generic {
        store: "the local file",
        source: error.into(),
    }
}

fn open_store(url: &str) -> Result<Arc<dyn ObjectStore>> {
    let url = Url::parse(url).context("write it like s3://bucket/folder or file:///mnt/folder")?;
    ensure!(
        url.password().is_none(),
        "credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    );
    ensure!(
        matches!(url.query(), None | Some("credentials=ambient")),
        "it may end in ?credentials=ambient only"
    );
    match url.scheme() {
        "s3" => open_s3(&url),
        "file" => open_folder(&url),
        _ => bail!("it must start with s3:// or file://"),
    }
}

fn open_s3(url: &Url) -> Result<Arc<dyn ObjectStore>> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_keys = is_set("AWS_ACCESS_KEY_ID") && is_set("AWS_SECRET_ACCESS_KEY");
    // Without keys the library would ask the cloud's metadata address, so the user must opt in.
    ensure!(
        has_keys || url.query() == Some("credentials=ambient"),
        "there are no credentials for it; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
         or add ?credentials=ambient to --store, to use this machine's cloud role"
    );
    let endpoint = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok());
    if let Some(endpoint) = endpoint {
        ensure!(
            Url::parse(&endpoint).is_ok_and(|url| url.has_host()),
            "the endpoint '{endpoint}' is not a URL"
        );
        ensure!(
            !endpoint.starts_with("http:") || is_set("AWS_ALLOW_HTTP"),
            "the endpoint {endpoint} is not encrypted; set AWS_ALLOW_HTTP=true if that is meant"
        );
    }
    let name = url
        .host_str()
        .context("it names no bucket; write it like s3://bucket/folder")?;
    let retry = RetryConfig {
        max_retries: 1,
        ..RetryConfig::default()
    };
    // The library's HTTP client panics if the process has no default TLS provider.
    crawlhost_fetch::install_crypto();
    let store = AmazonS3Builder::from_env()
        .with_bucket_name(name)
        .with_retry(retry)
        .build()?;
    let prefix = ObjectPath::from_url_path(url.path())?;
    Ok(Arc::new(PrefixStore::new(store, prefix)))
}

/// Opens a local folder as a store. Only the first write creates the folder, so that reading a
/// mistyped path leaves nothing behind.
fn open_folder(url: &Url) -> Result<Arc<dyn ObjectStore>> {
    let Ok(path) = url.to_file_path() else {
        bail!("write it with three slashes: file:///mnt/x");
    };
    let prefix = ObjectPath::from_absolute_path(path.components().collect::<PathBuf>())?;
    let store = LocalFileSystem::new().with_fsync(true);
    Ok(Arc::new(PrefixStore::new(store, prefix)))
}

/// What a failed request means to the caller.
struct Diagnosis {
    /// S3's own explanation if it gave one, and otherwise the text of the root cause.
    message: String,
    /// True if the store rejected the request with status 400, 401, 403 or 404.
    is_permanent: bool,
}

/// Classifies an error. This is the only function that depends on the library's wording.
///
/// The library has no variant for status 400, reports every failed listing as `Generic`, and keeps
/// the type that holds the status and the body private. Those can only be read from its message.
fn diagnose(error: &object_store::Error) -> Diagnosis {
    use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
    const PERMANENT_STATUSES: [&str; 4] = ["400 Bad", "401 Unauth", "403 Forbidden", "404 Not"];

    let cause = root_cause(error).to_string();
    let is_permanent = match error {
        NotFound { .. } | PermissionDenied { .. } | Unauthenticated { .. } => true,
        _ => PERMANENT_STATUSES
            .iter()
            .any(|status| cause.contains(status)),
    };
    // S3 explains an error in the response's XML body.
    let message = match cause.split_once("<Message>") {
        Some((_, rest)) => rest.split('<').next().unwrap_or_default().into(),
        None => cause,
    };
    Diagnosis {
        message,
        is_permanent,
    }
}

fn os_error_code(error: &object_store::Error) -> Option<i32> {
    root_cause(error)
        .downcast_ref::<io::Error>()?
        .raw_os_error()
}

fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    while let Some(source) = error.source() {
        error = source;
    }
    error
}

#[cfg(test)]
mod tests {
    use object_store::ClientOptions;
    use object_store::client::{
        HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService,
    };

    use super::*;

    /// An HTTP client that answers every request with an S3 error of this status, without a socket.
    #[derive(Clone, Copy, Debug)]
    struct FailingS3(u16);

    #[async_trait::async_trait]
    impl HttpService for FailingS3 {
        async fn call(&self, _request: HttpRequest) -> Result<HttpResponse, HttpError> {
            let body = String::from("<Error><Code>X</Code><Message>Not today</Message></Error>");
            let mut response = HttpResponse::new(body.into());
            *response.status_mut() = self.0.try_into().unwrap();
            Ok(response)
        }
    }

    impl HttpConnector for FailingS3 {
        fn connect(&self, _options: &ClientOptions) -> object_store::Result<HttpClient> {
            Ok(HttpClient::new(*self))
        }
    }

    /// Returns the library's errors for a write and for a listing that get this status.
    fn errors_for(status: u16) -> [object_store::Error; 2] {
        let store = AmazonS3Builder::new()
            .with_http_connector(FailingS3(status))
            .with_endpoint("https://s3.invalid")
            .with_bucket_name("bucket")
            .with_access_key_id("id")
            .with_secret_access_key("secret")
            .with_retry(RetryConfig {
                max_retries: 0,
                ..RetryConfig::default()
            })
            .build()
            .unwrap();
        StoreRuntime::start().unwrap().block_on(async {
            let write = store.put(&"name".into(), "content".into()).await;
            let list = store.list(None).try_collect::<Vec<_>>().await;
            [write.unwrap_err(), list.unwrap_err()]
        })
    }

    #[test]
    fn a_rejection_is_permanent_and_has_the_stores_own_message() {
        for status in [400, 401, 403, 404] {
            for error in errors_for(status) {
                let diagnosis = diagnose(&error);
                assert!(diagnosis.is_permanent, "{error}");
                assert_eq!(diagnosis.message, "Not today");
            }
        }
    }

    #[test]
    fn other_failures_are_worth_retrying() {
        for status in [408, 409, 429, 500, 503] {
            for error in errors_for(status) {
                assert!(!diagnose(&error).is_permanent, "{error}");
            }
        }
    }
}
