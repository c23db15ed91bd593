//! Keeps what each site says about the use of its pages, and journals every change for exports.

use anyhow::Result;
use crawlhost_model::journal::JournalEvent;
use crawlhost_model::link::{Link, LinkKind, TDMREP_PATH, UrlParts};
use crawlhost_model::robots::terms::Term;
use crawlhost_state::Keyspace;
use crawlhost_util::clock::{Time, timestamp};

use crate::context::Context;

/// Stores and journals the terms in `source`, a robots.txt or a tdmrep.json, if they have changed.
pub fn update(source: &Link, terms: &[Term], fetched_at: Time, cx: &mut Context) -> Result<()> {
    for url in files_answered_by(source) {
        let old: Vec<Term> = cx.db.load(&key(&url, cx))?.unwrap_or_default();
        if old != terms {
            save(&url, terms, cx)?;
            cx.events.push(JournalEvent::Terms {
                url,
                since: timestamp(fetched_at.into()),
                terms: terms.to_vec(),
            });
        }
    }
    Ok(())
}

pub fn save(url: &str, terms: &[Term], cx: &mut Context) -> Result<()> {
    cx.db.save(key(url, cx), terms)
}

/// The URLs under which to store the terms. After a redirect, they apply to the site that
/// redirected.
fn files_answered_by(source: &Link) -> Vec<String> {
    if source.kind == LinkKind::Robots {
        return vec![source.first_robots_url().to_owned()];
    }
    let tdmrep_of = |url: &str| format!("{}{TDMREP_PATH}", UrlParts::of(url).origin);
    let mut urls = vec![tdmrep_of(&source.url)];
    if source.provenance.hops > 0
        && let Some(redirector) = &source.referrer
    {
        urls.push(tdmrep_of(redirector));
    }
    urls
}

fn key(url: &str, cx: &Context) -> Vec<u8> {
    let host = cx.host_id_of_url(url);
    Keyspace::Terms.key(&[&host.0.to_be_bytes(), url.as_bytes()])
}
