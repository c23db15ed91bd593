//! Answers the requests that come through a handle. Each holds the crawl up, so each must be quick.

use anyhow::Result;
use crawlhost_core::{Core, Event, HostView, NodeActivity};
use crawlhost_model::input::HostSearch;
use crawlhost_model::journal::Action;
use crawlhost_plugin::PluginSet;
use crawlhost_util::clock::Time;

use super::lifecycle::Lifecycle;
use super::request::{
    FoundHosts, LastLook, NodeSnapshot, NodeStatus, PartitionChange, Reply, RequestKind,
};
use super::storage::Storage;
use crate::status::{Monitor, Report, StopReason};

/// The parts of the driver that requests reach, borrowed for one answer.
pub struct Responder<'a> {
    pub core: &'a mut Core,
    pub storage: &'a mut Storage,
    pub lifecycle: &'a mut Lifecycle,
    pub end_watcher: &'a mut Option<Reply<LastLook>>,
    pub monitor: &'a Monitor,
    pub plugins: &'a PluginSet,
    /// True while the journal or the archive is being fed to the core, or is about to be.
    pub is_replaying: bool,
    pub now: Time,
}

fn send<T>(reply: Reply<T>, answer: Result<T>) {
    // The asker may have gone away.
    let _ = reply.send(answer);
}

impl Responder<'_> {
    pub fn answer(&mut self, request: RequestKind) {
        let now = self.now;
        match request {
            RequestKind::Report(reply) => send(reply, self.report()),
            RequestKind::Charts(reply) => send(reply, Ok(self.monitor.charts().clone())),
            RequestKind::Progress(reply) => {
                let view = self.core.view();
                let progress = self.monitor.progress(view, self.lifecycle.phase(view), now);
                send(reply, Ok(progress));
            }
            RequestKind::Hosts(names, reply) => send(reply, self.hosts(&names)),
            RequestKind::Host(name, reply) => send(reply, self.core.view().host_report(&name, now)),
            RequestKind::FindHosts {
                search,
                limit,
                reply,
            } => send(reply, self.find_hosts(&search, limit)),
            RequestKind::Failures(reply) => {
                send(reply, Ok(self.core.view().failures().cloned().collect()));
            }
            RequestKind::WatchEnd(reply) => *self.end_watcher = Some(reply),
            RequestKind::DbSnapshot(reply) => send(reply, self.core.view().db_snapshot()),
            RequestKind::BlockedAs(host, reply) => {
                let name = self.core.view().blocked_as(&host);
                send(reply, Ok(name.map(String::from)));
            }
            RequestKind::UrlRecord(url, reply) => send(reply, self.core.url_record(&url)),
            RequestKind::UrlStatus(url, reply) => send(reply, self.core.url_status(&url, now)),
            RequestKind::Apply(event, reply) => send(reply, self.apply(*event)),
            RequestKind::Commit(reply) => self.storage.notify_of_next_commit(reply),
            RequestKind::Stop(reason, reply) => send(reply, self.stop(reason)),
            RequestKind::SetPruneCutoff(cutoff, reply) => {
                self.storage.set_prune_cutoff(cutoff);
                send(reply, Ok(()));
            }
            RequestKind::FileSize(reply) => send(reply, Ok(self.storage.file_size())),
            RequestKind::FinishFile(reply) => {
                send(reply, self.storage.finish_file(None, self.core, now));
            }
            RequestKind::NodeStatus(reply) => send(reply, Ok(self.node_status())),
            RequestKind::DedupEntries(keys, reply) => {
                send(reply, self.core.partitioning(now).look_up(&keys));
            }
            RequestKind::NodeSnapshot { next_file, reply } => {
                send(reply, self.node_snapshot(next_file));
            }
            RequestKind::ChangePartitions(change, reply) => {
                send(reply, self.change_partitions(change));
            }
        }
    }

    pub fn report(&self) -> Result<Report> {
        let view = self.core.view();
        let phase = self.lifecycle.phase(view);
        let mut report = self.monitor.report(view, self.plugins, phase, self.now)?;
        report.at_size_limit = self.lifecycle.stop_reason() == Some(StopReason::SizeLimit);
        Ok(report)
    }

    fn hosts(&self, names: &[String]) -> Result<Vec<HostView>> {
        let view = self.core.view();
        let hosts = names.iter().map(|name| view.host(name, self.now));
        hosts.filter_map(Result::transpose).collect()
    }

    fn find_hosts(&self, search: &HostSearch, limit: usize) -> Result<FoundHosts> {
        let view = self.core.view();
        Ok(FoundHosts {
            in_trouble: view.hosts_in_trouble(search, limit, self.now)?,
            has_unlisted_trouble: view.has_unlisted_trouble(),
            busiest: view.busiest_hosts(search, limit, self.now),
            db: view.db_snapshot()?,
        })
    }

    fn apply(&mut self, event: Event) -> Result<bool> {
        self.storage.mark_changed();
        self.core.handle(event, self.now)?;
        Ok(self.core.view().has_room())
    }

    fn stop(&mut self, reason: StopReason) -> Result<()> {
        self.lifecycle.stop(reason);
        if reason == StopReason::Stopped {
            self.core.handle(Event::Control(Action::Stop), self.now)?;
        }
        Ok(())
    }

    fn activity(&self) -> NodeActivity {
        if self.is_replaying {
            NodeActivity::Busy
        } else {
            self.core.view().activity()
        }
    }

    fn node_status(&mut self) -> NodeStatus {
        let messages = self.core.partitioning(self.now).take_messages();
        let view = self.core.view();
        let file_size = self.storage.file_size();
        NodeStatus {
            messages,
            activity: self.activity(),
            has_changes: view.has_changes() || file_size > 0,
            has_room: view.has_room(),
            lacks_pages: view.lacks_pages(),
            file_size,
        }
    }

    pub fn node_snapshot(&mut self, next_file: u32) -> Result<NodeSnapshot> {
        Ok(NodeSnapshot {
            boundary: self
                .storage
                .finish_file(Some(next_file), self.core, self.now)?,
            activity: self.activity(),
            delta: self.core.partitioning(self.now).take_delta()?,
            messages: self.core.partitioning(self.now).take_messages(),
            totals: self.core.view().totals().clone(),
            has_no_requests: self.core.view().has_no_requests(),
        })
    }

    fn change_partitions(&mut self, change: PartitionChange) -> Result<bool> {
        self.storage.mark_changed();
        let partitioning = self.core.partitioning(self.now);
        match change {
            PartitionChange::ImportRecords(records) => {
                for entry in partitioning.import_records(records)? {
                    self.storage.journal_entry(&entry)?;
                }
            }
            PartitionChange::TakeOver(partitions) => partitioning.take_over(partitions)?,
            PartitionChange::Requeue(links) => partitioning.requeue(links)?,
            PartitionChange::Release(partitions) => partitioning.release_partitions(partitions)?,
            PartitionChange::AllowPages(limit) => partitioning.allow_pages(limit)?,
            PartitionChange::RefreshSince(since) => partitioning.refresh_since(since),
        }
        Ok(self.core.view().has_room())
    }
}
