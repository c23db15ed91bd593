//! What is done to a response off the network threads: decoding, plugins, links and fingerprints.

mod change;
mod chunks;
mod fingerprint;
pub mod links;
mod numbers;
mod parse;
mod render_check;
pub mod reprint;
mod stamps;
mod template;

use std::sync::Arc;

use crawlhost_archive::{Archive, Capture, read_as_stored, read_capture};
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{Link, LinkKind, Partitioner, PreviousCapture, Provenance};
use crawlhost_model::page::{Annotations, Outlink, ParsedPage};
use crawlhost_model::response::{Exchange, Response, Truncation};
use crawlhost_model::robots;
use crawlhost_model::robots::terms;
use crawlhost_model::seen_cache::SeenCache;
use crawlhost_model::web::{coding, mime};
use crawlhost_plugin::{Invoker, PluginSet, Wants};
use crawlhost_util::clock::Time;
use fingerprint::{BoilerplateCounts, Study};
pub use parse::{ParseResult, Parser};
pub use render_check::{RenderMode, RenderRules};
use template::Samples;

/// The type that makes a handler a reader of sitemaps, and the same for feeds.
const SITEMAP_TYPE: &str = "application/x-sitemap+xml";
const FEED_TYPE: &str = "application/rss+xml";

/// What to fetch beyond pages, and how much of it.
#[derive(Clone)]
pub struct ContentConfig {
    pub partitioner: Partitioner,
    pub agent: String,
    pub max_size: usize,
    pub assets: bool,
    pub sitemaps: bool,
    pub render: RenderRules,
}

impl ContentConfig {
    /// The sitemap protocol's own limit.
    const SITEMAP_SIZE: usize = 52_428_800;

    pub fn max_size_of(&self, kind: LinkKind) -> usize {
        match kind {
            LinkKind::Robots => robots::MAX_BYTES,
            LinkKind::Sitemap | LinkKind::Probe => self.max_size.max(Self::SITEMAP_SIZE),
            _ => self.max_size,
        }
    }

    /// Whether to download a body, given its headers. What was asked for by name or by need always is.
    pub fn wants_body(
        &self,
        kind: LinkKind,
        headers: &http::HeaderMap,
        lineup: &PluginSet,
    ) -> bool {
        let unwanted = |mime: String| mime::is_media(&mime) && !lineup.handles(&mime);
        !matches!(kind, LinkKind::Page | LinkKind::Canonical)
            || !mime::content_type(headers).mime.is_some_and(unwanted)
    }

    pub fn wants(&self, lineup: &PluginSet) -> Wants {
        let parts_of_pages = ["image", "video", "audio", "font"]
            .iter()
            .any(|major| lineup.handles_any(major));
        Wants {
            content: false,
            pages: true,
            assets: self.assets
                || parts_of_pages
                || lineup.handles("text/css")
                || lineup.handles("application/pdf"),
            sitemaps: lineup.handles(SITEMAP_TYPE),
            feeds: lineup.handles(FEED_TYPE),
        }
    }
}

/// What the workers share.
pub struct WorkerShared {
    familiar: BoilerplateCounts,
    samples: Samples,
    pub ranks: Arc<Ranks>,
    met: Arc<SeenCache>,
}

impl WorkerShared {
    pub fn new(ranks: Ranks, met: Arc<SeenCache>) -> Self {
        Self {
            familiar: BoilerplateCounts::new(),
            samples: Samples::default(),
            ranks: Arc::new(ranks),
            met,
        }
    }
}

/// How a response comes to be processed.
#[derive(Clone, Copy)]
struct ParseMode {
    /// From its annotations, if it is archived.
    stale: Option<u8>,
    /// False for a page whose text and links have been counted before.
    learn: bool,
    render: RenderMode,
}

/// One thread's means to turn responses into findings.
pub struct Processor {
    reader: Parser,
    shared: Arc<WorkerShared>,
}

impl Processor {
    pub fn new(appetite: ContentConfig, shared: Arc<WorkerShared>) -> Self {
        Self {
            reader: Parser::new(appetite),
            shared,
        }
    }

    pub fn adopt(&mut self, lineup: Arc<PluginSet>) {
        self.reader.caller.adopt(lineup);
    }

    pub fn caller(&mut self) -> &mut Invoker {
        &mut self.reader.caller
    }

