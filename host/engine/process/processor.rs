//! Turns a response into the [`ParsedPage`] that the core acts on.

use std::sync::Arc;

use crawlhost_archive::{Archive, Capture, read_capture};
use crawlhost_model::fingerprint::Fingerprint;
use crawlhost_model::link::rank::Ranks;
use crawlhost_model::link::{Link, LinkKind, Note, Provenance, domain_of};
use crawlhost_model::page::{Outlink, ParsedPage};
use crawlhost_model::response::{Exchange, Response, Truncation};
use crawlhost_model::robots;
use crawlhost_model::robots::terms;
use crawlhost_model::seen_cache::SeenCache;
use crawlhost_model::session::Reading;
use crawlhost_model::site::{Lesson, Wall};
use crawlhost_model::web::{coding, mime};
use crawlhost_plugin::{Invoker, PluginSet, Role, Wants};
use crawlhost_util::clock::Time;

use super::content_config::ContentConfig;
use super::fingerprint::{BoilerplateCounts, CountedText, FingerprintInput};
use super::novelty::SeenText;
use super::parse::{ParseResult, Parser};
use super::render_rules::RenderMode;
use super::revisit::{self, Revisit};
use super::template::TemplateSamples;
use super::{change, links, render_check, sampling, session};

/// The state that all worker threads share.
pub struct WorkerShared {
    boilerplate: BoilerplateCounts,
    seen_text: SeenText,
    samples: TemplateSamples,
    pub ranks: Arc<Ranks>,
    seen: Arc<SeenCache>,
}

impl WorkerShared {
    pub fn new(ranks: Arc<Ranks>, seen: Arc<SeenCache>) -> Self {
        Self {
            boilerplate: BoilerplateCounts::new(),
            seen_text: SeenText::default(),
            samples: TemplateSamples::default(),
            ranks,
            seen,
        }
    }
}

/// What differs between parsing a new response, a revisit and an archived capture.
#[derive(Clone, Copy)]
struct ParseMode {
    /// The number of stale pages in a row that an archived capture's annotations record.
    stored_stale: Option<u8>,
    /// Whether to count the page's text and links. False if they have been counted before.
    learn: bool,
    render: RenderMode,
}

/// Processes responses. Each worker thread has one.
pub struct Processor {
    parser: Parser,
    shared: Arc<WorkerShared>,
}

impl Processor {
    pub fn new(config: ContentConfig, shared: Arc<WorkerShared>) -> Self {
        Self {
            parser: Parser::new(config),
            shared,
        }
    }

    /// Switches to another set of plugins.
    pub fn set_plugins(&mut self, plugins: Arc<PluginSet>) {
        self.parser.invoker.set_plugins(plugins);
    }

    /// Returns the invoker that runs this thread's plugins.
    pub fn invoker(&mut self) -> &mut Invoker {
        &mut self.parser.invoker
    }

    /// Reads what a response shows of the session.
    pub fn read_session(&mut self, link: &Link, response: &Response) -> Reading {
        session::read(&mut self.parser, link, response)
    }

    /// Processes a response that has just come from the network or from the browser.
    pub fn process(
        &mut self,
        link: &Link,
        exchange: &Exchange,
        may_render: bool,
        archive: &Archive,
    ) -> ParsedPage {
        let response = &exchange.response;
        let fetched_at = Time::from(exchange.started);
        let render = if may_render {
            self.parser.config.render.mode_for(link)
        } else {
            RenderMode::Off
        };
        let mode = ParseMode {
            stored_stale: None,
            // A page's own earlier versions must not turn its text into boilerplate.
            learn: link.previous.is_none(),
            render,
        };
        let Some(previous) = &link.previous else {
            return self.parse(link, response, mode);
        };
        if link.unmodified(response.status).is_some() {
            return revisit::not_modified(link, previous, response, fetched_at, archive);
        }

        let mut parsed = self.parse(link, response, mode);
        if parsed.render_candidate.is_some() {
            return parsed;
        }
        parsed.annotations.stale = parsed.annotations.stale.min(link.provenance.stale);
        let revisit = Revisit {
            parser: &mut self.parser,
            samples: &self.shared.samples,
            seen_text: &self.shared.seen_text,
            archive,
        };
        let outcome = revisit.compare(link, previous, response);
        self.shared.samples.add(link);
        parsed.wall = outcome.wall;
        parsed.replaces_good_capture = outcome.replaces_good_capture;
        parsed.annotations.history =
            Some(previous.history.with_visit(fetched_at, outcome.has_changed));
        parsed
    }

