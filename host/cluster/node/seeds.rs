//! Gives the cluster a node's lists of seeds.
//!
//! The roster names the lists from the moment that the node joins, until all their seeds are in the
//! store. So if the node dies, either no seed is lost or the others can say which lists to give again.

use anyhow::Result;
use crawlhost_core::HostMessage;
use crawlhost_engine::launch::Seeds;

use super::session::Session;
use crate::mail::log::LogWriter;
use crate::nats::{PATIENCE, retry_while_unavailable};

pub fn store_lists(seeds: Seeds, session: &mut Session) -> Result<()> {
    let lists = session.member()?.unread_seeds.clone();
    if lists.is_empty() {
        return Ok(());
    }
    let mut writer = LogWriter::new(session.bucket());
    seeds.read_all(|url| writer.push(HostMessage::Seed(url)))?;
    let logs = writer.finish()?;

    let mut given_again = session.state.unread_seeds.clone();
    given_again.retain(|lost| lists.iter().any(|list| lost.is_given_again_as(list)));
    session.state = retry_while_unavailable(PATIENCE, || {
        session.roster.commit(|state| {
            state
                .unread_seeds
                .retain(|lost| !given_again.contains(lost));
            match state.members.get_mut(&session.node) {
                Some(member) => member.unread_seeds.clear(),
                // The node was given up for dead meanwhile, but its seeds count all the same.
                None => state.unread_seeds.retain(|lost| !lists.contains(lost)),
            }
            Ok(state.add_mail_logs(&logs))
        })
    })?;
    Ok(())
}
