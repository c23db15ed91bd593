//! Does what a reader would do to see all of a page, within limits. `scripts/behaviours.js` chooses
//! each step, and this waits for what comes of it.

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::open_page::OpenPage;
use super::waits::{self, Activity, Stillness};
use crate::config::Screenshots;

/// The most polls after one step, for a page that never stands still. Those during a wait for a
/// subresource do not count.
const MAX_POLLS: u32 = 20;
/// A page that has grown by less than this may only be saying that it is loading.
const REAL_GROWTH: u64 = 64;
/// A page is loaded again for this many buttons that lead away, and then without behaviours.
const MAX_AVOIDED: usize = 3;

/// What earlier loads of a page have shown must not be done to it.
#[derive(Default)]
pub struct Restraint {
    /// The labels of the buttons that put something else in the page's place.
    avoided: Vec<String>,
    /// Why the page must be left alone altogether.
    pub(super) failure: Option<String>,
}

#[derive(Deserialize)]
struct Step {
    kind: StepKind,
    /// What the button says, if the step presses one.
    label: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StepKind {
    /// Refuses a consent banner, or closes another dialog.
    Dismiss,
    Scroll,
    /// Opens `<details>` elements.
    Open,
    /// Presses buttons that have `aria-expanded="false"`.
    Unfold,
    /// Presses "load more".
    More,
}

/// Takes steps until none is left, or a limit is reached. Returns false if one has spoilt the page,
/// which `restraint` then keeps from happening again.
pub fn run(page: &mut OpenPage, restraint: &mut Restraint) -> Result<bool> {
    page.renew_timeout();
    let plan = format!("plan({})", json!(restraint.avoided));
    let at_start = waits::activity(page)?.unwrap_or_default();
    let mut latest = at_start;
    while let Some(step) = page.evaluate::<Option<Step>>(&plan)? {
        if let Some(limit) = reached_limit(page, latest) {
            page.warn(format!(
                "there was more to scroll or to open when it reached {limit}"
            ));
            break;
        }
        page.has_been_touched = true;
        page.interceptor.follows_navigation = false;
        page.interceptor.is_after_press |= step.label.is_some();
        page.evaluate::<IgnoredAny>("act()")?;
        latest = settle(page, step.kind, latest)?;
        if let Some(label) = step.label
            && page.evaluate("hasLostContent()")?
        {
            restraint.avoided.push(label);
            if restraint.avoided.len() > MAX_AVOIDED {
                restraint.failure = Some("it showed something else".into());
            }
            return Ok(false);
        }
    }
    // A list that keeps only the rows in view should be taken with its first ones.
    if latest.changes != at_start.changes || page.config.screenshots != Screenshots::Off {
        page.evaluate::<IgnoredAny>("rewind()")?;
    }
    Ok(true)
}

fn reached_limit(page: &OpenPage, latest: Activity) -> Option<&'static str> {
    if page.is_overdue() {
        Some("its time limit (see --render-timeout)")
    } else if page.interceptor.is_out_of_requests() {
        Some("its limit on requests")
    } else if page.has_been_touched && latest.size > page.config.max_size as u64 / 4 {
        // The markup around the text must fit as well.
        Some("the most text that is safe under --max-size")
    } else {
        None
    }
}

/// Waits for what a step brings, and returns the page's counters after it.
fn settle(page: &mut OpenPage, kind: StepKind, before: Activity) -> Result<Activity> {
    let mut stillness = Stillness::default();
    let mut latest = before;
    let mut polls = 0;
    while polls < MAX_POLLS && !page.is_overdue() {
        stillness.poll(page)?;
        polls += u32::from(!page.interceptor.has_pending());
        latest = stillness.latest.unwrap_or(latest);
        // Where more is to be expected, a page gets longer to show it.
        let patience = match kind {
            _ if latest.size >= before.size + REAL_GROWTH => 2,
            StepKind::More => 15,
            StepKind::Scroll if latest.changes != before.changes => 10,
            StepKind::Dismiss | StepKind::Scroll | StepKind::Open | StepKind::Unfold => 3,
        };
        if stillness.quiet_polls >= patience {
            break;
        }
    }
    Ok(latest)
}
