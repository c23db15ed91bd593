//! The running crawl's socket: a line of JSON each way, in a folder that only its owner can enter.

use std::fs::DirBuilder;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use crawlhost_util::os::with_socket_path;
use serde::Serialize;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::request::ControlRequest;
use super::service::Controller;
use crate::crawl_dir::CrawlDir;
use crate::error::Stopped;
use crate::thread;

const SOCKET_NAME: &str = "socket";
/// The wait after a failure to take a connection, such as for want of descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// After this long without an answer to a question, the client says what it waits for.
const PATIENCE: Duration = Duration::from_secs(5);

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes())
}

/// Closes and removes the socket when it is dropped.
pub struct SocketGuard {
    folder: PathBuf,
    acceptor: Option<AbortHandle>,
}

impl Drop for SocketGuard {
    fn drop(&mut self) {
        if let Some(acceptor) = &self.acceptor {
            acceptor.abort();
        }
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}

/// Lets other processes reach the controller. The caller holds the folder's lock.
pub fn serve(controller: Arc<Controller>, runtime: &Handle) -> Result<SocketGuard> {
    let folder = controller.dir().control();
    // A run that was killed has left its socket behind.
    let _ = std::fs::remove_dir_all(&folder);
    DirBuilder::new().mode(0o700).create(&folder)?;
    let mut guard = SocketGuard {
        folder,
        acceptor: None,
    };
    let listener = with_socket_path(&guard.folder, SOCKET_NAME, UnixListener::bind)?;
    listener.set_nonblocking(true)?;
    let _context = runtime.enter();
    let listener = tokio::net::UnixListener::from_std(listener)?;
    let task = runtime.spawn(async move {
        loop {
            if accept(&listener, controller.clone()).await.is_err() {
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    });
    guard.acceptor = Some(task.abort_handle());
    Ok(guard)
}

/// Each client gets a thread, since an answer may block or run plugins.
async fn accept(
    listener: &tokio::net::UnixListener,
    controller: Arc<Controller>,
) -> io::Result<()> {
    let (stream, _) = listener.accept().await?;
    let stream = stream.into_std()?;
    stream.set_nonblocking(false)?;
    thread::builder("control").spawn(move || answer_client(&stream, &controller))?;
    Ok(())
}

fn answer_client(stream: &UnixStream, controller: &Controller) -> io::Result<()> {
    for line in BufReader::new(stream).lines() {
        let request = serde_json::from_str(&line?)
            .context("the crawl runs another version of crawlhost; use that one");
        let is_abandoned = || has_hung_up(stream).unwrap_or(true);
        match request.and_then(|request| controller.answer_unless_abandoned(request, &is_abandoned))
        {
            // Closing the connection tells the client to open the crawl's folder itself.
            Err(error) if error.is::<Stopped>() => break,
            answer => send(stream, &answer.map_err(|error| format!("{error:#}")))?,
        }
    }
    Ok(())
}

/// A client sends nothing while it waits for an answer, so all that a read can find is the end.
fn has_hung_up(mut stream: &UnixStream) -> io::Result<bool> {
    stream.set_nonblocking(true)?;
    let is_waiting = stream
        .read(&mut [0])
        .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
    stream.set_nonblocking(false)?;
    Ok(!is_waiting)
}

pub struct ControlClient(BufReader<UnixStream>);

impl ControlClient {
    /// Returns `None` if no crawl is listening.
    pub fn connect(dir: &CrawlDir) -> Result<Option<Self>> {
        match with_socket_path(&dir.control(), SOCKET_NAME, UnixStream::connect) {
            Ok(stream) => Ok(Some(Self(BufReader::new(stream)))),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                bail!(
                    "only the user who runs the crawl in {} can reach it",
                    dir.root.display()
                )
            }
            Err(_) => Ok(None),
        }
    }

    /// Fails with [`Stopped`] if the crawl hangs up.
    pub fn ask(&mut self, request: &ControlRequest) -> Result<Value> {
        send(self.0.get_ref(), request).context(Stopped)?;
        // A change, such as a prune, is expected to take long.
        if !request.changes_the_crawl() && !self.answers_within(PATIENCE).context(Stopped)? {
            tracing::warn!(
                "still waiting for the crawl, which is busy or suspended; `fg` or `kill -CONT` wakes a suspended one"
            );
        }
        let mut line = String::new();
        self.0.read_line(&mut line).context(Stopped)?;
        let answer: Result<Value, String> = serde_json::from_str(&line).context(Stopped)?;
        answer.map_err(anyhow::Error::msg)
    }

    fn answers_within(&mut self, time: Duration) -> io::Result<bool> {
        self.0.get_ref().set_read_timeout(Some(time))?;
        let waited = self.0.fill_buf();
        let is_silent = waited.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        self.0.get_ref().set_read_timeout(None)?;
        Ok(!is_silent)
    }
}
