//! The objects in the store that the roster refers to by a random ID. Each is written once, and is
//! removed when the roster no longer names it.

use std::time::Duration;

/// A retry period so short that a call to the store makes one attempt. A node has other work to do
/// meanwhile, and tries again in its next round.
pub const ONE_TRY: Duration = Duration::from_nanos(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum StoredObject {
    Segment(u64),
    MailLog(u64),
    Ranks(u64),
    SavedValues(u64),
}

impl StoredObject {
    pub fn name(self) -> String {
        match self {
            Self::Segment(id) => format!("state/{id:016x}"),
            Self::MailLog(id) => format!("mail/{id:016x}"),
            Self::Ranks(id) => format!("ranks/{id:016x}"),
            Self::SavedValues(id) => format!("saved/{id:016x}"),
        }
    }
}
