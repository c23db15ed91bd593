//! Tries the roles that read a page: handler and analyser.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use crawlhost_engine::process::{ParseResult, Parser};
use crawlhost_model::link::Link;
use crawlhost_model::response::Response;
use crawlhost_model::web::mime;
use crawlhost_plugin::{
    CallError, Output, Page, Plugin, Registry, Role, Runtime, Selection, Wants, fit,
};
use crawlhost_util::format::size;
use http::header::CONTENT_TYPE;

use super::findings::Mark;
use super::{TestRun, findings};
use crate::cli::authoring::UsageError;

/// The shipped handlers to add, in turn, until one takes the page. The last is slow to compile.
const ON_REQUEST: [&[&str]; 3] = [&[], &["css", "image"], &["pdf"]];

impl TestRun {
    /// Returns the page's links, for the plugin's other roles.
    pub(super) fn read(&mut self, link: &Link, mut response: Response) -> Result<Vec<Link>> {
        if let Some(mime) = self.given.mime.clone() {
            response.headers.insert(CONTENT_TYPE, mime);
        }
        label_by_extension(&mut response, link, [&self.plugin]);
        let mut page = self.decode(link, &response)?;
        let mut output = Output::new(Wants::ALL);
        let declared = &self.plugin.manifest.types;
        if self.plugin.has(Role::Handler)
            && declared
                .iter()
                .any(|(pattern, _)| fit(pattern, &page.mime).is_some())
        {
            self.try_on_page(Role::Handler, link, &page, &mut output)?;
        } else if self.plugin.has(Role::Analyser) {
            let reading = self.read_with_shipped(link, response)?;
            let reading =
                reading.ok_or_else(|| UsageError(unwanted("no shipped handler takes", &page)))?;
            (page, output) = (reading.page, reading.handled.output);
        } else {
            let types: Vec<_> = declared.iter().map(|(mime, _)| mime.as_str()).collect();
            let types = if types.is_empty() {
                "no type".into()
            } else {
                types.join(", ")
            };
            return Err(UsageError(unwanted(
                &format!(
                    "{} declares {types}, so it is not given",
                    self.plugin.name()
                ),
                &page,
            ))
            .into());
        }
        if self.plugin.has(Role::Analyser) {
            self.try_on_page(Role::Analyser, link, &page, &mut output)?;
        }
        Ok(findings::resolve(link, &page, &output, 0))
    }

    /// A reader without plugins only decodes, which leaves the sniffing to the one on trial.
    fn decode(&mut self, link: &Link, response: &Response) -> Result<Arc<Page>> {
        let reading = Parser::new(self.given.options().appetite()).read(link, response, Wants::ALL);
        if let Some(why) = reading.incomplete {
            tracing::warn!("the body is not whole: {why}");
        }
        let mut page = Arc::into_inner(reading.page).context("the page is still in use")?;
        if self.plugin.has(Role::Handler) && (page.mime.is_empty() || mime::is_generic(&page.mime))
        {
            let sniffed = self.instance.sniff(&page.body, link.kind);
            let sniffed = sniffed
                .map_err(|fault| anyhow!("{} failed in sniff: {fault}", self.plugin.name()))?;
            page.mime = sniffed.unwrap_or(page.mime);
        }
        Ok(Arc::new(page))
    }

    fn read_with_shipped(
        &self,
        link: &Link,
        mut response: Response,
    ) -> Result<Option<ParseResult>> {
        let (options, no_crawl) = (self.given.options(), tempfile::tempdir()?);
        for requested in ON_REQUEST {
            let selection = Selection {
                requested: requested.iter().map(|name| (*name).into()).collect(),
                disabled: vec!["filter".into(), "priority".into()],
                ..Selection::default()
            };
            let lineup = Registry::load(
                Runtime::new(options.plugin_limits(), false)?,
                selection,
                no_crawl.path(),
            )?
            .lineup();
            label_by_extension(&mut response, link, lineup.plugins().map(Arc::as_ref));
            let mut reader = Parser::new(options.appetite());
            reader.caller.adopt(lineup);
            let reading = reader.read(link, &response, Wants::ALL);
            if let Some(error) = &reading.handled.error {
                tracing::warn!("{error}");
            }
            if reading.handled.handler.is_some() {
                return Ok(Some(reading));
            }
        }
        Ok(None)
    }

    fn try_on_page(
        &mut self,
        role: Role,
        link: &Link,
        page: &Arc<Page>,
        output: &mut Output,
    ) -> Result<()> {
        let (before, full) = (Mark::of(output), self.given.full);
        let on = format!(
            "{} ({}, {})",
            page.url,
            page.mime,
            size(page.body.len() as u64)
        );
        self.try_role(
            role,
            &on,
            |instance| match role {
                Role::Handler => (instance.handle(page, output), output),
                _ => (instance.analyse(page, output), output),
            },
            |(result, output)| {
                findings::show(link, page, output, &before, full)?;
                Ok(result.and(
                    output
                        .complaint
                        .take()
                        .map_or(Ok(()), |complaint| Err(CallError::Broke(complaint))),
                ))
            },
        )
    }
}

/// Stands in for a server. Only a file comes without any header.
fn label_by_extension<'a>(
    response: &mut Response,
    link: &Link,
    plugins: impl IntoIterator<Item = &'a Plugin>,
) {
    let Some(found) = link
        .parts()
        .extension()
        .filter(|_| response.headers.is_empty())
    else {
        return;
    };
    let mut types = plugins
        .into_iter()
        .flat_map(|plugin| &plugin.manifest.types);
    let named = types
        .find(|(mime, known)| !mime.contains('*') && known.contains(&found.to_ascii_lowercase()));
    response
        .headers
        .extend(named.and_then(|(mime, _)| Some((CONTENT_TYPE, mime.parse().ok()?))));
}

fn unwanted(clause: &str, page: &Page) -> anyhow::Error {
    let mime = if page.mime.is_empty() {
        "unknown"
    } else {
        &page.mime
    };
    anyhow!("{clause} this page, whose type is {mime}; if that is wrong, give --mime TYPE")
}
