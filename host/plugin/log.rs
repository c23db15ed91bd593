//! Logs a plugin's messages, and ours about it, at a limited rate.

use std::sync::Mutex;
use std::time::Instant;

use crawlhost_util::format::clip;
use crawlhost_util::sync::lock;

pub use crate::bindings::crawlhost::plugin::host::Level;

pub const MAX_LINE_BYTES: usize = 1000;
/// The interval between lines once a burst is used up.
const SECONDS_PER_LINE: f64 = 10.0;

/// A token bucket, in which a token is one line.
struct RateLimiter {
    tokens: f64,
    burst: f64,
    refilled_at: Instant,
    has_warned: bool,
}

impl RateLimiter {
    fn new(burst: f64) -> Self {
        Self {
            tokens: burst,
            burst,
            refilled_at: Instant::now(),
            has_warned: false,
        }
    }

    /// Logs a line if the rate allows. The first line that is dropped is replaced by a notice.
    fn log(&mut self, name: &str, line: impl FnOnce() -> String) {
        let now = Instant::now();
        let earned = (now - self.refilled_at).as_secs_f64() / SECONDS_PER_LINE;
        self.tokens = (self.tokens + earned).min(self.burst);
        self.refilled_at = now;
        if self.tokens >= 1.0 {
            self.tokens -= 1.0;
            tracing::info!(plugin = name, "plugin {name}: {}", line());
        } else if !self.has_warned {
            self.has_warned = true;
            tracing::info!("plugin {name}: too many messages; from here on most are left out");
        }
    }
}

/// The log of one version of a plugin.
pub struct Log {
    name: String,
    shows_debug: bool,
    message_limiter: Mutex<RateLimiter>,
    /// Faults have their own limit, so that a plugin's messages cannot crowd them out.
    fault_limiter: Mutex<RateLimiter>,
}

impl Log {
    pub fn new(name: &str, shows_debug: bool) -> Self {
        let burst = if shows_debug { 1000.0 } else { 100.0 };
        Self {
            name: name.into(),
            shows_debug,
            message_limiter: Mutex::new(RateLimiter::new(burst)),
            fault_limiter: Mutex::new(RateLimiter::new(5.0)),
        }
    }

    /// Logs a message from the plugin.
    pub fn write(&self, level: Level, message: &str) {
        let label = match level {
            Level::Debug if !self.shows_debug => return,
            Level::Debug => "debug: ",
            Level::Info => "",
            Level::Warning => "warning: ",
            Level::Error => "error: ",
        };
        lock(&self.message_limiter).log(&self.name, || {
            format!("{label}{}", clip(message.trim_end(), MAX_LINE_BYTES))
        });
    }

    /// Logs our report of something that the plugin did wrong.
    pub fn fault(&self, message: impl FnOnce() -> String) {
        lock(&self.fault_limiter).log(&self.name, message);
    }
}
