//! One host's delay between requests, and its circuit breaker.

use std::time::Duration;

use crawlhost_util::clock::Time;
use serde::{Deserialize, Serialize};

/// This many failures in a row open the breaker.
const BREAKER_OPENS_AT: u8 = 5;
/// With the breaker open, the host gets this many more requests before it is given up.
const BREAKER_PROBES: u8 = 3;
const FIRST_PROBE_WAIT: Duration = Duration::from_secs(3);
const FIRST_STRAIN: Duration = Duration::from_millis(500);
const MIN_STRAIN: Duration = Duration::from_millis(20);
const MAX_STRAIN: Duration = Duration::from_secs(60);
/// A response that takes longer than this, and three times the host's usual, is a sign of strain.
const SLOW_RESPONSE: Duration = Duration::from_millis(500);
const MAX_RETRY_AFTER: Duration = Duration::from_hours(24);

/// The wait after this many failures: 1, 2, 4... seconds up to about an hour, with jitter.
pub fn backoff(failures: u8, rng: &mut fastrand::Rng) -> Duration {
    let doublings = failures.saturating_sub(1).min(12);
    with_jitter(Duration::from_secs(1 << doublings), rng)
}

/// Lengthens a wait by up to a tenth.
fn with_jitter(wait: Duration, rng: &mut fastrand::Rng) -> Duration {
    wait + wait.mul_f32(rng.f32() / 10.0)
}

/// This is stored, so its fields must keep their order.
#[derive(Default, Serialize, Deserialize)]
pub struct Politeness {
    /// The latest start or end of a request.
    last_contact: Time,
    /// The share of the delay to add after that contact, in 2,560ths. It is under a tenth.
    jitter: u8,
    paused_until: Time,
    closed_until: Time,
    strain: Duration,
    usual_latency: Option<Duration>,
    /// Failures in a row.
    failures: u8,
}

impl Politeness {
    /// The end of the pause after a failure.
    pub fn paused_until(&self) -> Time {
        self.paused_until
    }

    /// The end of the wait that `Retry-After` asked for.
    pub fn closed_until(&self) -> Time {
        self.closed_until
    }

    /// What is added to the delay while the host struggles.
    pub fn strain(&self) -> Duration {
        self.strain
    }

    /// The earliest time for another request. The delay is passed in each time, since a robots.txt
    /// or an operator may have changed it.
    pub fn not_before(&self, delay: Duration) -> Time {
        let rest = delay + self.strain;
        let jitter = rest * self.jitter.into() / 2560;
        let rested = self.last_contact + (rest + jitter);
        rested.max(self.paused_until).max(self.closed_until)
    }

    /// Call when a request starts or ends. Counting from both spaces out parallel requests too.
    pub fn on_contact(&mut self, now: Time, rng: &mut fastrand::Rng) {
        self.last_contact = self.last_contact.max(now);
        self.jitter = rng.u8(..);
    }

    /// Call if the only request so far was answered without reaching the host.
    pub fn forget_contact(&mut self) {
        self.last_contact = Time(0);
    }

    /// If the last contact lies in the future, moves all times back by as much. Returns how much.
    pub fn correct_clock(&mut self, now: Time) -> Duration {
        let ahead = self.last_contact - now;
        self.last_contact = self.last_contact.saturating_sub(ahead);
        self.paused_until = self.paused_until.saturating_sub(ahead);
        self.closed_until = self.closed_until.saturating_sub(ahead);
        ahead
    }

    /// Obeys a `Retry-After`, for a day at most.
    pub fn close_until(&mut self, until: Time, now: Time) {
        self.closed_until = self.closed_until.max(until.min(now + MAX_RETRY_AFTER));
    }

    pub fn pause_until(&mut self, until: Time) {
        self.paused_until = self.paused_until.max(until);
    }