    /// Processes an archived capture that this process has not seen yet. The capture keeps the
    /// staleness that its annotations record.
    pub fn replay(&mut self, capture: &Capture) -> ParsedPage {
        let mode = ParseMode {
            stored_stale: Some(capture.annotations.stale),
            learn: capture.annotations.history.is_none(),
            render: RenderMode::Off,
        };
        self.parse(&capture.link, &capture.response, mode)
    }

    /// Like [`Self::replay`], for a capture that this process may have seen already.
    pub fn reprocess(&mut self, capture: &Capture) -> ParsedPage {
        let Capture { link, response, .. } = capture;
        let config = &self.parser.config;
        let plugins = self.parser.invoker.plugin_set();
        let is_wanted = config.wants_body(link.kind, &response.headers, plugins);
        let mode = ParseMode {
            stored_stale: Some(capture.annotations.stale),
            learn: false,
            render: RenderMode::Off,
        };
        let mut parsed = self.parse(link, response, mode);
        parsed.needs_refetch = is_wanted && response.truncation == Some(Truncation::Unwanted);
        parsed
    }

    /// Notes that a page is due for a revisit, so that other pages of its host can be compared with
    /// it. Call this for every such page.
    pub fn expect_revisit(&self, link: &Link) {
        self.shared.samples.add(link);
    }

    /// Makes the revisit of an app shell unconditional, because a shell's HTML stays the same while
    /// the content that its scripts show changes.
    pub fn drop_validators_if_app_shell(&mut self, link: &mut Link, archive: &Archive) {
        if self.was_app_shell_with_validators(link, archive) {
            link.drop_validators();
        }
    }

    fn was_app_shell_with_validators(&mut self, link: &Link, archive: &Archive) -> bool {
        let render = self.parser.config.render.mode_for(link);
        let Some(previous) = &link.previous else {
            return false;
        };
        if render == RenderMode::Off || !previous.is_conditional() {
            return false;
        }
        let Ok(Capture { response, .. }) = read_capture(archive, previous.location) else {
            return false;
        };
        if response.rendering.is_some() {
            return true;
        }
        let wants = Wants {
            pages: true,
            ..Wants::default()
        };
        let result = self.parser.parse(link, &response, wants);
        render_check::candidate(link, &result, render).is_some()
    }

    fn parse(&mut self, link: &Link, response: &Response, mode: ParseMode) -> ParsedPage {
        let mut parsed = ParsedPage {
            status: response.status,
            is_redirect: response.location().is_some(),
            ..ParsedPage::default()
        };
        if link.kind == LinkKind::Robots {
            self.parse_robots(link, response, &mut parsed);
        } else if link.is_tdmrep() && !parsed.is_redirect {
            parsed.terms = tdmrep_terms(response);
        } else if link.kind == LinkKind::Subresource {
            // The browser follows a subresource's redirects, and requests whatever else it needs.
            parsed.is_compressed = response.headers.contains_key("content-encoding");
        } else if parsed.is_redirect {
            let stale = mode.stored_stale.unwrap_or(link.provenance.stale);
            parsed.annotations.stale = stale;
            let target = links::redirect(link, response, stale);
            parsed.links = self.new_outlinks(link, Vec::from_iter(target), mode.learn);
        } else if (200..=300).contains(&response.status) {
            // 300 is a list of choices. An error page is archived, but its links are not followed.
            self.parse_content(link, response, mode, &mut parsed);
        } else if response.status == 403 && mode.learn && link.kind.is_page() {
            let mut result = self.parser.parse(link, response, change::WANTS);
            parsed.wall = sampling::wall_in_error(link, &mut result, &mut self.parser.invoker);
        }
        parsed
    }

