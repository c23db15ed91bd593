//! Time as a plain value, so that the core can be driven by a simulated clock.

use std::ops::{Add, Sub};
use std::time::{Duration, Instant, SystemTime};

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::os;

/// Microseconds since 1970. Unlike an `Instant`, it still means something after a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Time {
    pub fn from_seconds(seconds: u32) -> Self {
        Self(u64::from(seconds) * 1_000_000)
    }

    /// Returns the time `duration` earlier, or 1970 if that is later.
    pub fn saturating_sub(self, duration: Duration) -> Self {
        Time(self.0.saturating_sub(saturating_micros(duration)))
    }

    /// Returns the whole seconds since 1970, saturating at `u32::MAX`.
    pub fn as_seconds(self) -> u32 {
        u32::try_from(self.0 / 1_000_000).unwrap_or(u32::MAX)
    }
}

impl From<SystemTime> for Time {
    fn from(at: SystemTime) -> Self {
        let since_epoch = at.duration_since(SystemTime::UNIX_EPOCH);
        Time(saturating_micros(since_epoch.unwrap_or_default()))
    }
}

impl From<Time> for SystemTime {
    fn from(at: Time) -> Self {
        SystemTime::UNIX_EPOCH + Duration::from_micros(at.0)
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(saturating_micros(duration)))
    }
}

/// The time between two moments, or zero if `earlier` is in fact later.
impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Time) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

#[inline]
fn saturating_micros(duration: Duration) -> u64 {
    u64::try_from(duration.as_micros()).unwrap_or(u64::MAX)
}

/// A monotonic source of [`Time`]. It reads the wall clock once and counts on from there, so a step
/// in the wall clock cannot shorten a delay.
#[derive(Clone, Copy)]
pub struct Clock {
    origin: Time,
    started: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self {
            origin: SystemTime::now().into(),
            started: Instant::now(),
        }
    }

    pub fn now(&self) -> Time {
        self.origin + self.started.elapsed()
    }
}

/// Returns the time since boot. Unlike an `Instant`, it includes the time that the machine was
/// asleep, during which other machines' clocks kept running.
pub fn uptime() -> Duration {
    clock_gettime(os::BOOT_CLOCK).try_into().unwrap_or_default()
}

pub fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}

pub fn process_cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// Formats a time as RFC 3339 in UTC, to the millisecond.
pub fn timestamp(at: SystemTime) -> String {
    humantime::format_rfc3339_millis(at.max(SystemTime::UNIX_EPOCH)).to_string()
}

/// Parses a date, or a date and a time, as sitemaps and RFC 3339 write them. The default zone is
/// UTC.
pub fn parse_w3c(text: &str) -> Option<Time> {
    let text = text.trim();
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, "00:00"));
    let zone_start = time.find(['Z', 'z', '+', '-']).unwrap_or(time.len());
    let (time, zone) = time.split_at(zone_start);
    let time = time.trim();
    let seconds = if time.len() == "00:00".len() {
        ":00"
    } else {
        ""
    };
    let local = humantime::parse_rfc3339(&format!("{date}T{time}{seconds}Z")).ok()?;
    let utc = match zone.split_at_checked(1) {
        Some(("+", offset)) => local.checked_sub(parse_zone_offset(offset)?)?,
        Some(("-", offset)) => local.checked_add(parse_zone_offset(offset)?)?,
        _ => local,
    };
    Some(utc.into())
}

/// Parses `hh`, `hhmm` or `hh:mm`.
fn parse_zone_offset(text: &str) -> Option<Duration> {
    let hhmm: u16 = format!("{:0<4}", text.replace(':', "")).parse().ok()?;
    if hhmm >= 2400 {
        return None;
    }
    let minutes = hhmm / 100 * 60 + hhmm % 100;
    Some(Duration::from_mins(minutes.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_lastmod_gives_the_same_moment() {
        let forms = [
            "2030-01-02",
            "2030-01-02T00:00Z",
            "2030-01-02 00:00:00",
            "2030-01-02T05:30:00.000+05:30",
            "2030-01-01T16:00-0800",
            " 2030-01-02T01:00:00+01 ",
        ];
        for form in forms {
            assert_eq!(
                parse_w3c(form),
                Some(Time::from_seconds(1_893_542_400)),
                "{form}"
            );
        }
        for bad in [
            "",
            "2030",
            "yesterday",
            "2030-13-01",
            "2030-01-02T00:00+é",
            "2030-01-02T00:00+99:99",
        ] {
            assert_eq!(parse_w3c(bad), None, "{bad}");
        }
    }
}
