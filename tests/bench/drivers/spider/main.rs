//! Crawls the seeds' hosts with spider, and appends each body to one file with zstd level 1.
//!
//!     spider-driver SEEDS OUTPUT PER_HOST DELAY
//!
//! If OUTPUT is a folder, each page goes there as a Markdown file instead.

use std::cell::RefCell;
use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use spider::page::Page;
use spider::tokio::runtime::Builder;
use spider::website::Website;
use zstd::bulk::Compressor;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// spider's callback is a plain function, so what it needs is global.
static OUTPUT: OnceLock<File> = OnceLock::new();
static FOLDER: OnceLock<PathBuf> = OnceLock::new();
static FILES: AtomicUsize = AtomicUsize::new(0);
thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(1).unwrap());
}

fn save_and_go_on(page: &Page) -> bool {
    let frame = COMPRESSOR.with_borrow_mut(|zstd| zstd.compress(page.get_html_bytes_u8()));
    let mut output = OUTPUT.get().unwrap();
    output.write_all(&frame.unwrap()).unwrap();
    true
}

/// `spider_transformations` ends in this converter. Calling it directly is spider's fastest way.
fn convert_and_go_on(page: &Page) -> bool {
    let url = page.get_url().parse().ok();
    let markdown = html2md::rewrite_html_custom_with_url(&page.get_html(), &None, false, &url);
    let name = format!("{}.md", FILES.fetch_add(1, Ordering::Relaxed));
    fs::write(FOLDER.get().unwrap().join(name), markdown).unwrap();
    true
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, seeds, output, per_host, delay] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give SEEDS OUTPUT PER_HOST DELAY".into());
    };
    let output = PathBuf::from(output);
    let on_page = if output.is_dir() {
        FOLDER.set(output).unwrap();
        convert_and_go_on
    } else {
        OUTPUT.set(File::create(output)?).unwrap();
        save_and_go_on
    };

    let runtime = Builder::new_current_thread().enable_all().build()?;
    let _context = runtime.enter();

    let mut websites = Vec::new();
    for seed in fs::read_to_string(seeds)?.lines() {
        let mut website = Website::new(seed);
        website.with_concurrency_limit(Some(per_host.parse()?));
        website.with_delay(1000 * delay.parse::<u64>()?);
        website.with_depth(0);
        website.with_on_should_crawl_callback(Some(on_page));
        website.with_respect_robots_txt(true);
        websites.push(website);
    }
    // Each would otherwise build its own client, and that would be most of what is measured.
    // A website's limit would also make the shared client open one connection at a time.
    let client = Website::new(websites[0].get_url()).configure_http_client();
    let mut tasks = Vec::new();
    for mut website in websites {
        website.set_http_client(client.clone());
        tasks.push(runtime.spawn(async move { website.crawl().await }));
    }
    for task in tasks {
        runtime.block_on(task)?;
    }
    Ok(())
}
