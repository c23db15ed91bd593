//! Prints what one call added to a page's output.

use std::io::Result;
use std::sync::{Arc, Mutex};

use crawlhost_engine::config::Options;
use crawlhost_engine::process::{ContentConfig, ParseResult, links};
use crawlhost_model::link::Link;
use crawlhost_plugin::{HandlerResult, Output, Page, PluginSet};
use crawlhost_util::format::{clip, count};

use crate::cli::authoring::report::{row, rows};

const MAX_LINES: usize = 10;
const MAX_LINE_BYTES: usize = 200;

/// An output as it was before a call, since an analyser writes into its handler's.
pub struct Mark {
    texts: [Option<String>; 5],
    links: usize,
    directives: usize,
    fields: Vec<String>,
    quality: Option<f32>,
}

fn texts(output: &Output) -> [(&'static str, Option<&String>); 5] {
    let Output {
        title,
        base,
        words,
        content,
        markdown,
        ..
    } = output;
    let [title, base, content, markdown] = [title, base, content, markdown].map(Option::as_ref);
    [
        ("title", title),
        ("base", base),
        ("words", words.as_deref()),
        ("content", content),
        ("markdown", markdown),
    ]
}

impl Mark {
    pub fn of(output: &Output) -> Self {
        Self {
            texts: texts(output).map(|(_, text)| text.cloned()),
            links: output.links.len(),
            directives: output.directives.len(),
            fields: output.fields.keys().cloned().collect(),
            quality: output.quality,
        }
    }
}

pub fn show(source: &Link, page: &Page, output: &Output, before: &Mark, full: bool) -> Result<()> {
    for ((label, text), _) in texts(output)
        .into_iter()
        .zip(&before.texts)
        .filter(|((_, new), old)| *new != old.as_ref())
    {
        show_text(label, text.map_or("", String::as_str), full)?;
    }
    let links = resolve(source, page, output, before.links);
    for link in &links {
        row("link", describe(link))?;
    }
    if let dropped @ 1.. = output
        .links
        .len()
        .saturating_sub(before.links + links.len())
    {
        row(
            "dropped",
            format_args!(
                "{} to no http or https address",
                count(dropped as u64, "link")
            ),
        )?;
    }
    for (name, value) in output
        .fields
        .iter()
        .filter(|(name, _)| !before.fields.contains(name))
    {
        row("field", format_args!("{name} = {value}"))?;
    }
    for directive in &output.directives[before.directives..] {
        row("directive", directive)?;
    }
    rows(
        "quality",
        output.quality.filter(|_| output.quality != before.quality),
    )
}

fn show_text(label: &str, text: &str, full: bool) -> Result<()> {
    let (lines, bytes) = if full {
        (usize::MAX, usize::MAX)
    } else {
        (MAX_LINES, MAX_LINE_BYTES)
    };
    let is_cut = text.lines().nth(lines).is_some() || text.lines().any(|line| line.len() > bytes);
    let shown = text.lines().take(lines).map(|line| clip(line, bytes));
    rows(
        label,
        shown.chain(is_cut.then_some("(cut short; --full shows all)")),
    )
}

fn describe(link: &Link) -> String {
    let text = (!link.text.is_empty()).then(|| format!("\"{}\"", link.text));
    let attributes = link
        .attributes
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    [link.kind.name().into(), link.url.clone()]
        .into_iter()
        .chain(text)
        .chain(attributes)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The links from position `first` on, as a crawl that wants every kind would resolve them.
pub fn resolve(source: &Link, page: &Page, output: &Output, first: usize) -> Vec<Link> {
    let mut own = Output::new(output.wants);
    (own.links, own.base, own.quality) = (
        output.links[first..].to_vec(),
        output.base.clone(),
        output.quality,
    );
    // Without its headers, whose links are not the plugin's.
    let page = Arc::new(Page {
        last_decoding: Mutex::new(Some(page.query_encoding())),
        ..Page::default()
    });
    let handled = HandlerResult {
        output: own,
        ..HandlerResult::default()
    };
    let reading = ParseResult {
        page,
        handled,
        was_coded: false,
        incomplete: None,
    };
    let appetite = ContentConfig {
        assets: true,
        ..Options::default().appetite()
    };
    links::on_page(source, reading, 0, &appetite, &PluginSet::default())
}
