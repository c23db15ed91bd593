//! An object store, with calls that block. Only this file knows the library.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use crawlhost_util::disk;
use crawlhost_util::format::{clip, name_of};
use crawlhost_util::sync::lock;
use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::io::AsyncWriteExt;
use url::Url;

use crate::runtime::StoreRuntime;

const PART_BYTES: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 4;
/// After a failure, a call with no patience is not even tried for this long.
const REST: Duration = Duration::from_secs(10);

/// Each call that takes a `patience` tries again for that long.
#[derive(Clone)]
pub struct Bucket {
    store: Arc<dyn ObjectStore>,
    runtime: Arc<StoreRuntime>,
    /// Without a final slash or a query.
    pub url: String,
    /// With its query, for opening it again.
    pub given: String,
    failed_at: Arc<Mutex<Option<Instant>>>,
}

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Read,
    List,
    Write,
    Remove,
}

fn s3(url: &Url) -> Result<Arc<dyn ObjectStore>> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    // Without keys the library would ask the cloud's metadata address, which nobody should be led to unawares.
    ensure!(
        is_set("AWS_ACCESS_KEY_ID") && is_set("AWS_SECRET_ACCESS_KEY")
            || url.query() == Some("credentials=ambient"),
        "there are no credentials for it; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
         or add ?credentials=ambient to --store, to use this machine's cloud role"
    );
    let endpoints = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].map(std::env::var);
    if let Some(endpoint) = endpoints.into_iter().flatten().next() {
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
    Ok(Arc::new(PrefixStore::new(
        store,
        object_store::path::Path::from_url_path(url.path())?,
    )))
}

/// It is made by the first write, so that reading a mistyped one leaves nothing behind.
fn folder(url: &Url) -> Result<Arc<dyn ObjectStore>> {
    let path = url
        .to_file_path()
        .map_err(|()| anyhow!("write it with three slashes: file:///mnt/x"))?;
    let prefix =
        object_store::path::Path::from_absolute_path(path.components().collect::<PathBuf>())?;
    Ok(Arc::new(PrefixStore::new(
        LocalFileSystem::new().with_fsync(true),
        prefix,
    )))
}

