//! Prints what one call added to a page's output.

use std::io::Result;
use std::sync::{Arc, Mutex};

use crawlhost_engine::config::ResolvedConfig;
use crawlhost_engine::process::{ContentConfig, ParseResult, links};
use crawlhost_model::link::{Link, PluginRequest};
use crawlhost_model::site::PageClass;
use crawlhost_plugin::{HandlerResult, Output, Page, PluginSet};
use crawlhost_util::format::{clip, count};

use crate::cli::authoring::report::{row, rows};

/// How much of a text is printed without `--full`.
const MAX_LINES: usize = 10;
const MAX_LINE_BYTES: usize = 200;

/// Prints a classifier's answer.
pub fn print_class(class: Option<PageClass>) -> Result<()> {
    row("class", class.map_or("abstains", PageClass::describe))
}

/// Prints the differences between two states of an output. An analyser adds to its handler's
/// output, so `before` need not be empty.
pub fn print_changes(
    source: &Link,
    page: &Page,
    before: &Output,
    after: &Output,
    full: bool,
) -> Result<()> {
    for ((label, old), (_, new)) in texts(before).into_iter().zip(texts(after)) {
        if new != old {
            print_text(label, new.map_or("", String::as_str), full)?;
        }
    }

    let links = resolve_links(source, page, after, before);
    for link in &links {
        match link.request() {
            Some(request) => print_request(link, &request, full)?,
            None => row("link", describe_link(link))?,
        }
    }
    let dropped = link_count(after).saturating_sub(link_count(before) + links.len());
    if dropped > 0 {
        let dropped = count(dropped as u64, "link");
        row(
            "dropped",
            format_args!("{dropped} to no http or https address"),
        )?;
    }

    for (name, value) in &after.fields {
        if !before.fields.contains_key(name) {
            row("field", format_args!("{name} = {value}"))?;
        }
    }
    for record in &after.records.as_slice()[before.records.as_slice().len()..] {
        row("record", format_args!("{} {}", record.kind, record.json))?;
    }
    for check in &after.checks[before.checks.len()..] {
        if !check.has_passed {
            row("check", &check.warning)?;
        }
    }
    for directive in &after.directives[before.directives.len()..] {
        row("directive", directive)?;
    }
    if after.quality != before.quality
        && let Some(quality) = after.quality
    {
        row("quality", quality)?;
    }
    Ok(())
}

/// Returns an output's texts, each with its label.
fn texts(output: &Output) -> [(&'static str, Option<&String>); 5] {
    [
        ("title", output.title.as_ref()),
        ("base", output.base.as_ref()),
        ("words", output.words.as_deref()),
        ("content", output.content.as_ref()),
        ("markdown", output.markdown.as_ref()),
    ]
}

fn print_text(label: &str, text: &str, full: bool) -> Result<()> {
    if full {
        return rows(label, text.lines());
    }
    let mut lines: Vec<_> = text
        .lines()
        .take(MAX_LINES)
        .map(|line| clip(line, MAX_LINE_BYTES))
        .collect();
    let has_more_lines = text.lines().nth(MAX_LINES).is_some();
    let has_long_line = text.lines().any(|line| line.len() > MAX_LINE_BYTES);
    if has_more_lines || has_long_line {
        lines.push("(cut short; --full shows all)");
    }
    rows(label, lines)
}

fn link_count(output: &Output) -> usize {
    output.links.len() + output.requests.as_slice().len()
}

fn print_request(link: &Link, request: &PluginRequest, full: bool) -> Result<()> {
    row(
        "request",
        format_args!("{} {}", request.method, link.address()),
    )?;
    for (name, value) in &request.headers {
        row("  header", format_args!("{name}: {value}"))?;
    }
    if !request.body.is_empty() {
        print_text("  body", &String::from_utf8_lossy(&request.body), full)?;
    }
    if !request.data.is_empty() {
        print_text("  data", &request.data, full)?;
    }
    Ok(())
}

fn describe_link(link: &Link) -> String {
    let mut description = format!("{} {}", link.kind.name(), link.url);
    if !link.text.is_empty() {
        description += &format!(" \"{}\"", link.text);
    }
    for (name, value) in &link.attributes {
        description += &format!(" {name}={value}");
    }
    description
}

/// Resolves the links and requests that an output has gained, as a crawl that wants every kind would.
pub fn resolve_links(source: &Link, page: &Page, output: &Output, before: &Output) -> Vec<Link> {
    let mut links_only = Output::new(output.wants);
    links_only.links = output.links[before.links.len()..].to_vec();
    links_only.requests = output.requests.since(before.requests.as_slice().len());
    links_only.base = output.base.clone();
    links_only.quality = output.quality;
    // The page's headers are left out, since the links in them are not the plugin's.
    let page = Page {
        last_decoding: Mutex::new(Some(page.query_encoding())),
        ..Page::default()
    };
    let parsed = ParseResult {
        routes: Vec::new(),
        page: Arc::new(page),
        handled: HandlerResult {
            output: links_only,
            ..HandlerResult::default()
        },
        was_coded: false,
        incomplete: None,
    };
    let config = ContentConfig {
        assets: true,
        ..ResolvedConfig::default().content
    };
    links::on_page(source, parsed, 0, &config, &PluginSet::default())
}
