//! Tests the roles that read a page: handler, analyser and classifier.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use crawlhost_engine::process::{ParseResult, Parser};
use crawlhost_model::link::Link;
use crawlhost_model::response::Response;
use crawlhost_model::web::mime;
use crawlhost_plugin::{
    CallError, Evidence, Output, Page, Plugin, Registry, Role, Runtime, Selection, Wants,
};
use crawlhost_util::format::size;
use http::header::CONTENT_TYPE;

use super::output::{print_changes, print_class, resolve_links};
use super::runner::TestRun;
use crate::cli::authoring::error::UsageError;
use crate::cli::saved_page::set_type_from_extension;

/// The sets of on-request handlers to try in turn, until one takes the page. The last is slow to
/// compile.
const EXTRA_HANDLERS: [&[&str]; 4] = [&[], &["css", "image"], &["office"], &["pdf"]];

impl TestRun {
    /// Tests the plugin on a page. Returns the page's links, for the plugin's other roles.
    pub(super) fn test_page(&mut self, link: &Link, mut response: Response) -> Result<Vec<Link>> {
        if let Some(mime) = self.context.mime.clone() {
            response.headers.insert(CONTENT_TYPE, mime);
        }
        set_type_from_extension(&mut response, link, [&self.plugin]);
        let mut page = self.decode(link, &response)?;
        let mut output = Output::new(Wants::ALL);

        if !self.plugin.manifest.urls.admit(&page.url) {
            tracing::warn!(
                "{} does not pick {}, so a crawl would not call it; --url gives a file an address",
                self.plugin.name(),
                page.url
            );
        }
        let is_analyser = self.plugin.has_role(Role::Analyser);
        let is_classifier = self.plugin.has_role(Role::Classifier);
        if self.plugin.has_role(Role::Handler) && self.plugin.manifest.accepts(&page.mime) {
            self.test_page_role(Role::Handler, link, &page, &mut output)?;
        } else if is_analyser || is_classifier {
            let Some(parsed) = self.parse_with_shipped_handlers(link, response)? else {
                return Err(wrong_type_error("no shipped handler takes", &page));
            };
            page = parsed.page;
            output = parsed.handled.output;
        } else {
            let types = declared_types(&self.plugin);
            let clause = format!(
                "{} declares {types}, so it is not given",
                self.plugin.name()
            );
            return Err(wrong_type_error(&clause, &page));
        }
        if is_analyser {
            self.test_page_role(Role::Analyser, link, &page, &mut output)?;
        }
        if is_classifier {
            self.test_classifier(&page, &mut output)?;
        }
        Ok(resolve_links(link, &page, &output, &Output::default()))
    }

    /// Classifies a page as the only one of its site, so that all of its text is its own.
    fn test_classifier(&mut self, page: &Arc<Page>, output: &mut Output) -> Result<()> {
        let evidence = Evidence {
            is_export: true,
            own_size: output.content_or_words().len(),
            has_new_title: true,
            ..Evidence::default()
        };
        let role = Role::Classifier;
        let (result, call_time) = self.begin_role(role, &page.url, |instance| {
            instance.classify(page, output, &evidence)
        })?;
        if let Ok(class) = &result {
            print_class(*class)?;
        }
        self.end_role(role, call_time, result.err())
    }

    /// Converts a response into a page. Only the plugin under test is asked to detect its type.
    fn decode(&mut self, link: &Link, response: &Response) -> Result<Arc<Page>> {
        // A parser that has no plugins only decodes.
        let mut parser = Parser::new(self.context.crawl_settings()?.content);
        let parsed = parser.parse(link, response, Wants::ALL);
        if let Some(reason) = parsed.incomplete {
            tracing::warn!("the body is not whole: {reason}");
        }
        let mut page = Arc::into_inner(parsed.page).context("the page is still in use")?;

        let is_type_unknown = page.mime.is_empty() || mime::is_generic(&page.mime);
        if is_type_unknown && self.plugin.has_role(Role::Handler) {
            let sniffed = self
                .instance
                .sniff(&page.body, link.kind)
                .map_err(|error| anyhow!("{} failed in sniff: {error}", self.plugin.name()))?;
            if let Some(mime) = sniffed {
                page.mime = mime;
            }
        }
        Ok(Arc::new(page))
    }

    /// Parses a page as a crawl would before an analyser sees it. Returns `None` if no shipped
    /// handler takes it.
    fn parse_with_shipped_handlers(
        &self,
        link: &Link,
        mut response: Response,
    ) -> Result<Option<ParseResult>> {
        let settings = self.context.crawl_settings()?;
        let empty_dir = tempfile::tempdir()?;
        for requested in EXTRA_HANDLERS {
            let selection = Selection {
                requested: requested.iter().map(|name| (*name).into()).collect(),
                disabled: vec!["filter".into(), "priority".into()],
                ..Selection::default()
            };
            let runtime = Runtime::new(settings.plugin_limits, false)?;
            let plugins = Registry::load(runtime, selection, empty_dir.path())?.plugin_set();
            set_type_from_extension(&mut response, link, plugins.plugins().map(Arc::as_ref));

            let mut parser = Parser::new(settings.content.clone());
            parser.invoker.set_plugins(plugins);
            let parsed = parser.parse(link, &response, Wants::ALL);
            if let Some(error) = &parsed.handled.error {
                tracing::warn!("{error}");
            }
            if parsed.handled.handler.is_some() {
                return Ok(Some(parsed));
            }
        }
        Ok(None)
    }

    /// Calls the plugin as a handler or an analyser, and prints what it adds to `output`.
    fn test_page_role(
        &mut self,
        role: Role,
        link: &Link,
        page: &Arc<Page>,
        output: &mut Output,
    ) -> Result<()> {
        let before = output.clone();
        let input_name = format!(
            "{} ({}, {})",
            page.url,
            page.mime,
            size(page.body.len() as u64)
        );
        let (result, call_time) = self.begin_role(role, &input_name, |instance| match role {
            Role::Handler => instance.handle(page, output),
            _ => instance.analyse(page, output),
        })?;
        print_changes(link, page, &before, output, self.context.full)?;
        // Unlike a crawl, a test fails if any output had to be discarded.
        let violation = output.violation.take().map(CallError::Fault);
        self.end_role(role, call_time, result.err().or(violation))
    }
}

/// Lists a plugin's MIME types for a message.
fn declared_types(plugin: &Plugin) -> String {
    let types: Vec<_> = plugin
        .manifest
        .types
        .iter()
        .map(|(mime, _)| mime.as_str())
        .collect();
    if types.is_empty() {
        "no type".into()
    } else {
        types.join(", ")
    }
}

/// Returns the usage error for a page that cannot be handled. Its message starts with `clause`.
fn wrong_type_error(clause: &str, page: &Page) -> anyhow::Error {
    let mime = if page.mime.is_empty() {
        "unknown"
    } else {
        &page.mime
    };
    let error =
        anyhow!("{clause} this page, whose type is {mime}; if that is wrong, give --mime TYPE");
    UsageError(error).into()
}
