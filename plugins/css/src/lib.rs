//! The style sheet handler, which lets `--assets` reach what a sheet itself loads.

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};

#[cfg(test)]
mod tests;

/// How far into a sheet its `@charset` rule may reach.
const CHARSET_WINDOW_BYTES: u64 = 1_024;

struct Css;

impl Plugin for Css {
    fn manifest() -> Manifest {
        Manifest::new(
            "css",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .handles("text/css", &["css"])
        .only_on_request()
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(Self)
    }
}

impl Handler for Css {
    fn handle(&mut self, page: &Page, out: &mut Output) -> Result {
        if !out.wants_links(Kind::Asset) {
            return Ok(());
        }
        let head = page.read(0, CHARSET_WINDOW_BYTES);
        let css = page.text_declared(declared_encoding(&head));
        crawlhost_css_urls::find(&css, |url, loaded_as| {
            out.add_link(Kind::Asset, &url).attribute("as", loaded_as);
        });
        Ok(())
    }
}

/// The label in `@charset "label";`. Only this exact spelling, at the very start, counts.
fn declared_encoding(head: &[u8]) -> Option<&str> {
    let rest = head.strip_prefix(b"@charset \"")?;
    let closing_quote = rest.iter().position(|&byte| byte == b'"')?;
    let (label, after) = rest.split_at(closing_quote);
    if !after.starts_with(b"\";") {
        return None;
    }
    str::from_utf8(label).ok()
}

crawlhost_sdk::plugin!(Css: Handler);
