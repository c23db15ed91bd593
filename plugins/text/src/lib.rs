//! The handler for plain text and Markdown.

mod markdown;
mod plain;
#[cfg(test)]
mod tests;

use crawlhost_sdk::{Handler, Manifest, Output, Page, Plugin, Result, Settings};

const PLAIN: &str = "text/plain";
const MARKDOWN_EXTENSIONS: [&str; 2] = ["md", "markdown"];

struct Text;

impl Plugin for Text {
    fn manifest() -> Manifest {
        Manifest::new(
            "text",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles(PLAIN, &["txt"])
        .handles("text/markdown", &MARKDOWN_EXTENSIONS)
        .handles("text/x-markdown", &[])
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Text {
    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        let mut source = page.text();
        // Servers call any file they do not know plain text. The test comes after decoding, since
        // the bytes of UTF-16 have zeros too.
        if source.contains('\0') {
            return Ok(());
        }
        if source.contains('\r') {
            source = source.replace("\r\n", "\n").replace('\r', "\n");
        }
        let url = page.url();
        let is_markdown = page.mime() != PLAIN || has_markdown_extension(&url);
        if is_markdown && markdown::is_affordable(&source) {
            markdown::handle(&source, &url, out);
        } else {
            plain::handle(&source, out);
        }
        Ok(())
    }
}

/// Whether a URL's path, or the whole of it, ends as a Markdown file's name does. Repository
/// viewers often put the name in the query.
fn has_markdown_extension(url: &str) -> bool {
    let without_query = url.split('?').next().unwrap_or(url);
    [without_query, url]
        .into_iter()
        .filter_map(|name| name.rsplit_once('.'))
        .any(|(_, extension)| {
            MARKDOWN_EXTENSIONS
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known))
        })
}

crawlhost_sdk::plugin!(Text: Handler);
