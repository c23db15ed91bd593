//! The archived pages whose links must be extracted again, since a depth, a staleness or a handler
//! has changed.

use std::collections::VecDeque;

use crawlhost_model::link::Key;
use serde::{Deserialize, Serialize};

use crate::command::{Command, Reparse};
use crate::tables::urls::UrlRecord;

const MAX_STARTED: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct ReparseQueue {
    jobs: VecDeque<Reparse>,
    /// How many jobs at the front the driver has been given.
    #[serde(skip)]
    started: usize,
}

impl ReparseQueue {
    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    /// Adds a job for the URL's latest capture, if it has one.
    pub fn push(&mut self, key: Key, record: &UrlRecord) {
        if let Some(location) = record.location {
            self.jobs.push_back(Reparse {
                key,
                location,
                depth: record.depth,
                stale: record.stale,
            });
        }
    }

    pub fn start_jobs(&mut self, commands: &mut Vec<Command>) {
        let due = self.jobs.iter().take(MAX_STARTED).skip(self.started);
        commands.extend(due.copied().map(Command::Reparse));
        self.started = self.jobs.len().min(MAX_STARTED);
    }

    pub fn finish(&mut self, job: Reparse) {
        if let Some(index) = self.jobs.iter().position(|other| *other == job) {
            self.jobs.remove(index);
            self.started -= 1;
        }
    }

    /// Queues the started jobs once more. Call after a swap, since they were started with the old
    /// handlers.
    pub fn repeat_started(&mut self) {
        for index in 0..self.started {
            self.jobs.push_back(self.jobs[index]);
        }
    }
}
