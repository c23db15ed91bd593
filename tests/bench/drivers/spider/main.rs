//! Crawls the seeds' hosts with spider, and appends each body to one file with zstd level 1.
//!
//!     spider-driver SEEDS OUTPUT PER_HOST DELAY

use std::cell::RefCell;
use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::sync::OnceLock;

use spider::page::Page;
use spider::tokio::runtime::Builder;
use spider::website::Website;
use zstd::bulk::Compressor;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// spider's callback is a plain function, so what it needs is global.
static OUTPUT: OnceLock<File> = OnceLock::new();
thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(1).unwrap());
}

fn save_and_go_on(page: &Page) -> bool {
    let frame = COMPRESSOR.with_borrow_mut(|zstd| zstd.compress(page.get_html_bytes_u8()));
    let mut output = OUTPUT.get().unwrap();
    output.write_all(&frame.unwrap()).unwrap();
    true
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, seeds, output, per_host, delay] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give SEEDS OUTPUT PER_HOST DELAY".into());
    };
    OUTPUT.set(File::create(output)?).unwrap();
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let _context = runtime.enter();

    let mut websites = Vec::new();
    for seed in fs::read_to_string(seeds)?.lines() {
        let mut website = Website::new(seed);
        website.with_concurrency_limit(Some(per_host.parse()?));
        website.with_delay(1000 * delay.parse::<u64>()?);
        website.with_depth(0);
        website.with_on_should_crawl_callback(Some(save_and_go_on));
        website.with_respect_robots_txt(true);
        websites.push(website);
    }
    // Each would otherwise build its own client, and that would be most of what is measured.
    let client = websites[0].configure_http_client();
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
