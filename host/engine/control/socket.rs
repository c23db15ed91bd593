//! The running crawl's socket: a line of JSON each way, in a folder that only its owner can enter.

use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde_json::Value;

use super::{ControlRequest, Controller};
use crate::crawl_dir::CrawlDir;
use crate::driver::Stopped;

const MAX_PATH_BYTES: usize = 100;

/// A socket's path must be short, so a long one goes by way of a descriptor for its folder.
fn with_path<T>(folder: &Path, act: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let path = folder.join("socket");
    if path.as_os_str().len() <= MAX_PATH_BYTES {
        return act(path);
    }
    let open = File::open(folder)?;
    act(format!("/proc/self/fd/{}/socket", open.as_raw_fd()).into())
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes())
}

/// Removes the socket when it is dropped.
pub struct SocketGuard(PathBuf);

impl Drop for SocketGuard {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

/// The caller holds the folder's lock.
pub fn serve(folder: &CrawlDir, desk: Arc<Controller>) -> Result<SocketGuard> {
    drop(SocketGuard(folder.control()));
    DirBuilder::new().mode(0o700).create(folder.control())?;
    let serving = SocketGuard(folder.control());
    let listener = with_path(&folder.control(), UnixListener::bind)?;
    std::thread::Builder::new()
        .name("control".into())
        .spawn(move || {
            for stream in listener.incoming() {
                let desk = desk.clone();
                // Plugins run on it, so it needs a stack as large as a worker's.
                let thread = std::thread::Builder::new()
                    .name("control".into())
                    .stack_size(crawlhost_plugin::STACK_BYTES);
                if stream
                    .and_then(|stream| thread.spawn(move || attend(&stream, &desk)))
                    .is_err()
                {
                    std::thread::sleep(std::time::Duration::from_millis(100));
                }
            }
        })?;
    Ok(serving)
}

fn attend(stream: &UnixStream, desk: &Controller) -> io::Result<()> {
    for line in BufReader::new(stream).lines() {
        let request = serde_json::from_str(&line?)
            .context("the crawl runs another version of crawlhost; use that one");
        match request.and_then(|request| desk.answer(request)) {
            // Hanging up tells the client to turn to the folder.
            Err(error) if error.is::<Stopped>() => break,
            answer => send(stream, &answer.map_err(|error| format!("{error:#}")))?,
        }
    }
    Ok(())
}

pub struct ControlClient(BufReader<UnixStream>);

impl ControlClient {
    /// `None` if no crawl is listening.
    pub fn connect(folder: &CrawlDir) -> Result<Option<Self>> {
        match with_path(&folder.control(), UnixStream::connect) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(anyhow!(
                "only the user who runs the crawl in {} can reach it",
                folder.root.display()
            )),
            other => Ok(other.ok().map(|stream| Self(BufReader::new(stream)))),
        }
    }

    pub fn ask(&mut self, request: &ControlRequest) -> Result<Value> {
        let mut line = String::new();
        send(self.0.get_ref(), request)
            .and_then(|()| self.0.read_line(&mut line))
            .context(Stopped)?;
        serde_json::from_str::<Result<Value, String>>(&line)
            .context(Stopped)?
            .map_err(anyhow::Error::msg)
    }
}
