//! Tries the roles that judge URLs: filter, prioritizer and recrawler.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::Link;
use crawlhost_plugin::{CallError, Instance, LinkBatch, Role};
use crawlhost_util::format::count;

use super::TestRun;
use crate::cli::authoring::report::row;

/// The time limit is for one call, and a crawl never makes one with a whole list.
const BATCH: usize = 1024;

impl TestRun {
    /// Unlike a crawl, it shows each role every URL, even one that the filter refused.
    pub(super) fn judge(&mut self, links: Vec<Link>) -> Result<()> {
        self.try_on_urls(
            Role::Filter,
            &links,
            Instance::filter,
            |url, reason| match reason {
                None => row("accept", url),
                Some(reason) => row("refuse", format_args!("{url} ({reason})")),
            },
        )?;
        self.try_on_urls(
            Role::Prioritizer,
            &links,
            Instance::prioritize,
            |url, score| {
                row(
                    &score.map_or("abstain".into(), |score| format!("{score:.3}")),
                    url,
                )
            },
        )?;
        self.try_on_urls(
            Role::Recrawler,
            &links,
            Instance::next_visits,
            |url, seconds| row(&seconds.map_or("abstain".into(), wait), url),
        )
    }

    fn try_on_urls<T>(
        &mut self,
        role: Role,
        links: &[Link],
        call: fn(&mut Instance, LinkBatch) -> Result<Vec<T>, CallError>,
        show: fn(&str, T) -> std::io::Result<()>,
    ) -> Result<()> {
        if !self.plugin.has(role) {
            return Ok(());
        }
        let claimed: Arc<[String]> = self
            .plugin
            .manifest
            .types
            .iter()
            .flat_map(|(_, known)| known.clone())
            .collect();
        let batch =
            |links: &[Link]| LinkBatch::new(Arc::new(links.to_vec()), None, claimed.clone());
        let batches: Vec<_> = links.chunks(BATCH).map(batch).collect();
        self.try_role(
            role,
            &count(links.len() as u64, "URL"),
            |instance| {
                batches
                    .into_iter()
                    .map(|batch| call(instance, batch))
                    .collect::<Result<Vec<_>, _>>()
            },
            |answers| match answers {
                Ok(answers) => {
                    let mut pairs = links.iter().zip(answers.into_iter().flatten());
                    Ok(Ok(
                        pairs.try_for_each(|(link, answer)| show(&link.url, answer))?
                    ))
                }
                Err(fault) => Ok(Err(fault)),
            },
        )
    }
}

fn wait(seconds: f64) -> String {
    match Duration::try_from_secs_f64(seconds.round()) {
        Ok(wait) => format!("in {}", humantime::format_duration(wait)),
        Err(_) => format!("in {seconds:e} s"),
    }
}
