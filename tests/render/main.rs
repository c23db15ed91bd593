//! `--render`, with real Chromium.

#[path = "../support/mod.rs"]
mod support;

mod app;
mod behaviours;
mod failures;
mod pages;
mod posts;
mod routes;
mod rules;
mod screenshots;
mod shells;

use support::{Site, html, reply};

const SHELL: &str =
    "<!doctype html><title>App</title><div id=root></div><script src=/app.js></script>";

fn script(source: &str) -> Vec<u8> {
    reply(
        200,
        &["Content-Type: text/javascript", "Cache-Control: no-store"],
        source,
    )
}

/// Every page is the same shell, which shows the HTML at `/data` and its own path. It runs `first` before that.
fn app(first: &str) -> Site {
    let site = Site::new();
    let show =
        "fetch('/data' + location.pathname).then(r => r.text()).then(t => root.innerHTML = t)";
    site.otherwise(|hit| match hit.path.strip_prefix("/data") {
        Some(path) => html(format!(
            "<p>Built for {path}: {}",
            support::prose(xxhash_rust::xxh3::xxh3_64(path.as_bytes()), 30)
        )),
        None => reply(200, &["Content-Type: text/html", "ETag: \"shell\""], SHELL),
    });
    site.put("/app.js", script(&format!("{first};{show}")));
    site
}
