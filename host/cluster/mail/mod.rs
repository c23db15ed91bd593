//! Carries messages between nodes, in compressed batches on a JetStream work queue.
//!
//! Each node has a mailbox, which is a subject of that queue. A batch goes to the mailbox of the
//! node that owns its partitions. A node that receives a message for another forwards it, so a
//! stale roster loses nothing. A batch is acknowledged only once a checkpoint holds its effects.
//!
//! NATS may lose a batch that it has accepted. So each checkpoint also stores a log of the batches
//! since the last one, which stays until the queue shows that all of them have been acknowledged.
//! If that is ever in doubt, the log is sent again. A message can therefore arrive twice.

mod batch;
pub mod log;
mod queue;
mod receiver;
mod sender;
pub mod transit;

pub use queue::QueueState;
pub use receiver::MailReceiver;
pub use sender::{MailSender, MailUpdate};
