//! What the check keeps of one capture.

use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::response::{Response, Truncation};
use crawlhost_model::web::mime;
use crawlhost_plugin::{PluginSet, Wants};
use serde::{Deserialize, Serialize};

use crate::process::{ContentConfig, ParseResult, Parser, links};

const WANTS: Wants = Wants {
    content: false,
    records: false,
    pages: true,
    assets: true,
    sitemaps: false,
    feeds: false,
};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub url: String,
    pub is_page: bool,
    pub defect: Option<Defect>,
    /// What it loads, or the target of its redirect.
    pub needs: Vec<Need>,
}

/// Why a capture will not replay as the live one was shown.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Defect {
    Status(u16),
    Truncated,
    Lost,
    NeedsBrowser,
}

#[derive(Serialize, Deserialize)]
pub struct Need {
    pub url: String,
    /// Why the crawl's browser did not get it, if it asked.
    pub not_loaded: Option<String>,
}

/// A capture from a crawl or from a file.
pub struct Fetched<'a> {
    pub link: &'a Link,
    pub response: &'a Response,
    /// True if its body is stored with another capture, which cannot be read.
    pub is_lost: bool,
    /// True if another tool's browser made it, which then stored what the scripts loaded too.
    pub is_from_browser: bool,
}

impl Fetched<'_> {
    /// Returns `None` for a capture that a replay tool does not give for a GET.
    pub fn describe(&self, parser: &mut Parser, config: &ContentConfig) -> Option<Entry> {
        let Self { link, response, .. } = *self;
        let is_get = link.request().is_none_or(|request| request.method == "GET");
        if !is_get || response.truncation == Some(Truncation::Unwanted) {
            return None;
        }
        let declared = mime::content_type(&response.headers).mime;
        let is_html = declared
            .as_deref()
            .is_some_and(|mime| mime.contains("html"));
        let mut entry = Entry {
            url: link.url_for_handlers().into(),
            is_page: link.kind.is_page() && !link.is_request() && is_html && response.is_success(),
            defect: self.defect(),
            needs: Vec::new(),
        };
        // Some servers give a style sheet or a script a type that says nothing.
        let may_load = declared.is_none_or(|mime| {
            is_html || mime::is_generic(&mime) || mime == "text/css" || mime.ends_with("script")
        });
        if response.location().is_some() {
            let target = links::redirect(link, response, 0);
            entry.needs.extend(target.map(need));
        } else if response.is_success() && may_load && !self.is_lost {
            let result = parser.parse(link, response, WANTS);
            if !self.is_from_browser && parser.needs_browser(link, response, &result) {
                entry.defect = Some(Defect::NeedsBrowser);
            }
            entry.needs = self.needs(result, config);
        }
        Some(entry)
    }

    fn defect(&self) -> Option<Defect> {
        match self.response.status {
            _ if self.is_lost => Some(Defect::Lost),
            // What the site itself does not have was missing from the live page too.
            404 | 410 => None,
            status @ 400.. => Some(Defect::Status(status)),
            _ => self.response.truncation.map(|_| Defect::Truncated),
        }
    }

    fn needs(&self, result: ParseResult, config: &ContentConfig) -> Vec<Need> {
        let rendering = self.response.rendering.iter();
        let notes = rendering.flat_map(|rendering| &rendering.not_loaded);
        let asked = notes.filter_map(|note| {
            let (url, reason) = note.split_once(": ")?;
            (!crawlhost_render::is_harmless_failure(reason)).then(|| Need {
                url: url.into(),
                not_loaded: Some(reason.into()),
            })
        });
        let found = links::on_page(self.link, result, 0, config, &PluginSet::default());
        let assets = found
            .into_iter()
            .filter(|link| link.kind == LinkKind::Asset);
        asked.chain(assets.map(need)).collect()
    }
}

fn need(link: Link) -> Need {
    Need {
        url: link.url,
        not_loaded: None,
    }
}