    /// For a response fresh from the network, or back from the browser.
    pub fn process(
        &mut self,
        link: &Link,
        exchange: &Exchange,
        may_render: bool,
        archive: &Archive,
    ) -> ParsedPage {
        let (response, at) = (&exchange.response, Time::from(exchange.started));
        let render = if may_render {
            self.reader.appetite.render.of(link)
        } else {
            RenderMode::Off
        };
        let occasion = ParseMode {
            stale: None,
            learn: true,
            render,
        };
        let Some(previous) = &link.previous else {
            return self.find(link, response, occasion);
        };
        if link.unmodified(response.status).is_some() {
            // A 304 can bring new headers, which then replace the stored ones.
            let changed = change::DIRECTIVE_HEADERS
                .iter()
                .any(|name| response.headers.contains_key(*name))
                && read_as_stored(archive, previous.location)
                    .is_ok_and(|old| change::updates_directives(&old.response, response));
            let (original, history) =
                (Some(previous.location), Some(previous.history.then(at, changed)));
            let annotations = Annotations {
                original,
                history,
                stale: link.provenance.stale,
                ..Annotations::default()
            };
            return ParsedPage {
                status: 200,
                annotations,
                ..ParsedPage::default()
            };
        }
        // Its own earlier versions must not turn its text into boilerplate.
        let mut findings = self.find(
            link,
            response,
            ParseMode {
                learn: false,
                ..occasion
            },
        );
        if findings.shell.is_some() {
            return findings;
        }
        findings.annotations.stale = findings.annotations.stale.min(link.provenance.stale);
        let changed = self.differs(link, previous, response, archive);
        self.shared.samples.add(link);
        findings.annotations.history = Some(previous.history.then(at, changed));
        findings
    }

    /// The earlier version is read by today's handler too, so that a new handler changes no page.
    fn differs(
        &mut self,
        link: &Link,
        previous: &PreviousCapture,
        new: &Response,
        archive: &Archive,
    ) -> bool {
        let Ok(Capture { response: old, .. }) = read_capture(archive, previous.location) else {
            return true;
        };
        if (old.status, old.location()) != (new.status, new.location()) {
            return true;
        }
        let same_headers = change::DIRECTIVE_HEADERS
            .iter()
            .all(|name| old.headers.get_all(*name) == new.headers.get_all(*name));
        let is_same = same_headers && (&old.body, &old.rendering) == (&new.body, &new.rendering);
        if is_same || !new.is_success() || link.is_tdmrep() {
            return false;
        }
        let [old, new] =
            [&old, new].map(|response| self.reader.read(link, response, change::WANTS));
        let words_at = |place| {
            let Ok(capture) = read_capture(archive, place) else {
                return String::new();
            };
            self.reader
                .read(&capture.link, &capture.response, Wants::default())
                .handled
                .output
                .words()
                .into()
        };
        change::has_changed(&old, &new, || {
            self.shared.samples.template_for(link, words_at)
        })
    }

    /// For an archived one that this process has not seen. It keeps the staleness in its annotations.
    pub fn replay(&mut self, capture: &Capture) -> ParsedPage {
        let Capture {
            link,
            response,
            annotations,
            ..
        } = capture;
        let (stale, learn) = (Some(annotations.stale), annotations.history.is_none());
        self.find(
            link,
            response,
            ParseMode {
                stale,
                learn,
                render: RenderMode::Off,
            },
        )
    }

    /// The same for one that it may have.
    pub fn reprocess(&mut self, capture: &Capture) -> ParsedPage {
        let Capture { link, response, .. } = capture;
        let wanted = self.reader.appetite.wants_body(
            link.kind,
            &response.headers,
            self.reader.caller.lineup(),
        );
        let occasion = ParseMode {
            stale: Some(capture.annotations.stale),
            learn: false,
            render: RenderMode::Off,
        };
        let findings = self.find(link, response, occasion);
        ParsedPage {
            needs_refetch: response.truncation == Some(Truncation::Unwanted) && wanted,
            ..findings
        }
    }

    /// Leaves out the links that would tell the core nothing, before the cost of their keys.
    fn news(&self, source: &Link, mut links: Vec<Link>, learn: bool) -> Vec<Outlink> {
        let met = &self.shared.met;
        let mut marks = links
            .iter()
            .map(|link| met.mark(&link.url))
            .collect::<Vec<_>>()
            .into_iter();
        if learn {
            self.shared.ranks.share(&source.url, &mut links);
        }
        let is_plain = |link: &Link| {
            link.kind == LinkKind::Page
                && link.provenance.hops == 0
                && link.attribute("lastmod").is_none()
        };
        let mut is_met = |link: &Link| {
            marks
                .next()
                .is_some_and(|mark| met.has(mark, link.provenance.depth))
        };
        links.retain(|link| !is_met(link) || link.promoted || !is_plain(link));
        links::identify(source, links, &self.reader.appetite.partitioner)
    }

    /// Call for each page that is due for a revisit, so that others of its host can be compared with it.
    pub fn expect_revisit(&self, link: &Link) {
        self.shared.samples.add(link);
    }

