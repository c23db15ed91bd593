//! A page as the API gives it.

mod metadata;

use std::collections::HashSet;

use crawlhost_engine::export::ExportedCapture;
use crawlhost_engine::process::{ContentConfig, links};
use crawlhost_model::link::LinkKind;
use crawlhost_plugin::{Page, PluginSet};
use crawlhost_render::Screenshots;
use data_encoding::BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::PageOptions;

const PDF: &str = "application/pdf";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Document {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub html: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_html: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<Value>,
    /// A PNG, as a `data:` URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<String>,
    pub metadata: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Document {
    /// Fails with the reason if nothing can read the page's type.
    pub fn new(
        parsed: ExportedCapture,
        page: &PageOptions,
        config: &ContentConfig,
    ) -> Result<Self, String> {
        let ExportedCapture {
            mut row,
            result,
            capture,
        } = parsed;
        let formats = &page.formats;
        let body = result.page.clone();
        // The handler falls back on the main content, where a caller expects nothing.
        if !page.select.is_empty() && row.fields.contains_key("select_missed") {
            row.markdown = Some(String::new());
            row.fields.remove("html");
        }
        let markdown = match row.markdown_or_paragraphs() {
            Some(markdown) => markdown.trim_end().to_owned(),
            None if body.mime == PDF && page.leaves_pdf_unread => BASE64.encode(&body.body),
            None if row.handler.is_some() || body.body.is_empty() => String::new(),
            None if is_text(&body) => code_block(&text_of(&body)),
            None if !row.is_success() => String::new(),
            None => {
                return Err(row
                    .error
                    .unwrap_or_else(|| format!("no plugin reads its type, '{}'", body.mime)));
            }
        };
        let rendering = capture.response.rendering.as_deref();
        let png = rendering.and_then(|rendering| rendering.screenshot.as_ref());
        let wants_screenshot = formats.screenshot != Screenshots::Off;

        let mut warning = row.error.clone();
        if wants_screenshot && png.is_none() {
            warning.get_or_insert_with(|| {
                "it has no screenshot, since only a web page with status 200 is rendered".into()
            });
        }
        if row.needs_browser() {
            warning.get_or_insert_with(|| {
                "it is empty without its scripts, and was not rendered; give waitFor, which needs a browser on the server".into()
            });
        }
        if markdown.is_empty() && row.is_success() {
            warning.get_or_insert_with(|| explain_emptiness(page, rendering.is_some()).into());
        }
        Ok(Self {
            html: formats.html.then(|| match row.fields.remove("html") {
                Some(Value::String(html)) => html,
                _ => html_of_markdown(&markdown),
            }),
            raw_html: formats.raw_html.then(|| match body.mime.as_str() {
                _ if is_text(&body) => text_of(&body),
                PDF if page.leaves_pdf_unread => markdown.clone(),
                _ => html_of_markdown(&markdown),
            }),
            images: formats.images.then(|| {
                row.fields
                    .remove("images")
                    .unwrap_or(Value::Array(Vec::new()))
            }),
            screenshot: png
                .filter(|_| wants_screenshot)
                .map(|png| format!("data:image/png;base64,{}", BASE64.encode(png))),
            metadata: metadata::of(&row, &capture.response),
            links: formats.links.then(|| {
                let found = links::on_page(&capture.link, result, 0, config, &PluginSet::default());
                let pages = found
                    .into_iter()
                    .filter(|link| link.kind == LinkKind::Page && !link.is_request());
                let mut seen = HashSet::new();
                pages
                    .map(|link| link.url)
                    .filter(|url| seen.insert(url.clone()))
                    .collect()
            }),
            markdown: formats.markdown.then_some(markdown),
            warning,
        })
    }

    /// Says which URL the caller asked for, and gives the document an id of its own for that.
    pub fn set_source(&mut self, source: &str, id: String) {
        self.metadata.insert("sourceURL".into(), source.into());
        self.metadata.insert("scrapeId".into(), id.into());
    }
}

fn explain_emptiness(page: &PageOptions, was_rendered: bool) -> &'static str {
    if !page.select.is_empty() || !page.drop.is_empty() {
        "it has no text; check includeTags and excludeTags against its HTML"
    } else if was_rendered {
        "it has no text; if that comes late, give a longer waitFor"
    } else {
        "it has no text; if a script writes that, give waitFor, which needs a browser on the server"
    }
}

fn is_text(page: &Page) -> bool {
    let mime = &page.mime;
    let is_untyped_text = mime.is_empty() && str::from_utf8(&page.body).is_ok();
    is_untyped_text
        || mime.starts_with("text/")
        || ["json", "xml", "javascript", "yaml"]
            .iter()
            .any(|ending| mime.ends_with(ending))
}

fn text_of(page: &Page) -> String {
    page.encoding().decode(&page.body).0.into_owned()
}

/// The fence is longer than any run of backticks in the text, so that the text stays inside.
fn code_block(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// For what is no web page, such as a PDF. Any HTML in the Markdown stays text.
fn html_of_markdown(markdown: &str) -> String {
    use pulldown_cmark::{Event, Options, Parser};
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        other => other,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
