//! Decides when a page has had enough time. Counting polls and not time means that a busy machine
//! only makes a page take longer.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::open_page::{OpenPage, POLL_INTERVAL};
use crate::selector;

/// A page has loaded after this many polls in a row without a change.
const QUIET_POLLS: u32 = 5;
/// The same for a page that is still nearly blank, since it is likely to have a timer running.
const QUIET_POLLS_IF_BLANK: u32 = 25;

/// Counters that stay the same for as long as a loaded page is quiet.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
pub struct Activity {
    /// How often the DOM has changed.
    pub changes: u64,
    /// About how many characters the page shows.
    pub size: u64,
    #[serde(skip)]
    responses: u64,
}

/// Returns the page's counters, or `None` while it is loading or waits for a subresource.
pub fn activity(page: &mut OpenPage) -> Result<Option<Activity>> {
    let responses = page.interceptor.results_received;
    let activity: Option<Activity> = page.evaluate(&format!("activity({responses})"))?;
    let activity = activity.filter(|_| !page.interceptor.has_pending());
    Ok(activity.map(|activity| Activity {
        responses: page.interceptor.results_received,
        ..activity
    }))
}

/// Counts the polls in a row that find a page as it was.
#[derive(Default)]
pub struct Stillness {
    /// What the last poll found.
    pub latest: Option<Activity>,
    pub quiet_polls: u32,
}

impl Stillness {
    pub fn poll(&mut self, page: &mut OpenPage) -> Result<()> {
        page.let_run(POLL_INTERVAL)?;
        let activity = activity(page)?;
        if activity.is_some() && activity == self.latest {
            self.quiet_polls += 1;
        } else {
            self.quiet_polls = 0;
        }
        self.latest = activity;
        Ok(())
    }
}

/// Waits until the page has loaded, and then as `--render-wait` and `--wait-for` ask.
pub fn until_ready(page: &mut OpenPage) -> Result<()> {
    let config = page.config;
    until_quiet(page)?;
    let mut has_waited = !config.render_wait.is_zero();
    page.add_time(config.render_wait);
    page.let_run(config.render_wait)?;
    if let Some(css) = &config.wait_for {
        while !matches_any(page, css)? {
            if page.is_overdue() {
                page.warn(format!(
                    "--wait-for {css} matched nothing within --render-timeout"
                ));
                break;
            }
            page.let_run(POLL_INTERVAL)?;
            has_waited = true;
        }
    }
    if has_waited {
        until_quiet(page)?;
    }
    Ok(())
}

fn matches_any(page: &mut OpenPage, css: &str) -> Result<bool> {
    match page.evaluate(&format!("matchesAny({})", Value::from(css)))? {
        Some(has_match) => Ok(has_match),
        None => bail!(selector::refusal(css)),
    }
}

/// Polls the page until it has stopped changing, or a deadline has passed.
fn until_quiet(page: &mut OpenPage) -> Result<()> {
    let mut stillness = Stillness::default();
    while stillness.quiet_polls < QUIET_POLLS_IF_BLANK && !page.is_overdue() {
        stillness.poll(page)?;
        if stillness.quiet_polls == QUIET_POLLS && !page.evaluate::<bool>("isBlank()")? {
            break;
        }
    }
    Ok(())
}
