//! One host's rest between requests, and its circuit breaker.

use std::time::Duration;

use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

/// Failures in a row that open the breaker.
const OPENS_AT: u8 = 5;
const PROBES: u8 = 3;
const FIRST_PROBE: Duration = Duration::from_secs(3);
const FIRST_STRAIN: Duration = Duration::from_millis(500);
const MAX_STRAIN: Duration = Duration::from_secs(60);
/// A reply slower than this, and three times slower than is usual for the host, is a sign of strain.
const SLOW: Duration = Duration::from_millis(500);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);

/// 1, 2, 4... seconds after the first, second, third... failure, up to about an hour, with jitter.
pub fn backoff(failures: u8, rng: &mut fastrand::Rng) -> Duration {
    jitter(
        Duration::from_secs(1 << failures.saturating_sub(1).min(12)),
        rng,
    )
}

/// Only ever lengthens, by up to a tenth.
fn jitter(span: Duration, rng: &mut fastrand::Rng) -> Duration {
    span + span.mul_f32(rng.f32() / 10.0)
}

#[derive(Default, Serialize, Deserialize)]
pub struct Politeness {
    /// The latest start or end of a request.
    last_contact: Time,
    /// The share of the delay to add after it, in 2,560ths.
    jitter: u8,
    /// After a failure.
    pub rest_until: Time,
    /// What `Retry-After` asked for.
    pub closed_until: Time,
    /// Added to the delay while the host struggles.
    pub strain: Duration,
    usual_latency: Option<Duration>,
    failures: u8,
}

impl Politeness {
    /// `delay` is asked for each time, since a robots.txt or an operator may have changed it.
    pub fn not_before(&self, delay: Duration) -> Time {
        let rest = delay + self.strain;
        self.rest_until
            .max(self.closed_until)
            .max(self.last_contact + (rest + rest * self.jitter.into() / 2560))
    }

    /// A request starts or ends. Counting from both spaces out a host's parallel requests too.
    pub fn contact(&mut self, now: Time, rng: &mut fastrand::Rng) {
        (self.last_contact, self.jitter) = (self.last_contact.max(now), rng.u8(..));
    }

    /// If the last contact lies in the future, moves all times back by as much. Returns how much that was.
    pub fn correct_clock(&mut self, now: Time) -> Duration {
        let ahead = self.last_contact - now;
        for time in [
            &mut self.last_contact,
            &mut self.rest_until,
            &mut self.closed_until,
        ] {
            *time = time.less(ahead);
        }
        ahead
    }

    /// The host asked to be left alone until then.
    pub fn close(&mut self, until: Time, now: Time) {
        self.closed_until = self.closed_until.max(until.min(now + MAX_RETRY_AFTER));
    }

    pub fn pause(&mut self, until: Time) {
        self.rest_until = self.rest_until.max(until);
    }

    /// The host answered properly, `latency` after being asked.
    pub fn served(&mut self, latency: Duration) {
        let usual = *self.usual_latency.get_or_insert(latency);
        self.strain = if latency > SLOW.max(3 * usual) {
            self.strain.max(latency).min(MAX_STRAIN)
        } else {
            Some(self.strain * 2 / 3)
                .filter(|strain| strain.as_millis() >= 20)
                .unwrap_or_default()
        };
        // Slow to follow, so that a host that stays slow counts as strained for a good while.
        self.usual_latency = Some((usual * 31 + latency) / 32);
        self.failures = 0;
    }

    /// The host said that it is overloaded, or that we are too fast.
    pub fn refused(&mut self, now: Time, retry_after: Option<Duration>) {
        self.strain = (2 * self.strain).clamp(FIRST_STRAIN, MAX_STRAIN);
        self.close(now + retry_after.unwrap_or_default(), now);
    }

    /// `probe` says that the breaker was already open when the request started.
    pub fn failed(&mut self, now: Time, probe: bool, rng: &mut fastrand::Rng) {
        if probe || !self.is_open() {
            self.failures = self.failures.saturating_add(1);
        }
        if self.is_open() && !self.is_hopeless() {
            self.pause(now + jitter(FIRST_PROBE * (1 << (self.failures - OPENS_AT)), rng));
        }
    }

    pub fn is_failing(&self) -> bool {
        self.failures > 0
    }

    /// While the breaker is open the host gets one request at a time, ever more rarely.
    pub fn is_open(&self) -> bool {
        self.failures >= OPENS_AT
    }

    pub fn is_hopeless(&self) -> bool {
        self.failures >= OPENS_AT + PROBES
    }

    /// Gives a host that was given up on its probes again.
    pub fn forgive(&mut self) {
        self.failures = self.failures.min(OPENS_AT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const QUICK: Duration = Duration::from_millis(10);

    /// Seconds of rest that a request ending at a far later time would be followed by.
    fn rest(pace: &mut Politeness) -> f32 {
        let now = pace.not_before(SECOND) + 1000 * SECOND;
        pace.contact(now, &mut fastrand::Rng::with_seed(5));
        (pace.not_before(SECOND) - now).as_secs_f32()
    }

    #[test]
    fn strain_lengthens_the_delay_and_wears_off() {
        for strain in [
            |pace: &mut Politeness| pace.refused(Time(0), None),
            |pace: &mut Politeness| pace.served(2 * SECOND),
        ] {
            let mut pace = Politeness::default();
            pace.served(QUICK);
            assert!((1.0..=1.1).contains(&rest(&mut pace)));
            (0..3).for_each(|_| strain(&mut pace));
            assert!(rest(&mut pace) >= 3.0);
            (0..20).for_each(|_| pace.served(QUICK));
            assert!((1.0..=1.1).contains(&rest(&mut pace)));
        }
    }

    #[test]
    fn a_host_that_is_always_slow_is_not_strained() {
        let mut pace = Politeness::default();
        (0..5).for_each(|_| pace.served(2 * SECOND));
        assert!(rest(&mut pace) <= 1.1);
    }

    #[test]
    fn only_probes_wear_out_an_open_breaker() {
        let (mut pace, mut rng) = (Politeness::default(), fastrand::Rng::with_seed(6));
        (0..20).for_each(|_| pace.failed(Time(0), false, &mut rng));
        assert!(
            pace.is_open()
                && !pace.is_hopeless()
                && pace.not_before(Duration::ZERO) >= Time(0) + FIRST_PROBE
        );
        (0..PROBES).for_each(|_| pace.failed(Time(0), true, &mut rng));
        assert!(pace.is_hopeless());
        pace.served(QUICK);
        assert!(!pace.is_open());
    }
}
