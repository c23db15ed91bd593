//! A blocking client for an object store.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use crawlhost_util::disk;
use crawlhost_util::format::{clip, variant_name};
use crawlhost_util::sync::lock;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::local::LocalFileSystem;
use object_store::path::Path as ObjectPath;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use url::Url;

use crate::failure::{diagnose, is_past_the_end, os_error_code};
use crate::runtime::StoreRuntime;
use crate::s3;

const PART_BYTES: u64 = 8 << 20;
const CONCURRENT_PARTS: usize = 4;
/// How many names S3 gives in answer to one request.
const NAMES_PER_PAGE: usize = 1000;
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
    guard: Arc<OnceLock<Guard>>,
}

/// An object that must have this content for an upload to be completed.
struct Guard {
    name: &'static str,
    content: String,
}

#[derive(Debug, thiserror::Error)]
#[error("another folder has taken the store over")]
pub struct GuardFailed;

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Read,
    List,
    Write,
    Remove,
}

impl Bucket {
    /// Checks the value of `--store` and makes a client, without sending any request. `ca_file` has
    /// more certificate authorities to trust.
    pub fn open(url: &str, ca_file: Option<&Path>) -> Result<Self> {
        let context = || format!("--store {}", without_login(url));
        Ok(Self {
            store: open_store(url, ca_file).with_context(context)?,
            runtime: Arc::new(StoreRuntime::start().with_context(context)?),
            url: Self::canonical_url(url),
            original_url: url.into(),
            failed_at: Arc::default(),
            is_cancelled: Arc::default(),
            guard: Arc::default(),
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

    /// Reads part of an object, which must exist. What lies past its end is left out.
    pub fn get_range(&self, name: &str, range: Range<u64>, retry_for: Duration) -> Result<Bytes> {
        let bytes = self.call(Operation::Read, name, retry_for, async |path| {
            let result = self.store.get_range(path, range.clone()).await;
            // A prune may have shortened the object, and then no retry would ever succeed.
            if result.as_ref().is_err_and(is_past_the_end) {
                return Ok(Bytes::new());
            }
            result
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

    /// Of the names in a folder that `is_wanted` accepts, returns the one that sorts first. From S3,
    /// which lists in that order, this takes one request however many objects the folder has.
    pub fn first_name(
        &self,
        folder: &str,
        is_wanted: impl Fn(&str) -> bool,
        retry_for: Duration,
    ) -> Result<Option<String>> {
        let limit = match self.local_folder() {
            Some(_) => usize::MAX,
            None => NAMES_PER_PAGE,
        };
        let objects = self.call(Operation::List, folder, retry_for, async |path| {
            let objects = self.store.list(Some(path)).take(limit);
            objects.try_collect::<Vec<_>>().await
        })?;
        let objects = objects.unwrap_or_default();
        let names = objects
            .iter()
            .filter_map(|object| object.location.filename());
        Ok(names.filter(|name| is_wanted(name)).min().map(String::from))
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
        let is_stored = self.call(Operation::Write, name, retry_for, async |path| {
            self.upload(path, &file, range.clone(), self.guard.get())
                .await
        })?;
        ensure!(is_stored == Some(true), GuardFailed);
        Ok(())
    }

    /// From now on, [`Self::put_file`] fails with [`GuardFailed`] unless the object `name` has this
    /// content just before an upload completes. Conditional writes would leave no gap at all, but
    /// some servers ignore or refuse them.
    pub fn guard_uploads(&self, name: &'static str, content: String) {
        self.guard.get_or_init(|| Guard { name, content });
    }

    /// Evicts an object from the page cache, if the store is a local folder.
    pub fn evict_from_cache(&self, name: &str, length: u64) {
        if let Some(folder) = self.local_folder()
            && let Ok(file) = File::open(folder.join(name))
        {
            disk::evict_from_cache(&file, length);
        }
    }

    /// Returns the store's path, if it is a local folder.
    fn local_folder(&self) -> Option<PathBuf> {
        let url = Url::parse(&self.url).ok()?;
        if url.scheme() != "file" {
            return None;
        }
        url.to_file_path().ok()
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
            let diagnosis = diagnose(&error);
            // A store that refuses one request does answer, and may well grant the next.
            if !diagnosis.is_permanent {
                *lock(&self.failed_at) = Some(Instant::now());
            }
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

    /// Makes one attempt to upload a range of a file, in parts if it is large. Returns false, and
    /// stores nothing, if the guard no longer holds at the end.
    async fn upload(
        &self,
        path: &ObjectPath,
        file: &File,
        range: Range<u64>,
        guard: Option<&Guard>,
    ) -> object_store::Result<bool> {
        let read = |start: u64| {
            read_part(file, start, PART_BYTES.min(range.end - start)).map_err(local_file_error)
        };
        // Only an upload in parts has a last step that is quick, however slow the link.
        if range.is_empty() || (guard.is_none() && range.end - range.start <= PART_BYTES) {
            self.store.put(path, read(range.start)?.into()).await?;
            return Ok(true);
        }
        let mut upload = self.store.put_multipart(path).await?;
        let starts = stream::iter(range.clone().step_by(PART_BYTES as usize));
        let parts = starts.map(|start| Ok(upload.put_part(read(start)?.into())));
        let sent: object_store::Result<()> = parts
            .try_buffer_unordered(CONCURRENT_PARTS)
            .try_collect()
            .await;
        let may_complete = match (sent, guard) {
            (Ok(()), Some(guard)) => self.holds(guard).await,
            (sent, _) => sent.map(|()| true),
        };
        if let Ok(true) = may_complete {
            upload.complete().await?;
        } else {
            // If this fails too, the parts stay until a lifecycle rule removes them.
            let _ = upload.abort().await;
        }
        may_complete
    }

    async fn holds(&self, guard: &Guard) -> object_store::Result<bool> {
        let object = self.store.get(&guard.name.into()).await?;
        Ok(object.bytes().await? == guard.content)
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

/// Leaves a user name and a password out of a URL, which need not be valid.
fn without_login(url: &str) -> String {
    let Some((before, after)) = url.rsplit_once('@') else {
        return url.into();
    };
    match before.split_once("://") {
        Some((scheme, _)) => format!("{scheme}://{after}"),
        None => after.into(),
    }
}

fn open_store(url: &str, ca_file: Option<&Path>) -> Result<Arc<dyn ObjectStore>> {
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
        "s3" => s3::open(&url, ca_file),
        "file" => open_folder(&url),
        _ => bail!("it must start with s3:// or file://"),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guarded_upload_leaves_no_trace_once_its_guard_has_changed() {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("source");
        let url = format!("file://{}/store", folder.path().display());
        let bucket = Bucket::open(&url, None).unwrap();
        let upload = |content: &str| {
            std::fs::write(&source, content).unwrap();
            bucket.put_file("files/a", &source, None, Duration::MAX)
        };
        bucket.put("owner", "me", Duration::MAX).unwrap();
        bucket.guard_uploads("owner", "me".into());
        upload("first").unwrap();
        bucket.put("owner", "another", Duration::MAX).unwrap();
        assert!(upload("second").unwrap_err().is::<GuardFailed>());
        assert_eq!(
            bucket.list("files", Duration::MAX).unwrap(),
            [("a".into(), 5)]
        );
    }
}
