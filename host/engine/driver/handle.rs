//! How other threads look into a running driver and steer it.

use anyhow::Result;
use crawlhost_core::{
    DedupEntry, DedupKey, Event, Failure, HostReport, HostView, UrlRecord, UrlStatus,
};
use crawlhost_model::input::HostSearch;
use crawlhost_plugin::PluginEvent;
use crawlhost_state::Db;
use crawlhost_util::clock::Time;
use crossbeam_channel::Receiver;

use super::message::Message;
use super::outbox::Outbox;
use super::request::{
    ArchiveBoundary, FoundHosts, HandleRequest, LastLook, NodeSnapshot, NodeStatus,
    PartitionChange, Reply, RequestKind,
};
use crate::error::Stopped;
use crate::status::{Charts, Progress, Report, StopReason};

/// Each call blocks until the driver has answered, and fails with [`Stopped`] once it has ended.
#[derive(Clone)]
pub struct DriverHandle(Outbox);

impl DriverHandle {
    pub(super) fn new(outbox: Outbox) -> Self {
        Self(outbox)
    }

    fn send<T>(
        &self,
        needs_state: bool,
        kind: impl FnOnce(Reply<T>) -> RequestKind,
    ) -> Receiver<Result<T>> {
        let (reply, answer) = crossbeam_channel::bounded(1);
        let kind = kind(reply);
        self.0.send(Message::Request(Box::new(HandleRequest {
            needs_state,
            kind,
        })));
        answer
    }

    fn call<T>(&self, needs_state: bool, kind: impl FnOnce(Reply<T>) -> RequestKind) -> Result<T> {
        self.send(needs_state, kind).recv().map_err(|_| Stopped)?
    }

    /// Makes a request that is answered at once, even while the state is catching up.
    fn call_now<T>(&self, kind: impl FnOnce(Reply<T>) -> RequestKind) -> Result<T> {
        self.call(false, kind)
    }

    /// Makes a request that waits until the state knows every URL.
    fn call_when_caught_up<T>(&self, kind: impl FnOnce(Reply<T>) -> RequestKind) -> Result<T> {
        self.call(true, kind)
    }

    pub fn report(&self) -> Result<Report> {
        self.call_now(RequestKind::Report)
    }

    pub fn charts(&self) -> Result<Charts> {
        self.call_now(RequestKind::Charts)
    }

    pub fn progress(&self) -> Result<Progress> {
        self.call_now(RequestKind::Progress)
    }

    /// Those of the named hosts that the crawl has had work for.
    pub fn hosts(&self, names: Vec<String>) -> Result<Vec<HostView>> {
        self.call_when_caught_up(|reply| RequestKind::Hosts(names, reply))
    }

    pub fn host(&self, name: String) -> Result<Option<HostReport>> {
        self.call_when_caught_up(|reply| RequestKind::Host(name, reply))
    }

    pub fn find_hosts(&self, search: HostSearch, limit: usize) -> Result<FoundHosts> {
        self.call_when_caught_up(|reply| RequestKind::FindHosts {
            search,
            limit,
            reply,
        })
    }

    /// The latest URLs that went wrong, the newest first.
    pub fn failures(&self) -> Result<Vec<Failure>> {
        self.call_now(RequestKind::Failures)
    }

    /// Returns a function that blocks until the run has ended, and gives `None` if it has failed.
    /// This call itself does not block. A driver has one such watcher at most.
    pub fn watch_end(&self) -> impl FnOnce() -> Option<LastLook> + use<> {
        let answer = self.send(false, RequestKind::WatchEnd);
        move || answer.recv().ok()?.ok()
    }

    /// A snapshot of the database, as of the last commit.
    pub fn db_snapshot(&self) -> Result<Db> {
        self.call_when_caught_up(RequestKind::DbSnapshot)
    }

