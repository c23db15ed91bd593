//! Tests the roles that judge URLs: filter, prioritizer and recrawler.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crawlhost_model::link::Link;
use crawlhost_plugin::{CallError, Instance, LinkBatch, Role};
use crawlhost_util::format::count;

use super::runner::TestRun;
use crate::cli::authoring::report::row;

/// The most URLs in one call. The time limit is for one call, and a crawl never makes one with a
/// whole list.
const BATCH_SIZE: usize = 1024;

impl TestRun {
    /// Tests the plugin on URLs. Unlike in a crawl, each role sees every URL, even one that the
    /// filter has refused.
    pub(super) fn test_urls(&mut self, links: &[Link]) -> Result<()> {
        self.test_url_role(Role::Filter, links, Instance::filter, print_verdict)?;
        self.test_url_role(Role::Prioritizer, links, Instance::prioritize, print_score)?;
        self.test_url_role(
            Role::Recrawler,
            links,
            Instance::next_visits,
            print_interval,
        )
    }

    /// Calls a role if the plugin has it, and prints its answer for each URL.
    fn test_url_role<T>(
        &mut self,
        role: Role,
        links: &[Link],
        method: fn(&mut Instance, LinkBatch) -> Result<Vec<T>, CallError>,
        print: fn(&str, T) -> io::Result<()>,
    ) -> Result<()> {
        if !self.plugin.has_role(role) {
            return Ok(());
        }
        let types = &self.plugin.manifest.types;
        let extensions: Arc<[String]> = types
            .iter()
            .flat_map(|(_, extensions)| extensions.clone())
            .collect();
        let batches: Vec<_> = links
            .chunks(BATCH_SIZE)
            .map(|links| LinkBatch::new(Arc::new(links.to_vec()), None, extensions.clone()))
            .collect();

        let input_name = count(links.len() as u64, "URL");
        let (result, call_time) = self.begin_role(role, &input_name, |instance| {
            let mut answers = Vec::new();
            for batch in batches {
                answers.extend(method(instance, batch)?);
            }
            Ok(answers)
        })?;
        match result {
            Ok(answers) => {
                for (link, answer) in links.iter().zip(answers) {
                    print(&link.url, answer)?;
                }
                self.end_role(role, call_time, None)
            }
            Err(error) => self.end_role(role, call_time, Some(error)),
        }
    }
}

fn print_verdict(url: &str, refusal: Option<String>) -> io::Result<()> {
    match refusal {
        Some(reason) => row("refuse", format_args!("{url} ({reason})")),
        None => row("accept", url),
    }
}

fn print_score(url: &str, score: Option<f32>) -> io::Result<()> {
    match score {
        Some(score) => row(&format!("{score:.3}"), url),
        None => row("abstain", url),
    }
}

fn print_interval(url: &str, seconds: Option<f64>) -> io::Result<()> {
    let Some(seconds) = seconds else {
        return row("abstain", url);
    };
    let label = match Duration::try_from_secs_f64(seconds.round()) {
        Ok(interval) => format!("in {}", humantime::format_duration(interval)),
        Err(_) => format!("in {seconds:e} s"),
    };
    row(&label, url)
}
