//! Time as a plain value, so that the core can be driven by a simulated clock.

use std::ops::{Add, Sub};
use std::time::{Duration, Instant, SystemTime};

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// Microseconds since 1970. Unlike an `Instant`, it still means something after a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Time {
    pub fn from_seconds(seconds: u32) -> Self {
        Self(u64::from(seconds) * 1_000_000)
    }

    pub fn less(self, span: Duration) -> Self {
        Time(0) + (self - (Time(0) + span))
    }

    pub fn as_seconds(self) -> u32 {
        u32::try_from(self.0 / 1_000_000).unwrap_or(u32::MAX)
    }
}

impl From<SystemTime> for Time {
    fn from(at: SystemTime) -> Self {
        Time(0)
            + at.duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
    }
}

impl From<Time> for SystemTime {
    fn from(at: Time) -> Self {
        SystemTime::UNIX_EPOCH + Duration::from_micros(at.0)
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        Time(
            self.0
                .saturating_add(u64::try_from(span.as_micros()).unwrap_or(u64::MAX)),
        )
    }
}

/// Zero if the other time is later.
impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Time) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

/// Reads the wall clock once and counts on from there, so a step in it cannot shorten a delay.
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

/// Unlike an `Instant`, it also counts the time that the machine was asleep, as other machines' clocks do.
pub fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    let clock = ClockId::Boottime;
    #[cfg(not(target_os = "linux"))]
    let clock = ClockId::Monotonic;
    clock_gettime(clock).try_into().unwrap_or_default()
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

/// RFC 3339 in UTC, to the millisecond.
pub fn timestamp(at: SystemTime) -> String {
    humantime::format_rfc3339_millis(at.max(SystemTime::UNIX_EPOCH)).to_string()
}

/// A date, or a date and a time, as sitemaps and RFC 3339 write them. Without a zone it is in UTC.
pub fn parse_w3c(text: &str) -> Option<Time> {
    let (date, clock) = text
        .trim()
        .split_once(['T', 't', ' '])
        .unwrap_or((text.trim(), "00:00"));
    let (clock, zone) = clock.split_at(clock.find(['Z', 'z', '+', '-']).unwrap_or(clock.len()));
    let seconds = if clock.trim().len() == "00:00".len() {
        ":00"
    } else {
        ""
    };
    let local = humantime::parse_rfc3339(&format!("{date}T{}{seconds}Z", clock.trim())).ok()?;
    let offset = |digits: &str| {
        let number = format!("{:0<4}", digits.replace(':', ""))
            .parse::<u16>()
            .ok()
            .filter(|number| *number < 2400)?;
        Some(Duration::from_mins(
            (number / 100 * 60 + number % 100).into(),
        ))
    };
    match zone.split_at_checked(1) {
        Some(("+", digits)) => local.checked_sub(offset(digits)?).map(Into::into),
        Some(("-", digits)) => local.checked_add(offset(digits)?).map(Into::into),
        _ => Some(local.into()),
    }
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
        ];
        for form in forms
            .into_iter()
            .chain(["2030-01-01T16:00-0800", " 2030-01-02T01:00:00+01 "])
        {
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
