//! Counts the URLs that are on their way between nodes, for `status`.
//!
//! Each node knows which batches it has sent, and how far it has read its mailboxes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use crawlhost_util::sync::lock;
use futures_util::StreamExt;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use crate::member::FencingToken;
use crate::membership::ClusterState;
use crate::nats::Nats;

const SUBJECT: &str = "transit";
const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SentBatch {
    pub mailbox: u64,
    pub sequence: u64,
    pub urls: u64,
}

/// One node's part of the count.
#[derive(Default, Serialize, Deserialize)]
pub struct TransitReport {
    pub unsent_urls: u64,
    pub sent: Vec<SentBatch>,
    /// The sequence number of the latest batch that the node has read from each mailbox.
    pub read_up_to: BTreeMap<u64, u64>,
}

/// Answers with whatever the returned report holds at the time.
pub fn serve(nats: &Nats, node: FencingToken) -> Result<Arc<Mutex<TransitReport>>> {
    let report = Arc::<Mutex<TransitReport>>::default();
    let mut requests = nats.subscribe(nats.subject(SUBJECT, node))?;
    let served = report.clone();
    let replier = nats.clone();
    nats.spawn(async move {
        while let Some(request) = requests.next().await {
            if let Ok(payload) = postcard::to_stdvec(&*lock(&served)) {
                replier.reply(request, payload);
            }
        }
    });
    Ok(report)
}

/// Asks all nodes. The logs of those that have left, or do not answer, are counted whole.
pub fn count(nats: &Nats, state: &ClusterState) -> Result<u64> {
    let ask = async |node: &FencingToken| -> Option<TransitReport> {
        let reply = nats.request(nats.subject(SUBJECT, *node), Vec::new(), TIMEOUT);
        postcard::from_bytes(&reply.await.ok()?).ok()
    };
    let reports = nats.block_on(async { Ok(join_all(state.members.keys().map(ask)).await) })?;

    let mut read_up_to = BTreeMap::<u64, u64>::new();
    for (mailbox, sequence) in reports
        .iter()
        .flatten()
        .flat_map(|report| &report.read_up_to)
    {
        let latest = read_up_to.entry(*mailbox).or_default();
        *latest = (*latest).max(*sequence);
    }
    let is_unread = |batch: &&SentBatch| read_up_to.get(&batch.mailbox) < Some(&batch.sequence);
    let mut urls = state.unsent_urls();
    for (member, report) in state.members.values().zip(&reports) {
        urls += match report {
            Some(report) => {
                let unread = report.sent.iter().filter(is_unread);
                report.unsent_urls + unread.map(|batch| batch.urls).sum::<u64>()
            }
            None => member.mail_logs.iter().map(|log| log.urls).sum(),
        };
    }
    Ok(urls)
}
