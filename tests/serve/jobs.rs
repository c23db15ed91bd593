//! The life of a job: batches, paging, cancelling, kills, archives and expiry.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Crawl, Site, html, page, paths, redirect, reply, request, wait_for};
use crate::{KEY, OPEN, Server, sources};

const SLOW: [&str; 5] = ["--allow-private", "--delay", "0.1", "--render", "off"];

#[test]
fn each_url_of_a_batch_gets_one_document_or_one_error() {
    let (home, site, dead) = (Crawl::new(), Site::new(), Site::new());
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /private"),
    )
    .put("/a", html("<p>The same words.<a href=/unasked>More</a>"))
    .put("/copy", html("<p>The same words.<a href=/unasked>More</a>"))
    .put("/to-a", redirect(301, "/a"))
    .put("/to-b", redirect(301, "/b"))
    .put("/also-to-b", redirect(301, "/to-b"))
    .put("/b", html("<p>Other words."))
    .put("/loop", redirect(302, "/round"))
    .put("/round", redirect(302, "/loop"));
    dead.set_down(true);
    let server = Server::start(&home, &[&OPEN[..], &["--retries", "0"]].concat());
    let asked = [
        "/a",
        "/a",
        "/copy",
        "/to-a",
        "/to-b",
        "/also-to-b",
        "/missing",
        "/private",
        "/loop",
    ];
    let urls = [
        &asked.map(|path| site.url(path))[..],
        &[dead.url("/"), "not a url".into()],
    ]
    .concat();
    let started = server.post("/v2/batch/scrape", json!({ "urls": urls }));
    assert_eq!(started["invalidURLs"], json!(["not a url"]));
    let path = server.path_of(&started["url"]);
    let job = server.await_end(&path);

    assert_eq!(
        sources(&job, &site),
        ["/a", "/also-to-b", "/copy", "/missing", "/to-a", "/to-b"]
    );
    for document in job["data"].as_array().unwrap() {
        let source = document["metadata"]["sourceURL"].as_str().unwrap();
        let words = match source.rsplit('/').next().unwrap() {
            "a" | "copy" | "to-a" => "The same words.",
            "missing" => "not found",
            _ => "Other words.",
        };
        assert!(
            document["markdown"].as_str().unwrap().contains(words),
            "{document}"
        );
    }
    let failures = server.get(&format!("{path}/errors"));
    let failed: Vec<_> = failures["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| error["url"].as_str().unwrap())
        .collect();
    assert!(
        failed.len() == 2
            && failed.contains(&site.url("/loop").as_str())
            && failed.contains(&dead.url("/").as_str()),
        "{failures}"
    );
    assert_eq!(failures["robotsBlocked"], json!([site.url("/private")]));
    assert!(!site.asked().contains(&"/unasked".into()));
    server.refuses(
        "/v2/batch/scrape",
        json!({ "urls": urls, "ignoreInvalidURLs": false }),
        400,
        "not a url",
    );
}

#[test]
fn results_come_in_pages_and_as_archives() {
    let (home, site) = (Crawl::new(), Site::linking_to(&paths("page", 6)));
    let server = Server::start(&home, &OPEN);
    let path = server.submit("/v2/crawl", json!({ "url": site.url("/") }));
    let all = server.await_end(&path)["data"].take();

    let (mut paged, mut sizes) = (Vec::new(), Vec::new());
    let mut next = Some(format!("{path}?limit=3"));
    while let Some(page) = next.map(|path| server.get(&path)) {
        sizes.push(page["data"].as_array().unwrap().len());
        paged.extend(page["data"].as_array().unwrap().clone());
        next = page.get("next").map(|url| server.path_of(url));
    }
    assert_eq!((sizes, &Value::from(paged)), (vec![3, 3, 1], &all));
    assert_eq!(
        server.get(&format!("{path}?skip=6"))["data"],
        json!([all[6]])
    );

    let warc = home.write(
        "job.warc.gz",
        server.send(&format!("GET {path}/warc"), "").1,
    );
    let is_page = |head: &str| head.contains("WARC-Type: response") && head.contains("/page/");
    assert_eq!(
        Crawl::records_in(&warc)
            .iter()
            .filter(|(head, _)| is_page(head))
            .count(),
        6
    );
    home.write("job.wacz", server.send(&format!("GET {path}/wacz"), "").1);
    home.command(&["import", "job.wacz"]).expect(0);
    assert!(home.rows().contains_key(&site.url("/page/5")));
}

