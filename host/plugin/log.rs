//! A plugin's messages, and ours about it, at a bounded rate.

use std::sync::Mutex;
use std::time::Instant;

use crawlhost_util::format::clip;
use crawlhost_util::sync::lock;

pub use crate::bindings::crawlhost::plugin::host::Level;

pub const MAX_LINE_BYTES: usize = 1000;

/// Lets a burst through, then one line in ten seconds.
struct RateLimiter {
    lines: f64,
    burst: f64,
    at: Instant,
    warned: bool,
}

impl RateLimiter {
    fn new(burst: f64) -> Mutex<Self> {
        Mutex::new(Self {
            lines: burst,
            burst,
            at: Instant::now(),
            warned: false,
        })
    }

    fn spend(&mut self, name: &str, line: impl FnOnce() -> String) {
        let since = std::mem::replace(&mut self.at, Instant::now());
        self.lines = (self.lines + (self.at - since).as_secs_f64() / 10.0).min(self.burst);
        if self.lines >= 1.0 {
            self.lines -= 1.0;
            tracing::info!(plugin = name, "plugin {name}: {}", line());
        } else if !std::mem::replace(&mut self.warned, true) {
            tracing::info!("plugin {name}: too many messages; from here on most are left out");
        }
    }
}

pub struct Log {
    name: String,
    debug: bool,
    own: Mutex<RateLimiter>,
    /// Apart, so that a plugin cannot drown out the report of its own faults.
    faults: Mutex<RateLimiter>,
}

impl Log {
    pub fn new(name: &str, debug: bool) -> Self {
        Self {
            name: name.into(),
            debug,
            own: RateLimiter::new(if debug { 1000.0 } else { 100.0 }),
            faults: RateLimiter::new(5.0),
        }
    }

    pub fn write(&self, level: Level, message: &str) {
        let label = match level {
            Level::Debug if !self.debug => return,
            Level::Debug => "debug: ",
            Level::Info => "",
            Level::Warning => "warning: ",
            Level::Error => "error: ",
        };
        lock(&self.own).spend(&self.name, || {
            format!("{label}{}", clip(message.trim_end(), MAX_LINE_BYTES))
        });
    }

    pub fn fault(&self, message: impl FnOnce() -> String) {
        lock(&self.faults).spend(&self.name, message);
    }
}
