//! Takes what is kept of a page: its DOM, and its links to hash routes.

use anyhow::{Result, bail};
use crawlhost_model::link::{MAX_URL_BYTES, fetchable_with_route};
use crawlhost_model::response::RouteLink;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::open_page::OpenPage;

/// The most links to hash routes that are kept of one page.
const MAX_ROUTES: usize = 5000;

/// The content of a frame from another origin, which the page's own context may not read.
#[derive(Deserialize, Serialize)]
struct ForeignFrame {
    /// The indexes that lead from the top window to the frame's.
    path: Vec<i64>,
    html: String,
}

pub fn take_dom(page: &mut OpenPage) -> Result<String> {
    let limit = page.config.max_size;
    let mut frames = Vec::new();
    let mut room = limit;
    // A frame is read before its parent, which puts it in line.
    for frame_id in page.interceptor.foreign_frames.clone().iter().rev() {
        let script = format!("serialiseFrame({room}, {})", json!(frames));
        let world = page.add_scripts(frame_id);
        // A frame that the page has removed cannot be read.
        let frame = world.and_then(|world| page.evaluate_in::<ForeignFrame>(Some(world), &script));
        if let Ok(frame) = frame {
            room = room.saturating_sub(frame.html.len());
            frames.push(frame);
        }
    }
    match page.evaluate::<Option<String>>(&format!("serialise({limit}, {})", json!(frames)))? {
        Some(dom) if dom.len() <= limit => Ok(dom),
        _ => bail!("its DOM is larger than --max-size"),
    }
}

pub fn take_routes(page: &mut OpenPage) -> Result<Vec<RouteLink>> {
    let found: Vec<RouteLink> = page.evaluate(&format!("findRoutes({MAX_ROUTES})"))?;
    if found.len() == MAX_ROUTES {
        page.warn(format!(
            "only its first {MAX_ROUTES} links to hash routes are followed"
        ));
    }
    let in_normal_form = |link: RouteLink| {
        let url = fetchable_with_route(link.url.parse().ok()?)?;
        (url.len() <= MAX_URL_BYTES).then_some(RouteLink { url, ..link })
    };
    Ok(found.into_iter().filter_map(in_normal_form).collect())
}