impl Bucket {
    pub fn open(text: &str) -> Result<Self> {
        let open = || {
            let url = Url::parse(text)
                .context("write it like s3://bucket/folder or file:///mnt/folder")?;
            ensure!(
                url.password().is_none(),
                "credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            );
            ensure!(
                matches!(url.query(), None | Some("credentials=ambient")),
                "it may end in ?credentials=ambient only"
            );
            let store = match url.scheme() {
                "s3" => s3(&url)?,
                "file" => folder(&url)?,
                _ => bail!("it must start with s3:// or file://"),
            };
            Ok(Self {
                store,
                runtime: Arc::new(StoreRuntime::start()?),
                url: Self::name_of(text),
                given: text.into(),
                failed_at: Arc::default(),
            })
        };
        open().with_context(|| format!("--store {}", text.rsplit('@').next().unwrap_or_default()))
    }

    /// One spelling of a store's URL.
    pub fn name_of(url: &str) -> String {
        let url = Url::parse(url).map_or(url.into(), String::from);
        url.split('?')
            .next()
            .unwrap_or_default()
            .trim_end_matches('/')
            .into()
    }

    pub fn url_of(&self, name: &str) -> String {
        format!("{}/{name}", self.url)
    }

    /// `None` if there is no such object.
    fn call<T>(
        &self,
        doing: Operation,
        name: &str,
        patience: Duration,
        call: impl AsyncFn(&object_store::path::Path) -> object_store::Result<T>,
    ) -> Result<Option<T>> {
        let (start, path) = (Instant::now(), name.into());
        let failed_at = || lock(&self.failed_at);
        ensure!(
            !patience.is_zero() || failed_at().is_none_or(|at| at.elapsed() > REST),
            "{} does not answer",
            self.url
        );
        loop {
            let error = match self.runtime.block_on(call(&path)) {
                Err(object_store::Error::NotFound { .. })
                    if matches!(doing, Operation::Read | Operation::Remove) =>
                {
                    return Ok(None);
                }
                Err(error) => error,
                Ok(answer) => {
                    *failed_at() = None;
                    return Ok(Some(answer));
                }
            };
            *failed_at() = Some(Instant::now());
            let error = anyhow::Error::from(error);
            let cause = error.root_cause().to_string();
            // S3 says what is wrong in XML.
            let said = cause
                .split_once("<Message>")
                .and_then(|(_, rest)| rest.split('<').next());
            let is_lasting = ["400 Bad", "401 Unauth", "403 Forbidden", "404 Not"]
                .iter()
                .any(|it| cause.contains(it));
            if start.elapsed() >= patience || is_lasting && patience < Duration::MAX {
                let what = format!("cannot {} {}", name_of(doing), self.url_of(name));
                // Callers recognise a full disk by its I/O error.
                let io_error = error.root_cause().downcast_ref::<std::io::Error>();
                if let Some(code) = io_error.and_then(std::io::Error::raw_os_error) {
                    return Err(std::io::Error::from_raw_os_error(code)).context(what);
                }
                bail!("{what}: {}", clip(said.unwrap_or(&cause), 300));
            }
            std::thread::sleep(Duration::from_millis(500));
        }
    }

    pub fn get(&self, name: &str, patience: Duration) -> Result<Option<Bytes>> {
        self.call(Operation::Read, name, patience, async |path| {
            self.store.get(path).await?.bytes().await
        })
    }

    pub fn get_range(&self, name: &str, range: Range<u64>, patience: Duration) -> Result<Bytes> {
        let bytes = self.call(Operation::Read, name, patience, async |path| {
            self.store.get_range(path, range.clone()).await
        })?;
        bytes.with_context(|| format!("{} is missing", self.url_of(name)))
    }

    pub fn size(&self, name: &str, patience: Duration) -> Result<Option<u64>> {
        self.call(Operation::Read, name, patience, async |path| {
            Ok(self.store.head(path).await?.size)
        })
    }

    /// The names within a folder, in order, with their sizes.
    pub fn list(&self, folder: &str, patience: Duration) -> Result<Vec<(String, u64)>> {
        let list = async |path: &_| self.store.list(Some(path)).try_collect::<Vec<_>>().await;
        let objects = self
            .call(Operation::List, folder, patience, list)?
            .unwrap_or_default()
            .into_iter();
        let mut names: Vec<_> = objects
            .filter_map(|it| Some((it.location.filename()?.to_owned(), it.size)))
            .collect();
        names.sort_unstable();
        Ok(names)
    }

    pub fn put(&self, name: &str, content: impl Into<Bytes>, patience: Duration) -> Result<()> {
        let content = content.into();
        self.call(Operation::Write, name, patience, async |path| {
            self.store.put(path, content.clone().into()).await
        })
        .map(drop)
    }

    /// All of a file, or the part in `range`.
    pub fn put_file(
        &self,
        name: &str,
        source: &Path,
        range: Option<Range<u64>>,
        patience: Duration,
    ) -> Result<()> {
        let file =
            File::open(source).with_context(|| format!("cannot read {}", source.display()))?;
        let range = range.unwrap_or(0..file.metadata()?.len());
        let part = |start: u64| {
            let (mut file, mut bytes) = (
                &file,
                Vec::with_capacity(PART_BYTES.min(range.end - start) as usize),
            );
            file.seek(SeekFrom::Start(start))?;
            file.take(PART_BYTES.min(range.end - start))
                .read_to_end(&mut bytes)
                .map(|_| Bytes::from(bytes))
        };
        let local = |error: std::io::Error| object_store::Error::Generic {
            store: "the local file",
            source: error.into(),
        };
        let upload = async |path: &_| {
            let writer = BufWriter::with_capacity(
                self.store.clone(),
                Clone::clone(path),
                PART_BYTES as usize,
            );
            let mut writer = writer.with_max_concurrency(PARTS_AT_ONCE);
            for start in range.clone().step_by(PART_BYTES as usize) {
                if let Err(error) = async { writer.put(part(start).map_err(local)?).await }.await {
                    return writer.abort().await.and(Err(error));
                }
            }
            writer
                .shutdown()
                .await
                .map_err(|error| error.downcast().unwrap_or_else(local))
        };
        self.call(Operation::Write, name, patience, upload)
            .map(drop)
    }

    /// Takes an object out of the system's cache, if the store is a folder.
    pub fn uncache(&self, name: &str, length: u64) {
        let folder = Url::parse(&self.url)
            .ok()
            .filter(|url| url.scheme() == "file");
        if let Some(file) =
            folder.and_then(|url| File::open(url.to_file_path().ok()?.join(name)).ok())
        {
            disk::uncache(&file, length);
        }
    }

    pub fn remove(&self, name: &str, patience: Duration) -> Result<()> {
        self.call(Operation::Remove, name, patience, async |path| {
            self.store.delete(path).await
        })
        .map(drop)
    }
}
