use std::sync::Barrier;

use rustix::process::Signal;
use serde_json::json;

use crate::support::servers::Cluster;
use crate::support::{Browser, Crawl, Running, Site, html, page, paths, prose, reply, wait_for};
use crate::{NONE, address, ctl, start};

const MARKUP: &str = "<img src=x onerror=document.title=1><script>document.title=2</script>";
const ENTER: char = '\u{e007}';

fn open(crawl: &Crawl, running: &Running) -> Browser {
    wait_for("the dashboard", || {
        running.stderr().contains("The dashboard is at")
    });
    Browser::open(crawl, &format!("http://{}/", address(running)))
}

fn totals(browser: &Browser) -> String {
    let texts =
        "[...document.querySelectorAll('#totals dt, #totals dd')].map((it) => it.textContent)";
    browser
        .eval(&format!("{texts}.join(' ')"))
        .as_str()
        .unwrap()
        .into()
}

#[track_caller]
fn assert_a_row_has(browser: &Browser, body: &str, texts: &[&str]) {
    let rows = browser.rows(body);
    let has_all = |row: &String| texts.iter().all(|text| row.contains(text));
    assert!(rows.iter().any(has_all), "no {texts:?} in {rows:#?}");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn it_follows_a_live_crawl_and_shows_crawled_markup_as_text() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&paths("p", 5000));
    let done = Site::linking_to(NONE);
    site.put(
        "/robots.txt",
        reply(200, &[], "User-agent: *\nDisallow: /private"),
    );
    site.otherwise(|_| {
        html(format!(
            "<title>{MARKUP}</title>{}<a href=/private>x</a>",
            prose(fastrand::u64(..), 40)
        ))
    });
    let running = start(&crawl, &["--delay", "0.1", &site.url("/"), &done.url("/")]);
    let browser = open(&crawl, &running);

    browser.await_text("#state", "Running");
    browser.await_text("#pages", MARKUP);
    let fetched = browser.text("#totals dd");
    wait_for("a higher count", || browser.text("#totals dd") != fetched);
    for chart in ["rate", "queue", "errors"] {
        let points = format!("document.querySelector('#{chart} polyline').points.length");
        wait_for("a curve", || browser.eval(&points).as_u64() >= Some(3));
    }

    ctl(&crawl, &["load", "keywords", "--set", "words=x"]);
    browser.await_text("#plugins", "keywords");
    browser.await_text("#rate .swap", "swapped keywords");

    let [busy, finished] = [&site, &done].map(|site| site.address.ip().to_string());
    browser.await_text("#hosts", &finished);
    browser.type_into("#host-search", &site.url("/any/page"));
    wait_for("the search", || browser.rows("#hosts").len() == 1);
    browser.click(&format!("[data-host=\"{busy}\"]"));
    browser.await_text("#story", &format!("{busy} is "));
    let clicked_row = browser.rows("#hosts");
    wait_for("the row to go on", || browser.rows("#hosts") != clicked_row);

    browser.type_into("#why-url", &format!("{}{ENTER}", site.url("/private")));
    browser.await_text("#story", "Disallow: /private");

    let colours = ["light", "dark"].map(|value| {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": value }] });
        browser.devtools("Emulation.setEmulatedMedia", features);
        browser.eval("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(colours[0], colours[1]);
    assert_eq!(
        browser.eval("[document.title, document.images.length, document.scripts.length]"),
        json!(["crawlhost", 0, 1])
    );
    assert_eq!(
        browser.post("/se/log", json!({ "type": "browser" })),
        json!([])
    );

    running.signal(Signal::STOP);
    browser.await_text("#state", "No answer");
    browser.await_text("#notice", "last updated at");
    running.signal(Signal::CONT);
    browser.await_text("#state", "Running");

    ctl(&crawl, &["stop"]);
    browser.await_text("#state", "Stopped");
    browser.await_text(
        "#headline",
        &format!(
            "To go on: crawlhost --dir {}",
            crawl.path("crawl").display()
        ),
    );
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_end_is_shown_with_what_went_wrong_and_one_command_brings_the_page_back() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&["/list", "/last"]);
    site.put("/list", page(&["/gone", "/drops"]));
    site.put("/gone", reply(404, &[], ""))
        .put("/drops", Vec::new());
    static WATCHED: Barrier = Barrier::new(2);
    site.on("/last", |_| {
        WATCHED.wait();
        page(NONE)
    });
    let running = start(
        &crawl,
        &["--retries", "1", "--timeout", "3m", &site.url("/")],
    );
    let browser = open(&crawl, &running);
    let port = address(&running).rsplit(':').next().unwrap().to_owned();
    browser.await_text("#state", "Running");
    WATCHED.wait();
    running.finish().expect(0);

    let assert_final_state = || {
        browser.await_text("#state", "Finished");
        assert!(
            totals(&browser)
                .starts_with("Fetched 5 Queued 0 Failed 1 Error pages 1 Hosts in trouble 0"),
            "{}",
            totals(&browser)
        );
        browser.await_text("#failure-count", "2 URLs");
        assert_eq!(browser.rows("#failures").len(), 2);
        assert_a_row_has(&browser, "#failures", &["/gone", "status 404", "/list"]);
        assert_a_row_has(&browser, "#failures", &["/drops", "closed", "/list"]);
        assert_a_row_has(&browser, "#hosts", &["5\t2\t0", "idle"]);
    };
    assert_final_state();
    let reopen = format!(
        "dashboard --dir {} --listen {port}",
        crawl.path("crawl").display()
    );
    assert_eq!(browser.text("#notice code"), format!("crawlhost {reopen}"));

    let dashboard = crawl.spawn(Crawl::BINARY, &Vec::from_iter(reopen.split(' ')));
    wait_for("the page to come back", || {
        browser.text("#notice").is_empty()
    });
    assert_final_state();
    browser.type_into("#why-url", &format!("{}{ENTER}", site.url("/new?a&b")));
    browser.await_text("#story", "To fetch it");
    let step = browser
        .text("#story code")
        .replacen("crawlhost", Crawl::BINARY, 1);
    crawl
        .spawn("sh", &["-c", &format!("cd / && {step}")])
        .finish()
        .expect(0);
    browser.await_text("#state", "Stopped");
    crawl.run(&[]);
    assert_eq!(site.times_asked("/new?a&b"), 1);
    wait_for("the new page", || {
        totals(&browser).starts_with("Fetched 6 Queued 0")
    });
    dashboard.signal(Signal::INT);
    dashboard.finish().expect(0);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn hosts_in_trouble_come_first_and_fit_a_narrow_screen() {
    let crawl = Crawl::new();
    let site = Site::new();
    site.otherwise(|hit| match hit.host() {
        "overloaded.test" => reply(503, &[], ""),
        _ => page(NONE),
    });
    let address = site.address.ip();
    let dns =
        crate::support::Dns::new(600, move |name| (!name.contains("dead")).then_some(address));
    let dead = "a-dead-host-with-a-name-that-is-far-too-long-for-one-line.departments.example.test";
    let names = (0..300).map(|number| format!("site-{number}.test"));
    let names =
        names.chain([dead, "dead.test", "overloaded.test", "bücher.test"].map(String::from));
    let seeds: Vec<_> = names.map(|name| site.url_at(&name, "/")).collect();
    crawl.write("seeds.txt", seeds.join("\n"));
    crawl.run(&[
        "--seeds",
        "seeds.txt",
        "--dns",
        &dns.address,
        "--allow-private",
        "--retries",
        "0",
        "--no-sitemaps",
    ]);

    let dashboard = crawl.spawn(Crawl::BINARY, &["dashboard"]);
    let browser = open(&crawl, &dashboard);
    browser.await_text("#state", "Ended");
    browser.await_text("#trouble-count", "Only the 3 in trouble");
    browser.await_text("#hosts", "site-");
    let is_in_trouble: Vec<_> = browser
        .rows("#hosts")
        .iter()
        .map(|row| row.contains("In trouble"))
        .collect();
    assert_eq!(is_in_trouble[..4], [true, true, true, false]);
    assert_a_row_has(&browser, "#hosts", &["overloaded.test", "status 503"]);
    assert_a_row_has(&browser, "#hosts", &[dead, "no such name"]);

    browser.type_into("#host-search", "Bücher.test:8080");
    wait_for("the search", || browser.rows("#hosts").len() == 1);
    assert_a_row_has(&browser, "#hosts", &["xn--bcher-kva.test", "bücher.test"]);
    browser.type_into("#host-search", ".test");
    browser.click("#only-trouble");
    wait_for("the filter", || browser.rows("#hosts").len() == 3);
    browser.type_into("#why-url", &format!("{}{ENTER}", site.url_at(dead, "/")));
    browser.await_text("#story .bad", "no such name");

    let phone = json!({ "width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": true });
    browser.devtools("Emulation.setDeviceMetricsOverride", phone);
    let is_cut_off =
        "(it) => it.getBoundingClientRect().right > 390 || it.scrollWidth > it.clientWidth + 1";
    let cut_off =
        format!("[...document.querySelectorAll('html, td, dd, p, .scroll')].filter({is_cut_off})");
    assert_eq!(
        browser.eval(&format!("{cut_off}.map((it) => it.textContent)")),
        json!([])
    );
    assert_a_row_has(&browser, "#hosts", &[dead, "In trouble", "parked"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_page_is_found_and_read_as_text_beside_what_is_left_out() {
    let crawl = Crawl::new();
    let site = Site::linking_to(&paths("tide", 6));
    for number in 0..6 {
        let escaped = MARKUP.replace('<', "&lt;");
        let body = format!(
            "<title>Harbour {number}</title><nav><a href=/>Back to all the harbours</a></nav>\
             <main><h1>Harbour {number}</h1><p>{}</p><pre>{number} {escaped}</pre></main>\
             <div>Our ferries sail on every day of the year.</div>",
            prose(number, 80)
        );
        site.put(&format!("/tide/{number}"), html(body));
    }
    crawl.run(&[&site.url("/")]);
    let dashboard = crawl.spawn(Crawl::BINARY, &["dashboard"]);
    let browser = open(&crawl, &dashboard);
    browser.await_text("#state", "Finished");

    // The site's address has a 2 as well.
    browser.type_into("#page-search", &format!("harbour 2{ENTER}"));
    wait_for("the search", || browser.rows("#found").len() == 1);
    browser.type_into("#page-search", &format!("HARBOUR tide/4{ENTER}"));
    browser.await_text("#found", "Harbour 4");
    browser.await_text("#found-note", "1 page.");
    browser.click("#found .opener");
    browser.await_text("#markdown", MARKUP);
    let exported = crawl
        .command(&["export", "--markdown", "--include", "tide/4"])
        .expect(0);
    let row: serde_json::Value = serde_json::from_str(&exported.stdout).unwrap();
    assert_eq!(browser.text("#markdown"), row["markdown"]);
    assert_eq!(
        browser.text("#left-out"),
        "Back to all the harbours\nOur ferries sail on every day of the year."
    );
    assert_eq!(
        browser.eval("[document.title, document.images.length, document.scripts.length]"),
        json!(["crawlhost", 0, 1])
    );

    browser.click("#hosts .opener");
    browser.await_text("#reading pre", "6  Our ferries sail");
}

#[test]
#[ignore = "needs chromium, chromedriver and nats-server"]
fn a_node_shows_its_part_beside_the_whole_cluster_and_explains_any_url() {
    let cluster = Cluster::new();
    let sites = [(); 12].map(|()| Site::linking_to(NONE));
    let seeds = sites.each_ref().map(|site| site.url("/"));
    let flags = ["--recrawl", "--delay", "0", "--listen", "0", &seeds[0]];
    let node = cluster.join("one", &flags);
    let _other = cluster.join("two", &flags);
    cluster.await_nodes(2);
    cluster
        .command(&[&["ctl", "add"], &seeds.each_ref().map(String::as_str)[..]].concat())
        .expect(0);

    let browser = open(&cluster.crawl, &node);
    browser.await_text("#cluster", "12 fetched");
    assert_eq!(browser.text("#cluster").matches("partitions").count(), 2);
    for seed in &seeds {
        browser.type_into("#why-url", &format!("{seed}{ENTER}"));
        browser.await_text("#story", &format!("{seed}Fetched: status 200"));
    }
    browser.await_text("#reading", "crawlhost export --cluster");

    node.signal(Signal::INT);
    browser.await_text("#state", "Left");
    browser.await_text("#notice", "this node's own figures");
    let status = browser
        .text("#headline code")
        .replacen("crawlhost", Crawl::BINARY, 1);
    let output = cluster
        .crawl
        .spawn("sh", &["-c", &status])
        .finish()
        .expect(0);
    assert!(output.stdout.contains("Nodes"), "{output:?}");
}
