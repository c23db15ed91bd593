//! Teaches a host's model of shapes, and journals the holds that begin or end.

use anyhow::Result;
use crawlhost_model::journal::{JournalEvent, RefusalCause};
use crawlhost_model::link::{Link, shape};
use crawlhost_model::site::{Finding, Sample};

use super::recorder::ParsedCapture;
use crate::admission::Admission;
use crate::context::Context;
use crate::frontier::shapes::Ruling;
use crate::hosts::Hosts;

/// Learns from a page. A replayed one only keeps shapes from being held, since the archive lacks the
/// text of its link, and the journal has the holds.
pub fn learn(
    capture: &ParsedCapture,
    is_replayed: bool,
    admission: &Admission,
    hosts: &mut Hosts,
    cx: &mut Context,
) -> Result<()> {
    let ParsedCapture { id, link, page, .. } = capture;
    let lesson = &page.lesson;
    let model = &mut hosts.get(id.host, cx)?.shapes;
    if lesson.sample.is_none() && model.is_empty() {
        return Ok(());
    }
    let mut rulings = Vec::new();
    for retraction in &lesson.retractions {
        rulings.extend(model.retract(*retraction));
    }
    if let Some(sample) = &lesson.sample {
        let is_held = model.is_view(&sample.shape);
        let finding = match sample.finding {
            _ if is_replayed && is_held => None,
            Finding::Nothing | Finding::ViewOfView if is_replayed => None,
            // Workers know only the text of this run, so a view of an older page looks new to them.
            Finding::Little | Finding::NewText { .. }
                if is_from_earlier_run(link, admission, cx)? =>
            {
                (!is_held).then_some(Finding::Little)
            }
            finding => Some(finding),
        };
        if let Some(finding) = finding {
            let sample = Sample {
                finding,
                ..sample.clone()
            };
            rulings.extend(model.add_sample(&link.url, &sample));
        }
    }
    if lesson.is_find
        && !is_replayed
        && let Some(referrer) = link.referring_page()
    {
        let found = lesson.sample.as_ref().map(|sample| sample.tag);
        rulings.extend(model.credit(referrer, found));
    }

    for ruling in rulings {
        if !ruling.is_view {
            cx.recheck_now(&[RefusalCause::View]);
        }
        cx.events.push(JournalEvent::Shape {
            host: link.parts().host.into(),
            shape: ruling.shape,
            is_view: ruling.is_view,
            samples: ruling.samples,
        });
    }
    Ok(())
}

/// Whether the page that has this link was fetched before this run began.
fn is_from_earlier_run(link: &Link, admission: &Admission, cx: &mut Context) -> Result<bool> {
    let Some(referrer) = &link.referrer else {
        return Ok(false);
    };
    let record = cx.urls.get(cx.url_id(referrer).key)?;
    Ok(record.is_some_and(|record| admission.is_from_earlier_run(&record)))
}

/// Applies a ruling from the journal.
pub fn replay(host: &str, ruling: Ruling, hosts: &mut Hosts, cx: &mut Context) -> Result<()> {
    if !ruling.is_view {
        cx.recheck_now(&[RefusalCause::View]);
    }
    let tag = shape::tag(&ruling.shape);
    hosts.get(cx.host_id(host), cx)?.shapes.restore(ruling, tag);
    Ok(())
}
