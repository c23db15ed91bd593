//! Runs the filters and prioritizers.
//!
//! There is one such thread, so that batches stay in order and each plugin has one instance.

use std::sync::Arc;

use crawlhost_core::Event;
use crawlhost_model::journal::RefusalCause;
use crawlhost_model::link::Link;
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::verdict::Verdict;
use crawlhost_plugin::{Invoker, LinkBatch, PluginSet};
use crossbeam_channel::Receiver;

use super::message::{Message, Requester};
use super::outbox::Outbox;

pub enum ScoringJob {
    /// Links for the core's queues.
    Batch(Arc<Vec<Link>>),
    /// A URL that is in no queue.
    Single(Requester, Box<Link>),
}

pub fn run(jobs: Receiver<(ScoringJob, Arc<PluginSet>)>, ranks: &Arc<Ranks>, outbox: &Outbox) {
    let mut invoker = Invoker::default();
    for (job, plugins) in jobs {
        let extensions = plugins.claimed_extensions.clone();
        let batch = |links| LinkBatch::new(links, Some(ranks.clone()), extensions);
        invoker.set_plugins(plugins);
        match job {
            ScoringJob::Batch(links) => outbox.send(Event::Scored(invoker.judge(batch(links)))),
            ScoringJob::Single(requester, link) => {
                let mut verdicts = invoker.judge(batch(Arc::new(vec![(*link).clone()])));
                outbox.send(Message::Filtered {
                    requester,
                    link,
                    refusal: explain_refusal(verdicts.remove(0)),
                });
            }
        }
    }
}

fn explain_refusal(verdict: Verdict) -> Option<String> {
    match verdict {
        Verdict::Accepted(_) => None,
        Verdict::Refused(reason) => Some(RefusalCause::Filter.explain(&reason)),
        Verdict::Unjudged(filter) => Some(RefusalCause::Unjudged.explain(&filter)),
    }
}