#[test]
fn a_running_job_shows_its_documents_and_keeps_them_when_cancelled() {
    let (home, site) = (Crawl::new(), Site::linking_to(&paths("page", 3000)));
    let server = Server::start(&home, &[&SLOW[..], &["--jobs", "1"]].concat());
    let running = server.submit("/v2/crawl", json!({ "url": site.url("/") }));
    let queued = server.submit("/v2/batch/scrape", json!({ "urls": [site.url("/never")] }));
    wait_for("some documents", || {
        sources(&server.get(&running), &site).len() > 2
    });
    assert_eq!(
        server.get("/v2/crawl/active")["crawls"][0]["url"],
        site.url("/")
    );
    assert_eq!(server.send(&format!("GET {running}/warc"), "").0, 409);

    for job in [&queued, &running] {
        assert_eq!(
            server.call(&format!("DELETE {job}"), &Value::Null).1["status"],
            "cancelled"
        );
    }
    let job = server.get(&running);
    assert!(job["status"] == "cancelled" && sources(&job, &site).len() > 2);
    let done = server.submit("/v2/batch/scrape", json!({ "urls": [site.url("/last")] }));
    assert_eq!(server.await_end(&done)["status"], "completed");
    assert_eq!(site.asked().last().unwrap(), "/last");
    assert!(!site.asked().contains(&"/never".into()));
    assert_eq!(server.send(&format!("DELETE {done}"), "").0, 409);
}

#[test]
fn a_job_outlives_a_kill_and_a_stop_with_its_headers_and_stores_none_of_them() {
    let pages = paths("page", 30);
    let (home, site) = (Crawl::new(), Site::linking_to(&pages));
    let mut server = Server::start(&home, &SLOW);
    let options = json!({ "headers": { "Authorization": "Bearer open-sesame" } });
    let path = server.submit(
        "/v2/crawl",
        json!({ "url": site.url("/"), "scrapeOptions": options }),
    );
    for (signal, after) in [(Signal::KILL, 8), (Signal::TERM, 16)] {
        wait_for("more pages", || site.asked().len() > after);
        server.running.signal(signal);
        assert_eq!(
            server.running.finish().status,
            (signal == Signal::TERM).then_some(0)
        );
        let has_secret = |bytes: &Vec<u8>| memchr::memmem::find(bytes, b"open-sesame").is_some();
        assert!(!home.files("server").values().any(has_secret));
        server = Server::start(&home, &SLOW);
    }
    let job = server.await_end(&path);
    let mut expected = [&pages[..], &["/".into()]].concat();
    expected.sort();
    assert_eq!(
        (&job["status"], sources(&job, &site)),
        (&json!("completed"), expected)
    );
    // No caller's header may change what robots.txt says.
    for hit in site.hits() {
        assert_eq!(
            hit.header("authorization") == "Bearer open-sesame",
            hit.path != "/robots.txt"
        );
    }
    wait_for("the secrets to go", || {
        home.files("server")
            .keys()
            .all(|name| !name.ends_with("secrets"))
    });

    drop(server);
    assert_eq!(Server::start(&home, &SLOW).get(&path)["data"], job["data"]);
}

#[test]
fn a_crawl_whose_seed_gives_no_page_fails_and_says_why() {
    let (home, site) = (Crawl::new(), Site::new());
    let server = Server::start(&home, &OPEN);
    let job = server.crawl(json!({ "url": site.url("/nothing") }));
    assert_eq!(
        (&job["status"], &job["error"]),
        (
            &json!("failed"),
            &json!(format!("cannot fetch {}: status 404", site.url("/nothing")))
        )
    );
}

#[test]
fn a_full_server_takes_no_job_until_one_has_expired() {
    let (home, site) = (Crawl::new(), Site::new());
    site.put("/", page(&["/"]));
    let body = json!({ "url": site.url("/") });
    let server = Server::start(&home, &[&OPEN[..], &["--max-stored", "1KB"]].concat());
    let headers = [
        &format!("Authorization: Bearer {KEY}"),
        "X-Idempotency-Key: once",
    ];
    let [first, again] = [(); 2].map(|()| {
        request(
            &server.address,
            "POST /v2/crawl",
            &headers,
            &body.to_string(),
        )
    });
    assert_eq!(first, again);
    let path = server.path_of(&serde_json::from_slice::<Value>(&first.1).unwrap()["url"]);
    server.await_end(&path);
    server.refuses("/v2/crawl", body.clone(), 429, "--max-stored");

    drop(server);
    let server = Server::start(
        &home,
        &[&OPEN[..], &["--max-stored", "1KB", "--keep", "1ms"]].concat(),
    );
    wait_for("the job's folder to go", || {
        home.path("server/jobs")
            .read_dir()
            .unwrap()
            .next()
            .is_none()
    });
    assert_eq!(server.send(&format!("GET {path}"), "").0, 404);
    server.post("/v2/crawl", body);
}
