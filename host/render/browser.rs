//! The browser's processes. They end with ours: the browser quits when its pipe closes, and Linux kills it besides.

use std::io::{BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use chromiumoxide_cdp::cdp::browser_protocol::browser::{CloseParams, GetVersionParams};
use crawlhost_util::format::clip;
use crawlhost_util::sync::lock;
use rustix::process::{Pid, Signal};

use crate::protocol::CdpConnection;
use crate::{RenderConfig, launch, sandbox};

const CLOSING_TIME: Duration = Duration::from_secs(2);
/// After the browser has failed to start, pages fall back at once for this long.
const REST: Duration = Duration::from_secs(60);

pub struct Browser {
    pub link: Arc<CdpConnection>,
    child: Mutex<Option<Child>>,
}

impl Browser {
    /// The calling thread must last as long as the browser is wanted.
    fn start(setup: &RenderConfig, profile: &Path) -> Result<Self> {
        sandbox::make_profile(setup, profile)?;
        let (mut command, (ours, theirs)) = (launch::command(setup, profile), UnixStream::pair()?);
        command
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::piped());
        // In a group of its own, a Ctrl-C does not reach it, and one signal ends all of it.
        command.process_group(0);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        #[cfg(target_os = "linux")]
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::set_parent_process_death_signal(Some(
                    Signal::KILL,
                ))?)
            });
        }
        let mut child = command.spawn()?;
        drop(command);
        let (complaints, (tell, last_words)) = (child.stderr.take(), crossbeam_channel::bounded(1));
        std::thread::Builder::new()
            .name("browser-log".into())
            .spawn(move || tell.send(complaints.map(cause_in)))?;
        let browser = Self {
            link: CdpConnection::open(ours, setup.max_size)?,
            child: Mutex::new(Some(child)),
        };
        if let Err(error) = browser.link.call(None, &GetVersionParams::default()) {
            browser.end();
            let said = last_words
                .recv_timeout(CLOSING_TIME)
                .ok()
                .flatten()
                .filter(|said| !said.is_empty());
            return Err(said.map_or(error, |said| anyhow!(said)));
        }
        Ok(browser)
    }

    pub fn end(&self) {
        let Some(mut child) = lock(&self.child).take() else {
            return;
        };
        // Left to itself, it also removes what it has put in the system's temporary folder.
        let (_, asked) = (
            self.link.send(None, &CloseParams::default(), None),
            Instant::now(),
        );
        while self.link.is_open() && asked.elapsed() < CLOSING_TIME {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL);
        let _ = child.wait();
    }
}

/// As root, tries whether the browser starts as another user and with its sandbox, before any page depends on that.
pub fn check_sandbox(setup: &RenderConfig) -> Result<()> {
    if !sandbox::changes_user(setup) {
        return Ok(());
    }
    let profile = sandbox::profile(setup, Path::new(&format!("trial-{}", fastrand::u64(..))))?;
    let started = Browser::start(setup, &profile).map(|browser| browser.end());
    let _ = std::fs::remove_dir_all(&profile);
    started.map_err(|error| {
        anyhow!(
            "as root, {} runs as the user nobody so that its sandbox works, but it does not start that way: {error:#}; \
             crawl as another user, or accept the risk with --no-browser-sandbox",
            setup.program.display()
        )
    })
}

/// Reads a log to its end, for the line that best says why the browser stopped.
fn cause_in(log: impl Read) -> String {
    let (mut log, mut line, mut cause) = (BufReader::new(log), Vec::new(), String::new());
    while log
        .by_ref()
        .take(4096)
        .read_until(b'\n', &mut line)
        .is_ok_and(|read| read > 0)
    {
        let text = String::from_utf8_lossy(line.trim_ascii());
        if !text.is_empty() && !cause.contains("FATAL") {
            cause = clip(&text, 400).into();
        }
        line.clear();
    }
    cause
}

enum State {
    Unstarted,
    Running(Arc<Browser>),
    Failed(Instant, String),
    Closed,
}

/// Has one browser at a time, and starts another if that one dies.
pub struct Supervisor {
    profile: PathBuf,
    state: Mutex<State>,
}

impl Supervisor {
    pub fn new(profile: PathBuf) -> Self {
        Self {
            profile,
            state: Mutex::new(State::Unstarted),
        }
    }

    pub fn browser(&self, setup: &RenderConfig) -> Result<Arc<Browser>, String> {
        let mut state = lock(&self.state);
        match &*state {
            State::Running(browser) if browser.link.is_open() => return Ok(browser.clone()),
            State::Running(browser) => browser.end(),
            State::Failed(at, why) if at.elapsed() < REST => return Err(why.clone()),
            State::Closed => return Err("the crawl has ended".into()),
            State::Unstarted | State::Failed(..) => {}
        }
        let started = Browser::start(setup, &self.profile).map(Arc::new);
        let started = started
            .map_err(|error| format!("{} does not start: {error:#}", setup.program.display()));
        *state = match &started {
            Ok(browser) => State::Running(browser.clone()),
            Err(why) => {
                tracing::warn!(
                    "{why}; pages are stored as they came, and --refresh renders them once that is mended"
                );
                State::Failed(Instant::now(), why.clone())
            }
        };
        started
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        if let State::Running(browser) = std::mem::replace(&mut *state, State::Closed) {
            browser.end();
        }
        let _ = std::fs::remove_dir_all(&self.profile);
    }
}