    fn parse_robots(&self, link: &Link, response: &Response, parsed: &mut ParsedPage) {
        let config = &self.parser.config;
        let decoded = coding::decode(&response.headers, response.body.clone(), robots::MAX_BYTES);
        let body: &[u8] = if response.is_success() {
            &decoded.body
        } else {
            b""
        };
        let file = robots::parse(body, &config.agent);
        if config.sitemaps && !parsed.is_redirect && response.status < 500 {
            let mut site_files = if config.wants(self.parser.invoker.plugin_set()).sitemaps {
                links::sitemaps(link, &file)
            } else {
                Vec::new()
            };
            site_files.push(links::tdmrep(link));
            config.discovery.apply_to_site_files(link, &mut site_files);
            parsed.links = links::to_outlinks(link, site_files, &config.partitioner);
        }
        if !parsed.is_redirect {
            parsed.terms = Some(file.terms.clone());
        }
        parsed.robots = Some(file);
    }

    /// Runs the handler over a body, and fills `parsed` in from its output.
    fn parse_content(
        &mut self,
        link: &Link,
        response: &Response,
        mode: ParseMode,
        parsed: &mut ParsedPage,
    ) {
        let plugins = self.parser.invoker.plugin_set().clone();
        let wants = self.parser.config.wants(&plugins);
        let mut result = self.parser.parse(link, response, wants);
        if let Some(candidate) = render_check::candidate(link, &result, mode.render) {
            parsed.render_candidate = Some(Box::new(candidate));
            return;
        }

        let output = &result.handled.output;
        if response.rendering.is_some() {
            parsed.rendered = Some(render_check::content_size(&result));
        }
        parsed.title.clone_from(&output.title);
        let (fingerprint, text) = self.fingerprint(link, &result, mode.learn).unzip();
        parsed.fingerprint = fingerprint;
        if plugins.has_role(Role::Classifier) {
            let page = sampling::Fetched {
                link,
                result: &mut result,
                text: text.as_ref(),
                is_new: mode.learn,
            };
            (parsed.lesson, parsed.wall) =
                page.study(&self.shared.seen_text, &mut self.parser.invoker);
        }
        // A challenge page is a script too, but rendering is not the way past it.
        parsed.needs_browser = parsed.wall != Some(Wall::Challenge)
            && self.parser.needs_browser(link, response, &result);
        if parsed.needs_browser {
            // An empty shell does not show that the URLs of its shape have nothing of their own.
            parsed.lesson = Lesson::default();
        }
        let stale = mode
            .stored_stale
            .unwrap_or_else(|| stale_run(link, parsed.fingerprint.as_ref()));
        parsed.annotations.stale = stale;
        parsed.annotations.error.clone_from(&result.handled.error);

        parsed.is_seeds_login_page = session::is_seeds_login_page(link, &result.page.body);
        let mime = &result.page.mime;
        let lacks_handler = result.handled.handler.is_none()
            && !matches!(link.kind, LinkKind::Asset | LinkKind::Guess);
        parsed.is_unread = result.handled.best_handler_failed || lacks_handler;
        if lacks_handler && !response.body.is_empty() {
            parsed.unhandled_type = Some(mime.clone());
        }
        parsed.is_compressed = result.was_coded || (mime::is_media(mime) && !mime.contains("xml"));

        // A host that answers a guessed sitemap URL with a page has no sitemap there, and that
        // page's links would mislead the crawl.
        let is_page_at_guessed_url = link.kind == LinkKind::Guess && parsed.fingerprint.is_some();
        if !is_page_at_guessed_url {
            let config = &self.parser.config;
            let is_sitemap = mime.contains("sitemap");
            let mut found = links::on_page(link, result, stale, config, &plugins);
            config.discovery.apply(link, is_sitemap, &mut found);
            let is_view = parsed.lesson.is_view;
            parsed.links = self.new_outlinks(link, found, mode.learn && !is_view);
            for Outlink { link, .. } in parsed.links.iter_mut().filter(|_| is_view) {
                link.add_note(Note::OnView, "");
            }
        }
    }

