//! The style sheet handler, which lets `--assets` reach what a sheet itself loads.

use crawlhost_sdk::{Handler, Kind, Manifest, Output, Page, Plugin, Result, Settings};

#[cfg(test)]
mod tests;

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
        if out.wants_links(Kind::Asset) {
            let css = page.text_declared(declared_encoding(&page.read(0, 1_024)));
            crawlhost_css_urls::find(&css, |url, loaded_as| {
                out.add_link(Kind::Asset, &url).attribute("as", loaded_as);
            });
        }
        Ok(())
    }
}

/// Only this exact spelling, at the very start, declares an encoding.
fn declared_encoding(head: &[u8]) -> Option<&str> {
    let rest = head.strip_prefix(b"@charset \"")?;
    let (label, after) = rest.split_at(rest.iter().position(|&byte| byte == b'"')?);
    str::from_utf8(label)
        .ok()
        .filter(|_| after.starts_with(b"\";"))
}

crawlhost_sdk::plugin!(Css: Handler);
