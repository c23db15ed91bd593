//! The library, used as another program would.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::io::Read;
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use crawlhost::{Config, ConfigBuilder, Crawler, Error, Page, Phase, StopReason};
use support::{Site, html, page, paths, redirect, reply, wait_for};

fn config(folder: &Path) -> ConfigBuilder {
    Config::builder(folder).delay(Duration::ZERO)
}

fn paths_of(pages: &[Page], site: &Site) -> BTreeSet<String> {
    let origin = site.url("");
    pages
        .iter()
        .map(|page| page.url.replace(&origin, ""))
        .collect()
}

/// A site whose pages go on for as long as a test can need.
fn endless_site() -> Site {
    let site = Site::new();
    site.otherwise(|hit| {
        let number: u64 = hit.path[1..].parse().unwrap_or(0);
        page(&[
            format!("/{}", 2 * number + 1),
            format!("/{}", 2 * number + 2),
        ])
    });
    site
}

#[test]
fn pages_stream_with_their_content_and_the_program_can_export_the_folder() {
    let site = Site::linking_to(&["/tides", "/old", "/gone"]);
    let tides = "<title>Tides</title><main><h1>Tides</h1><p>The harbour <em>dries out</em> twice a day.</p></main>";
    site.put("/tides", html(tides));
    site.put("/old", redirect(301, "/tides"));
    site.put("/gone", reply(404, &[], ""));
    let program = support::Crawl::new();
    let config = config(&program.path("crawl"))
        .seed(site.url("/"))
        .build()
        .unwrap();
    let crawl = Crawler::new().unwrap().start(config).unwrap();
    let pages: Vec<_> = crawl.pages().map(Result::unwrap).collect();
    // A second stream starts from the first page too, even after the crawl has ended.
    let late_pages = crawl.pages();
    let summary = crawl.wait().unwrap();

    assert_eq!(summary.reason, StopReason::Finished);
    assert_eq!(summary.new_pages, 4);
    assert_eq!(summary.report.state, Phase::Finished);
    assert_eq!(pages.len(), 4);
    assert_eq!(late_pages.count(), 4);
    let page_at = |path| {
        pages
            .iter()
            .find(|page| page.url == site.url(path))
            .unwrap()
    };
    assert_eq!(page_at("/old").status, 301);
    assert_eq!(page_at("/gone").status, 404);
    let page = page_at("/tides");
    assert_eq!(page.title.as_deref(), Some("Tides"));
    assert!(page.markdown.as_ref().unwrap().contains("*dries out*"));
    assert_eq!(page.referrer, Some(site.url("/")));
    assert_eq!(page.body, tides.as_bytes());
    assert_eq!(
        program.rows()[&page.url]["text"].as_str(),
        page.text.as_deref()
    );
}

#[test]
fn two_crawls_run_in_one_process_with_their_own_settings() {
    let folders = tempfile::tempdir().unwrap();
    let crawler = Crawler::new().unwrap();
    let first_site = endless_site();
    let second_site = Site::linking_to(&paths("p", 30));
    let first = config(&folders.path().join("first"))
        .seed(first_site.url("/"))
        .user_agent("first/1");
    let first = crawler
        .start(first.delay(Duration::from_millis(20)).build().unwrap())
        .unwrap();
    let second = config(&folders.path().join("second"))
        .seed(second_site.url("/"))
        .user_agent("second/1");
    let second = crawler.start(second.build().unwrap()).unwrap();

    assert_eq!(second.wait().unwrap().new_pages, 31);
    let asked = first_site.asked().len();
    wait_for("the first crawl to go on", || {
        first_site.asked().len() > asked
    });
    first.handle().stop().unwrap();
    assert_eq!(first.wait().unwrap().reason, StopReason::Stopped);
    assert!(
        first_site
            .hits()
            .iter()
            .all(|hit| hit.header("user-agent") == "first/1")
    );
    assert!(
        second_site
            .hits()
            .iter()
            .all(|hit| hit.header("user-agent") == "second/1")
    );
}

