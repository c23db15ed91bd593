//! How far the work queue has come.

use anyhow::Result;

use crate::nats::Nats;

#[derive(Clone, Copy)]
pub struct QueueState {
    /// The size of all batches that are not yet acknowledged.
    pub backlog: u64,
    /// Every batch before this one has been acknowledged.
    pub first_sequence: u64,
    pub last_sequence: u64,
    /// The connection over which this was read, or a later one.
    pub connection: u64,
}

impl QueueState {
    pub fn read(nats: &Nats) -> Result<Self> {
        let state = nats.block_on(async { Ok(nats.queue.get_info().await?.state) })?;
        Ok(Self {
            backlog: state.bytes,
            first_sequence: match state.messages {
                0 => state.last_sequence + 1,
                _ => state.first_sequence,
            },
            last_sequence: state.last_sequence,
            connection: nats.connection_number(),
        })
    }
}
