//! Renders one page in a tab: loads it, waits for it, behaves as a reader would, and takes its DOM.

mod archived;
mod behaviours;
mod open_page;
mod outgoing;
mod requests;
mod screenshot;
mod snapshot;
mod waits;

use anyhow::Result;
use crawlhost_model::response::Rendering;

pub use self::behaviours::Restraint;
use self::open_page::OpenPage;
use self::snapshot::{take_dom, take_routes};
use crate::job::PageJob;
use crate::shared::Shared;
use crate::tab::Tab;

/// How a load of a page has ended, unless the page has failed.
pub enum Outcome {
    Rendered(Box<Rendering>),
    /// A behaviour has spoilt the page. It must be loaded again in a new tab, and will then be
    /// spared that.
    Spoilt,
}

/// Renders a page in a tab.
pub fn render(
    shared: &Shared,
    tab: &mut Tab,
    job: &PageJob,
    restraint: &mut Restraint,
) -> Result<Outcome> {
    tab.begin_page(job);
    let mut page = OpenPage::load(shared, tab, job)?;
    waits::until_ready(&mut page)?;

    let has_behaviours = shared.config.has_behaviours && restraint.failure.is_none();
    if has_behaviours {
        match behaviours::run(&mut page, restraint) {
            Ok(true) => {}
            Ok(false) => return Ok(Outcome::Spoilt),
            Err(error) => return blame_behaviours(&page, error, restraint),
        }
    }
    let dom = match take_dom(&mut page) {
        Err(error) if page.has_been_touched => return blame_behaviours(&page, error, restraint),
        result => result?,
    };
    let routes = take_routes(&mut page)?;
    if let Some(failure) = &restraint.failure {
        page.warn(format!(
            "it is kept as it was before any scrolling or pressing, since after that {failure}"
        ));
    }
    screenshot::add_to_rendering(&mut page);
    Ok(Outcome::Rendered(Box::new(Rendering {
        dom: dom.into(),
        routes,
        ..page.finish()
    })))
}

/// Has a page that had loaded well, and then failed, loaded again without behaviours.
fn blame_behaviours(
    page: &OpenPage,
    error: anyhow::Error,
    restraint: &mut Restraint,
) -> Result<Outcome> {
    if !page.is_browser_running() {
        return Err(error);
    }
    restraint.failure = Some(format!("{error:#}"));
    Ok(Outcome::Spoilt)
}