#[test]
fn a_folder_is_reopened_again_and_again_and_no_page_comes_twice() {
    let folder = tempfile::tempdir().unwrap();
    let crawler = Crawler::new().unwrap();
    let linked = paths("p", 19);
    let site = Site::linking_to(&linked);
    let mut pages = Vec::new();
    for limit in [5, 10, 15, 20] {
        let mut config = config(folder.path()).max_pages(limit);
        if pages.is_empty() {
            config = config.seed(site.url("/"));
        }
        let crawl = crawler.start(config.build().unwrap()).unwrap();
        pages.extend(crawl.pages().map(Result::unwrap));
        assert_eq!(crawl.wait().unwrap().new_pages, 5);
    }
    assert_eq!(pages.len(), 20);
    assert_eq!(paths_of(&pages, &site).len(), 20);
    assert_eq!(site.asked().len(), 20);
}

#[test]
fn a_refresh_streams_unmodified_pages_with_their_content() {
    let folder = tempfile::tempdir().unwrap();
    let crawler = Crawler::new().unwrap();
    let site = Site::new();
    let first = reply(
        200,
        &["Content-Type: text/html", "ETag: \"1\""],
        "<title>Fees</title>",
    );
    site.in_turn("/", vec![first, reply(304, &[], "")]);
    let crawl = crawler.start(config(folder.path()).seed(site.url("/")).build().unwrap());
    crawl.unwrap().wait().unwrap();

    let crawl = crawler
        .start(config(folder.path()).refresh().build().unwrap())
        .unwrap();
    let pages: Vec<_> = crawl.pages().map(Result::unwrap).collect();
    let summary = crawl.wait().unwrap();
    assert_eq!([summary.revisits, summary.changes], [1, 0]);
    assert_eq!(pages.len(), 1);
    assert_eq!(pages[0].status, 200);
    assert_eq!(pages[0].title.as_deref(), Some("Fees"));
}

#[test]
fn a_handle_steers_the_crawl_from_another_thread() {
    let folder = tempfile::tempdir().unwrap();
    let site = endless_site();
    let other_site = Site::linking_to(&["/added"]);
    let config = config(folder.path())
        .seed(site.url("/"))
        .delay(Duration::from_millis(20));
    let crawl = Crawler::new()
        .unwrap()
        .start(config.build().unwrap())
        .unwrap();
    let handle = crawl.handle();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_for("a page", || handle.status().unwrap().fetched > 0);
            handle.pause().unwrap();
            assert_eq!(handle.status().unwrap().state, Phase::Paused);
            assert_eq!(handle.why(&site.url("/")).unwrap().state, "fetched");
            handle.add(&other_site.url("/")).unwrap();
            assert_eq!(handle.why(&other_site.url("/")).unwrap().state, "queued");
            assert!(matches!(handle.set("dealy", "1"), Err(Error::Config(_))));
            assert!(matches!(
                handle.add("ftp://example.com/"),
                Err(Error::Config(_))
            ));
            handle.set("delay", "0").unwrap();
            handle.resume().unwrap();
            wait_for("the added site", || other_site.asked().len() == 2);
            handle.stop().unwrap();
        });
    });
    assert_eq!(crawl.wait().unwrap().reason, StopReason::Stopped);
    assert!(matches!(handle.status(), Err(Error::Stopped)));
}

#[test]
fn dropping_a_crawl_stops_it_and_frees_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let crawler = Crawler::new().unwrap();
    let site = endless_site();
    let config = config(folder.path()).seed(site.url("/")).build().unwrap();
    let crawl = crawler.start(config.clone()).unwrap();
    assert!(matches!(
        crawler.start(config.clone()),
        Err(Error::InUse(_))
    ));
    let mut pages = crawl.pages();
    pages.nth(10).unwrap().unwrap();
    drop(crawl);

    let archived = 11 + pages.count() as u64;
    let crawl = crawler.start(config).unwrap();
    crawl.handle().pause().unwrap();
    assert!(crawl.handle().status().unwrap().fetched >= archived);
}

#[test]
fn dropping_a_crawl_ends_its_request_in_flight() {
    let folder = tempfile::tempdir().unwrap();
    let crawler = Crawler::new().unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let seed = format!("http://{}/", server.local_addr().unwrap());
    let config = config(folder.path()).seed(seed).toml("timeout = 3600");
    let crawl = crawler.start(config.build().unwrap()).unwrap();
    let (mut connection, _) = server.accept().unwrap();
    connection.read_exact(&mut [0; 3]).unwrap();
    drop(crawl);

    let limit = Duration::from_secs(60);
    connection.set_read_timeout(Some(limit)).unwrap();
    let end = connection.read_to_end(&mut Vec::new()).unwrap_err();
    assert_eq!(end.kind(), std::io::ErrorKind::ConnectionReset);
}