    /// Fingerprints a page's text. Returns `None` if it has none, or is a sitemap, feed or asset.
    /// The answer to a plugin's request gets none either, so that it is never taken for a duplicate,
    /// a view or a trap.
    fn fingerprint(
        &self,
        link: &Link,
        result: &ParseResult,
        learn: bool,
    ) -> Option<(Fingerprint, CountedText)> {
        let is_other_kind = matches!(
            link.kind,
            LinkKind::Sitemap | LinkKind::Feed | LinkKind::Asset
        );
        if is_other_kind || link.is_request() || result.page.mime.contains("sitemap") {
            return None;
        }
        let output = &result.handled.output;
        let input = FingerprintInput {
            link,
            title: output.title.as_deref().unwrap_or_default(),
            words: output.words.as_ref()?,
            links: &output.links,
            learn,
        };
        Some(self.shared.boilerplate.fingerprint(input))
    }

    /// Converts links to outlinks. The links that would tell the core nothing new are dropped
    /// first, which saves computing their keys.
    fn new_outlinks(&self, source: &Link, mut links: Vec<Link>, learn: bool) -> Vec<Outlink> {
        let WorkerShared { seen, ranks, .. } = &*self.shared;
        let config = &self.parser.config;
        let rank_share = ranks.share_of(&source.url, links.len());
        let mut to_other_domains = Vec::new();
        if learn && config.is_node {
            to_other_domains = take_links_to_other_domains(source, &mut links);
        }
        // Making all cache keys before any look-up lets their slots be prefetched together.
        let cache_keys: Vec<_> = links.iter().map(|link| seen.key_of(&link.url)).collect();
        if learn {
            ranks.distribute(&source.url, rank_share, &mut links);
        }
        let mut cache_keys = cache_keys.into_iter();
        links.retain(|link| {
            let is_seen = cache_keys
                .next()
                .is_some_and(|key| seen.contains(key, link.provenance.depth));
            !is_seen || link.promoted || !link.is_ordinary()
        });

        let counted_here = links.len();
        links.append(&mut to_other_domains);
        let mut outlinks = links::to_outlinks(source, links, &config.partitioner);
        for outlink in &mut outlinks[counted_here..] {
            outlink.rank_share = Some(rank_share);
        }
        outlinks
    }
}

/// Removes and returns the links that pass rank to a domain other than the page's own.
fn take_links_to_other_domains(source: &Link, links: &mut Vec<Link>) -> Vec<Link> {
    let own_host = source.parts().host;
    let own_domain = domain_of(own_host);
    let leads_elsewhere = |link: &mut Link| {
        let host = link.parts().host;
        !link.nofollow && host != own_host && domain_of(host) != own_domain
    };
    links.extract_if(.., leads_elsewhere).collect()
}

/// Returns the terms in a tdmrep.json. A missing file has none; any other error leaves them
/// unknown.
fn tdmrep_terms(response: &Response) -> Option<Vec<terms::Term>> {
    let decoded = coding::decode(&response.headers, response.body.clone(), robots::MAX_BYTES);
    match response.status {
        200..300 => Some(terms::parse_tdmrep(&decoded.body)),
        404 | 410 => Some(Vec::new()),
        _ => None,
    }
}

/// Returns the number of stale pages in a row on the path that ends with this page.
fn stale_run(link: &Link, fingerprint: Option<&Fingerprint>) -> u8 {
    let extended = link.provenance.stale.saturating_add(1);
    match fingerprint {
        Some(fingerprint) if fingerprint.is_echo => extended.max(Provenance::MAX_STALE_RUN),
        Some(fingerprint) if fingerprint.stale => extended,
        _ => 0,
    }
}
