//! The stages of a driver's run.

use crawlhost_core::View;

use crate::status::{Phase, StopReason};

#[derive(Clone, Copy, PartialEq)]
pub enum Lifecycle {
    /// The state is catching up with the journal and the archive. Nothing is fetched yet.
    Starting,
    Running,
    /// No request starts, and the run ends once those in flight have ended.
    Stopping(StopReason),
    /// The run ends at once, and leaves the requests in flight to the next one.
    Aborting(StopReason),
}

impl Lifecycle {
    pub fn is_ending(self) -> bool {
        self.stop_reason().is_some()
    }

    pub fn stop_reason(self) -> Option<StopReason> {
        match self {
            Self::Stopping(reason) | Self::Aborting(reason) => Some(reason),
            Self::Starting | Self::Running => None,
        }
    }

    pub fn stop(&mut self, reason: StopReason) {
        *self = match self {
            Self::Aborting(_) => Self::Aborting(reason),
            _ => Self::Stopping(reason),
        };
    }

    /// The first interrupt lets the requests in flight finish, and the second does not.
    pub fn interrupt(&mut self) {
        *self = match *self {
            Self::Starting | Self::Running => Self::Stopping(StopReason::Interrupted),
            Self::Stopping(reason) | Self::Aborting(reason) => Self::Aborting(reason),
        };
    }

    /// Why the run must end now, if it must.
    pub fn reason_to_end(self, core: View) -> Option<StopReason> {
        match self {
            Self::Aborting(reason) => Some(reason),
            Self::Stopping(reason) if core.has_no_requests() => Some(reason),
            _ => None,
        }
    }

    /// The stage as users see it.
    pub fn phase(self, core: View) -> Phase {
        match self {
            Self::Stopping(_) | Self::Aborting(_) => Phase::Stopping,
            Self::Starting => Phase::Starting,
            Self::Running if core.is_paused() => Phase::Paused,
            Self::Running if core.is_offline() => Phase::Offline,
            Self::Running => Phase::Running,
        }
    }
}