#[test]
fn dropping_a_crawl_does_not_wait_for_a_store_that_fails() {
    let folder = tempfile::tempdir().unwrap();
    let crawler = Crawler::new().unwrap();
    let site = Site::new();
    site.put("/", page(&["/middle"]));
    site.put("/middle", page(&["/leaf"]));
    site.put("/leaf", page(&["/deep"]));
    let store = folder.path().join("store");
    let settings = format!("store = 'file://{}'\ncache-size = 1", store.display());
    let config = config(&folder.path().join("crawl")).toml(settings);
    let first = config.clone().seed(site.url("/")).max_depth(2);
    let crawl = crawler.start(first.build().unwrap()).unwrap();
    crawl.wait().unwrap();

    // A shorter way to the leaf has a worker read it from the store, where every read now fails.
    let files = store.join("archive").read_dir().unwrap();
    let files: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    site.on("/shortcut", move |_| {
        for file in &files {
            std::fs::remove_file(file).unwrap();
            std::os::unix::fs::symlink(file, file).unwrap();
        }
        page(&["/leaf"])
    });
    let second = config.seed(site.url("/shortcut")).build().unwrap();
    let crawl = crawler.start(second).unwrap();
    crawl.pages().next().unwrap().unwrap();
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(crawl.handle().status().unwrap().held, 1);
    let dropping = std::thread::spawn(move || drop(crawl));
    wait_for("the crawl to close", || dropping.is_finished());
}

#[tokio::test]
async fn it_all_works_from_async_code_on_one_thread() {
    let folder = tempfile::tempdir().unwrap();
    let site = endless_site();
    let config = config(folder.path()).seed(site.url("/")).build().unwrap();
    let crawl = Crawler::new().unwrap().start_async(config).await.unwrap();
    let handle = crawl.handle();
    let mut pages = crawl.pages();
    let mut count = 0;
    while let Some(page) = pages.next_async().await {
        assert_eq!(page.unwrap().status, 200);
        count += 1;
        if count == 5 {
            assert!(handle.status_async().await.unwrap().fetched >= 5);
            handle.stop_async().await.unwrap();
        }
    }
    assert_eq!(crawl.wait_async().await.unwrap().new_pages, count);
}

#[test]
fn errors_say_by_their_type_what_went_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let crawler = Crawler::new().unwrap();
    let site = Site::new();
    site.put("/", reply(404, &[], ""));
    for (builder, cause) in [
        (
            config(folder.path()).seed("mailto:a@example.com"),
            "cannot crawl",
        ),
        (config(folder.path()).per_host(0), "at least 1"),
        (config(folder.path()).toml("dealy = 1"), "did you mean"),
        (config(folder.path()), "no crawl in"),
        (
            config(folder.path())
                .seed(site.url("/"))
                .plugin("missing.wasm"),
            "missing.wasm",
        ),
    ] {
        match builder.build().and_then(|config| crawler.start(config)) {
            Err(Error::Config(error)) => assert!(error.to_string().contains(cause), "{error}"),
            other => panic!("{cause}: {:?}", other.err()),
        }
    }
    assert!(site.hits().is_empty());

    let config = config(folder.path()).seed(site.url("/")).build().unwrap();
    let result = crawler.start(config.clone()).unwrap().wait();
    assert!(matches!(result, Err(Error::NoPage(causes)) if causes.contains("status 404")));
    std::fs::write(folder.path().join("journal.jsonl.zst"), "").unwrap();
    assert!(matches!(crawler.start(config), Err(Error::ArchiveShort(_))));
}

#[test]
#[ignore = "needs the example, which cargo test builds unless it is given --test"]
fn the_example_prints_each_page() {
    let site = Site::linking_to(&["/docs/", "/shop/"]);
    site.put(
        "/docs/",
        html("<title>Manual</title><a href=intro>Intro</a> <a href=/shop/>Shop</a>"),
    );
    let example = Path::new(env!("CARGO_BIN_EXE_crawlhost")).with_file_name("examples/library");
    let folder = support::Crawl::new();
    let running = folder.spawn(example.to_str().unwrap(), &[&site.url("/docs/"), "guide"]);
    let output = running.finish().expect(0).stdout;
    assert!(
        output.starts_with(&format!("200 {} \"Manual\"\n", site.url("/docs/"))),
        "{output}"
    );
    assert!(output.ends_with("2 new pages, 0 queued\n"), "{output}");
}
