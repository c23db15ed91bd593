//! Starts and stops the browser's processes.
//!
//! They never outlive ours: the browser quits when its pipe closes, and on Linux the kernel also
//! kills it.

use std::io::{BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crawlhost_util::format::clip;
use crawlhost_util::sync::lock;
use rustix::process::{Pid, Signal};

use crate::config::RenderConfig;
use crate::connection::CdpConnection;
use crate::messages::{CloseBrowser, GetVersion};
use crate::{launch, sandbox};

/// How long the browser gets to exit before it is killed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A running browser.
pub struct Browser {
    pub connection: Arc<CdpConnection>,
    /// `None` once the browser has been stopped.
    child: Mutex<Option<Child>>,
}

impl Browser {
    /// Starts a browser with an empty profile, and waits until it answers.
    ///
    /// On Linux the browser is killed when the calling thread exits, so that thread must last as
    /// long as the browser is needed.
    pub fn start(config: &RenderConfig, profile: &Path) -> Result<Self> {
        sandbox::create_profile_dir(config, profile)?;
        let (our_end, browser_end) = UnixStream::pair()?;
        let mut child = spawn(config, profile, browser_end)?;

        let stderr = child.stderr.take();
        let (reason_sender, exit_reason) = crossbeam_channel::bounded(1);
        std::thread::Builder::new()
            .name("browser-log".into())
            .spawn(move || reason_sender.send(stderr.and_then(read_exit_reason)))?;

        let browser = Self {
            connection: CdpConnection::open(our_end, config.max_reply_bytes())?,
            child: Mutex::new(Some(child)),
        };
        if let Err(error) = browser.connection.call(None, &GetVersion {}) {
            browser.stop();
            return Err(match exit_reason.recv_timeout(EXIT_TIMEOUT) {
                Ok(Some(reason)) => anyhow!(reason),
                _ => error,
            });
        }
        Ok(browser)
    }

    /// Asks the browser to exit, then kills whatever is left of it.
    pub fn stop(&self) {
        let Some(mut child) = lock(&self.child).take() else {
            return;
        };
        // A browser that exits by itself also removes its files from the temporary directory.
        self.connection.send(None, &CloseBrowser {}, None);
        let asked_at = Instant::now();
        while self.connection.is_open() && asked_at.elapsed() < EXIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL);
        let _ = child.wait();
    }
}

/// Spawns the browser's process. Our copies of `pipe` are closed on return, so that the other end
/// sees the browser exit.
fn spawn(config: &RenderConfig, profile: &Path, pipe: UnixStream) -> std::io::Result<Child> {
    let mut command = launch::command(config, profile);
    command
        .stdin(OwnedFd::from(pipe.try_clone()?))
        .stdout(OwnedFd::from(pipe))
        .stderr(Stdio::piped());
    // In a process group of its own, Ctrl-C does not reach it, and one signal kills all of it.
    command.process_group(0);
    crawlhost_util::os::kill_with_parent(&mut command);

    command.spawn()
}

/// Checks that the browser starts as another user and with its sandbox, before any page depends on
/// that. Does nothing unless we are root.
pub fn check_sandbox(config: &RenderConfig) -> Result<()> {
    if !sandbox::changes_user(config) {
        return Ok(());
    }
    let unique_name = format!("trial-{}", fastrand::u64(..));
    let profile = sandbox::profile_dir(config, Path::new(&unique_name))?;
    let result = match Browser::start(config, &profile) {
        Ok(browser) => {
            browser.stop();
            Ok(())
        }
        Err(error) => Err(anyhow!(
            "as root, {} runs as the user nobody so that its sandbox works, but it does not start that way: {error:#}; \
             crawl as another user, or accept the risk with --no-browser-sandbox",
            config.program.display()
        )),
    };
    let _ = std::fs::remove_dir_all(&profile);
    result
}

/// Reads the browser's log to its end, and returns the line that best explains why it exited: the
/// first fatal error, or else the last line.
fn read_exit_reason(log: impl Read) -> Option<String> {
    let mut log = BufReader::new(log);
    let mut line = Vec::new();
    let mut reason: Option<String> = None;
    while let Ok(1..) = log.by_ref().take(4096).read_until(b'\n', &mut line) {
        let text = String::from_utf8_lossy(line.trim_ascii());
        let found_fatal = reason
            .as_ref()
            .is_some_and(|reason| reason.contains("FATAL"));
        if !text.is_empty() && !found_fatal {
            reason = Some(clip(&text, 400).into());
        }
        line.clear();
    }
    reason
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_reason_is_the_first_fatal_line_or_else_the_last() {
        let reason = |log: &str| read_exit_reason(log.as_bytes());
        assert_eq!(reason("one\ntwo\n\n").unwrap(), "two");
        assert_eq!(reason("one\nFATAL: a\nFATAL: b\nend").unwrap(), "FATAL: a");
        assert_eq!(reason(" \n"), None);
    }
}