    /// Call when the host has answered properly. `latency` is the time until its headers came.
    pub fn on_success(&mut self, latency: Duration) {
        let usual = self.usual_latency.unwrap_or(latency);
        if latency > SLOW_RESPONSE.max(3 * usual) {
            self.strain = self.strain.max(latency).min(MAX_STRAIN);
        } else {
            self.strain = self.strain * 2 / 3;
            if self.strain < MIN_STRAIN {
                self.strain = Duration::ZERO;
            }
        }
        // The average moves slowly, so a host that stays slow counts as strained for a good while.
        self.usual_latency = Some((usual * 31 + latency) / 32);
        self.failures = 0;
    }

    /// Call when the host says that it is overloaded, or that we are too fast.
    pub fn on_overload(&mut self, now: Time, retry_after: Option<Duration>) {
        self.strain = (2 * self.strain).clamp(FIRST_STRAIN, MAX_STRAIN);
        self.close_until(now + retry_after.unwrap_or_default(), now);
    }

    /// Slows down a little, however often it is called.
    pub fn add_strain(&mut self) {
        self.strain = self.strain.max(FIRST_STRAIN);
    }

    /// `is_probe` says that the breaker was already open when the request started. Requests that
    /// were in flight as it opened do not use up the probes.
    pub fn on_failure(&mut self, now: Time, is_probe: bool, rng: &mut fastrand::Rng) {
        if is_probe || !self.is_breaker_open() {
            self.failures = self.failures.saturating_add(1);
        }
        if self.is_breaker_open() && !self.is_hopeless() {
            let wait = FIRST_PROBE_WAIT * (1 << (self.failures - BREAKER_OPENS_AT));
            self.pause_until(now + with_jitter(wait, rng));
        }
    }

    pub fn is_failing(&self) -> bool {
        self.failures > 0
    }

    /// While the breaker is open, the host gets one request at a time, ever more rarely.
    pub fn is_breaker_open(&self) -> bool {
        self.failures >= BREAKER_OPENS_AT
    }

    /// Whether every probe has failed.
    pub fn is_hopeless(&self) -> bool {
        self.failures >= BREAKER_OPENS_AT + BREAKER_PROBES
    }

    /// Allows the host another `BREAKER_PROBES` requests. The breaker stays open until one
    /// succeeds.
    pub fn reset_breaker(&mut self) {
        self.failures = self.failures.min(BREAKER_OPENS_AT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const QUICK: Duration = Duration::from_millis(10);

    /// The seconds of rest that would follow a request at a far later time.
    fn rest(host: &mut Politeness) -> f32 {
        let now = host.not_before(SECOND) + 1000 * SECOND;
        host.on_contact(now, &mut fastrand::Rng::with_seed(5));
        (host.not_before(SECOND) - now).as_secs_f32()
    }

    #[test]
    fn strain_lengthens_the_delay_and_wears_off() {
        for strain in [
            |host: &mut Politeness| host.on_overload(Time(0), None),
            |host: &mut Politeness| host.on_success(2 * SECOND),
        ] {
            let mut host = Politeness::default();
            host.on_success(QUICK);
            assert!((1.0..=1.1).contains(&rest(&mut host)));
            for _ in 0..3 {
                strain(&mut host);
            }
            assert!(rest(&mut host) >= 3.0);
            for _ in 0..20 {
                host.on_success(QUICK);
            }
            assert!((1.0..=1.1).contains(&rest(&mut host)));
        }
    }

    #[test]
    fn a_host_that_is_always_slow_is_not_strained() {
        let mut host = Politeness::default();
        for _ in 0..5 {
            host.on_success(2 * SECOND);
        }
        assert!(rest(&mut host) <= 1.1);
    }

    #[test]
    fn only_probes_wear_out_an_open_breaker() {
        let mut host = Politeness::default();
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..20 {
            host.on_failure(Time(0), false, &mut rng);
        }
        assert!(host.is_breaker_open());
        assert!(!host.is_hopeless());
        assert!(host.not_before(Duration::ZERO) >= Time(0) + FIRST_PROBE_WAIT);
        for _ in 0..BREAKER_PROBES {
            host.on_failure(Time(0), true, &mut rng);
        }
        assert!(host.is_hopeless());
        host.on_success(QUICK);
        assert!(!host.is_breaker_open());
    }
}