    /// A shell stays the same while what it shows changes, so its revisit must not be conditional.
    pub fn drop_validators_of_shell(&mut self, link: &mut Link, archive: &Archive) {
        let render = self.reader.appetite.render.of(link);
        let previous = link
            .previous
            .as_ref()
            .filter(|previous| render != RenderMode::Off && previous.is_conditional());
        let Some(Ok(Capture { response, .. })) =
            previous.map(|previous| read_capture(archive, previous.location))
        else {
            return;
        };
        let wants = Wants {
            pages: true,
            ..Wants::default()
        };
        if response.rendering.is_some()
            || render_check::candidate(&self.reader.read(link, &response, wants), render).is_some()
        {
            link.previous
                .iter_mut()
                .for_each(|previous| (previous.etag, previous.last_modified) = (None, None));
        }
    }

    fn find(&mut self, link: &Link, response: &Response, occasion: ParseMode) -> ParsedPage {
        let (
            ParseMode {
                stale: known_stale,
                learn,
                render,
            },
            lineup,
        ) = (occasion, self.reader.caller.lineup().clone());
        let appetite = &self.reader.appetite;
        let wants = appetite.wants(&lineup);
        let is_redirect = response.location().is_some();
        let mut findings = ParsedPage {
            status: response.status,
            is_redirect,
            ..ParsedPage::default()
        };
        if link.kind == LinkKind::Robots {
            let decoded =
                coding::decode(&response.headers, response.body.clone(), robots::MAX_BYTES);
            let body: &[u8] = if response.is_success() {
                &decoded.body
            } else {
                b""
            };
            let file = robots::parse(body, &appetite.agent);
            if appetite.sitemaps && !is_redirect && response.status < 500 {
                let mut files = if wants.sitemaps {
                    links::sitemaps(link, &file)
                } else {
                    Vec::new()
                };
                files.push(links::tdmrep(link));
                findings.links = links::identify(link, files, &self.reader.appetite.partitioner);
            }
            return ParsedPage {
                terms: (!is_redirect).then(|| file.terms.clone()),
                robots: Some(file),
                ..findings
            };
        }
        if link.is_tdmrep() && !is_redirect {
            let decoded =
                coding::decode(&response.headers, response.body.clone(), robots::MAX_BYTES);
            let terms = match response.status {
                200..300 => Some(terms::of_tdmrep(&decoded.body)),
                404 | 410 => Some(Vec::new()),
                _ => None,
            };
            return ParsedPage { terms, ..findings };
        }
        // The browser follows its redirects, and asks for whatever else it needs.
        if link.kind == LinkKind::Resource {
            return ParsedPage {
                is_compressed: response.headers.contains_key("content-encoding"),
                ..findings
            };
        }
        if is_redirect {
            findings.annotations.stale = known_stale.unwrap_or(link.provenance.stale);
            let target = links::redirect(link, response, findings.annotations.stale);
            return ParsedPage {
                links: self.news(link, target, learn),
                ..findings
            };
        }
        // An error page is archived, but leads nowhere. 300 is a list of choices.
        if !(200..=300).contains(&response.status) {
            return findings;
        }
        let reading = self.reader.read(link, response, wants);
        if let Some(shell) = render_check::candidate(&reading, render) {
            return ParsedPage {
                shell: Some(Box::new(shell)),
                ..findings
            };
        }
        findings.rendered = response
            .rendering
            .as_ref()
            .map(|_| render_check::content_size(&reading.handled.output));
        let output = &reading.handled.output;
        findings.title.clone_from(&output.title);
        let is_page = !matches!(
            link.kind,
            LinkKind::Sitemap | LinkKind::Feed | LinkKind::Asset
        ) && !reading.page.mime.contains("sitemap");
        if let Some(words) = output.words.as_ref().filter(|_| is_page) {
            let title = output.title.as_deref().unwrap_or_default();
            findings.fingerprint = Some(self.shared.familiar.study(Study {
                link,
                title,
                words,
                links: &output.links,
                learn,
            }));
        }
        let stale = known_stale.unwrap_or(match &findings.fingerprint {
            Some(print) if print.is_echo => link
                .provenance
                .stale
                .saturating_add(1)
                .max(Provenance::STALE_RUN),
            Some(print) if print.stale => link.provenance.stale.saturating_add(1),
            _ => 0,
        });
        findings.annotations = Annotations {
            stale,
            error: reading.handled.error.clone(),
            ..Annotations::default()
        };
        let unhandled_type = reading.handled.handler.is_none()
            && !matches!(link.kind, LinkKind::Asset | LinkKind::Probe);
        findings.unread = reading.handled.unread || unhandled_type;
        findings.unhandled_type =
            (unhandled_type && !response.body.is_empty()).then(|| reading.page.mime.clone());
        findings.is_compressed = reading.was_coded
            || mime::is_media(&reading.page.mime) && !reading.page.mime.contains("xml");
        // A host that answers the guess with a page has no sitemap there, and the page's links lead astray.
        if link.kind != LinkKind::Probe || findings.fingerprint.is_none() {
            findings.links = self.news(
                link,
                links::on_page(link, reading, stale, &self.reader.appetite, &lineup),
                learn,
            );
        }
        findings
    }
}
