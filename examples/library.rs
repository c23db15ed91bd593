//! Crawls one folder of a site, and prints each page's title as it comes.
//!
//!     cargo run --release --example library -- https://example.com/docs/ guide

use crawlhost::{Config, Crawler, Scope};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, url, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a URL, and a folder for the crawl".into());
    };
    let config = Config::builder(folder)
        .seed(url)
        .scope(Scope::Prefix)
        .max_pages(500)
        .build()?;
    let crawl = Crawler::new()?.start(config)?;
    for page in crawl.pages() {
        let page = page?;
        println!(
            "{} {} {:?}",
            page.status,
            page.url,
            page.title.unwrap_or_default()
        );
    }
    let summary = crawl.wait()?;
    println!(
        "{} new pages, {} queued",
        summary.new_pages, summary.report.queued
    );
    Ok(())
}