    /// The name under which a host is blocked, if it is.
    pub fn blocked_as(&self, host: &str) -> Result<Option<String>> {
        self.call_when_caught_up(|reply| RequestKind::BlockedAs(host.into(), reply))
    }

    pub fn url_record(&self, url: &str) -> Result<Option<UrlRecord>> {
        self.call_when_caught_up(|reply| RequestKind::UrlRecord(url.into(), reply))
    }

    pub fn url_status(&self, url: &str) -> Result<UrlStatus> {
        self.call_when_caught_up(|reply| RequestKind::UrlStatus(url.into(), reply))
    }

    /// Gives the core an event, once the state has caught up.
    pub fn apply(&self, event: Event) -> Result<()> {
        self.call_when_caught_up(|reply| RequestKind::Apply(Box::new(event), reply))?;
        Ok(())
    }

    /// Gives the core an event at once. Returns whether it has room for more.
    pub fn apply_now(&self, event: Event) -> Result<bool> {
        self.call_now(|reply| RequestKind::Apply(Box::new(event), reply))
    }

    /// Returns once the state has caught up, and all that has happened so far is on disk.
    pub fn commit(&self) -> Result<()> {
        self.call_when_caught_up(RequestKind::Commit)
    }

    /// Like [`Self::commit`], but does not wait for the state to catch up.
    pub fn commit_now(&self) -> Result<()> {
        self.call_now(RequestKind::Commit)
    }

    /// Ends the run once the requests in flight have ended.
    pub fn stop(&self, reason: StopReason) -> Result<()> {
        self.call_now(|reply| RequestKind::Stop(reason, reply))
    }

    /// Does what Ctrl-C does. This does not block.
    pub fn interrupt(&self) {
        self.0.send(Message::Interrupt);
    }

    /// Ends the run at once, and leaves the requests in flight to the next. This does not block.
    pub fn abort(&self) {
        self.interrupt();
        self.interrupt();
    }

    /// Ends the run with this error and without a last commit, which is as safe as a kill.
    pub fn fail(&self, error: anyhow::Error) {
        self.0.send(Message::Failed(error));
    }

    /// Tells the driver that `ctl` has changed the registry's plugins.
    pub fn note_plugin_change(&self, change: PluginEvent) {
        self.0.send(Message::Plugins(vec![change]));
    }

    /// Says that a prune with this cutoff begins, or with `None` that it has ended. Meanwhile no
    /// new capture refers to one from before the cutoff.
    pub fn set_prune_cutoff(&self, cutoff: Option<Time>) -> Result<()> {
        self.call_now(|reply| RequestKind::SetPruneCutoff(cutoff, reply))
    }

    /// The size of the archive file that captures go to now.
    pub fn file_size(&self) -> Result<u64> {
        self.call_now(RequestKind::FileSize)
    }

    /// Finishes the current archive file. This waits for the state, since a replay may yet cut a
    /// torn end off an earlier one.
    pub fn finish_file(&self) -> Result<ArchiveBoundary> {
        self.call_when_caught_up(RequestKind::FinishFile)
    }

    pub fn node_status(&self) -> Result<NodeStatus> {
        self.call_now(RequestKind::NodeStatus)
    }

    /// Looks keys up in the index of duplicates, for another node.
    pub fn dedup_entries(&self, keys: Vec<DedupKey>) -> Result<Vec<Option<DedupEntry>>> {
        self.call_now(|reply| RequestKind::DedupEntries(keys, reply))
    }

    /// The snapshot's part of the journal can be read once [`Self::commit_now`] has returned.
    pub fn node_snapshot(&self, next_file: u32) -> Result<NodeSnapshot> {
        self.call_now(|reply| RequestKind::NodeSnapshot { next_file, reply })
    }

    /// Returns whether the core has room for more.
    pub fn change_partitions(&self, change: PartitionChange) -> Result<bool> {
        self.call_now(|reply| RequestKind::ChangePartitions(change, reply))
    }
}
