//! A page's reads by POST are sent, and nothing that could change the site.

use crate::support::{Crawl, Site, html, reply};

#[test]
#[ignore = "needs chromium"]
fn reads_by_post_are_sent_and_archived_and_nothing_else_is_sent() {
    let (site, api) = (Site::new(), Site::new());
    let page = r#"<main id=root></main><iframe name=sink></iframe>
        <form id=order method=post action=/search target=sink></form><form id=ask action=/ask></form>
        <form action=/more><button>Load more</button></form>
        <button onclick="for (const url of ['/posts/7/like', '/posts?page=2']) fetch(url); post('/api/cart', {})">Show more</button>
        <script>
        const post = (url, body, headers) => fetch(url, {method: "POST", body: JSON.stringify(body),
          headers: {"Content-Type": "application/json", ...headers}}).then(r => r.text());
        const show = text => root.append(text, " ");
        post("/graphql", {query: "query { boats }"}).then(show);
        post("/graphql", {query: "query { tides }"}).then(show);
        post("API/search", {q: "buoys"}, {Authorization: "Bearer t0ken", "X-Key": "public"}).then(show);
        post("/api/odd", {}).then(show);
        post("/graphql", {query: "mutation { sink }"});
        post("/api/orders", {sku: 7});
        fetch("/list", {method: "DELETE"});
        navigator.sendBeacon("/search", "{}");
        order.submit();
        setTimeout(() => { ask.submit(); missing() }, 300);
        </script>"#;
    site.put("/", html(page.replace("API", &api.url(""))))
        .on("/graphql", |hit| {
            html(format!("Answer to {}", &hit.body[18..23]))
        })
        .put("/api/odd", html("Vouched for"));
    api.on("/search", |hit| {
        let allow = format!("Access-Control-Allow-Origin: {}", hit.header("origin"));
        reply(
            200,
            &[&allow],
            format!("Found with {} key", hit.header("x-key")),
        )
    });
    let crawl = Crawl::new();
    let home = site.url("/");
    crawl.run(&[
        "--render",
        "always",
        "--allow-private",
        "--allow-post",
        "/odd$",
        &home,
    ]);

    let mut asked = site.asked();
    asked.sort();
    assert_eq!(
        asked,
        ["/", "/api/odd", "/graphql", "/graphql", "/posts?page=2"]
    );
    assert!(site.hits().iter().all(|hit| !hit.body.contains("mutation")));
    let search = api.hits().pop().unwrap();
    assert_eq!(
        [&search.method, &search.body, search.header("authorization")],
        ["POST", r#"{"q":"buoys"}"#, "Bearer t0ken"]
    );

    let rows = crawl.rows();
    let row = &rows[&home];
    assert_eq!(rows.len(), 1);
    for words in [
        "Answer to boats",
        "Answer to tides",
        "Found with public key",
        "Vouched for",
    ] {
        assert!(row["text"].as_str().unwrap().contains(words), "{row}");
    }
    let why = crawl.command(&["why", &home]).expect(0).stdout;
    let fields = row["fields"].to_string();
    for note in [
        "/graphql: it is a GraphQL mutation",
        "/api/orders: it is a POST that may change something",
        "/api/cart: it is a POST",
        "/list: it is a DELETE request",
        "/search: it is a beacon",
        "/search: it submits a form",
        "/ask?: it submits a form",
        "/like: it says 'like'",
        "ReferenceError: missing is not defined (at http",
    ] {
        assert!(
            fields.contains(note) && why.contains(note),
            "{note}\n{fields}\n{why}"
        );
    }

    let index = crawl
        .command(&["export", "--format", "cdxj"])
        .expect(0)
        .stdout;
    assert!(
        index.contains("/search?__wb_method=post&q=buoys "),
        "{index}"
    );
    for (head, block) in crawl.records() {
        let is_request = head.contains("WARC-Type: request");
        let record = head + &String::from_utf8_lossy(&block);
        assert!(!is_request || !record.contains("t0ken"), "{record}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_get_keeps_the_headers_that_its_script_set() {
    let site = Site::new();
    let page = r#"<main id=root></main><script>
        const get = (url, headers) => fetch(url, {headers}).then(r => r.text()).then(text => root.append(text, " "));
        get("/rows", {apikey: "boats"});
        get("/rows", {apikey: "tides"});
        get("/me", {Authorization: "Bearer guest"});
        get("/shared", {"sentry-trace": "1"});
        get("/shared", {"sentry-trace": "2", Accept: "application/json, */*"});
        </script>"#;
    site.put("/", html(page))
        .on("/rows", |hit| {
            html(format!("Rows of {}", hit.header("apikey")))
        })
        .on("/me", |hit| {
            html(format!("Hello {}", &hit.header("authorization")[7..]))
        })
        .put("/shared", html("Shared"));
    let crawl = Crawl::new();
    crawl.run(&["--render", "always", &site.url("/")]);

    let mut asked = site.asked();
    asked.sort();
    assert_eq!(asked, ["/", "/me", "/rows", "/rows", "/shared"]);
    let row = &crawl.rows()[&site.url("/")];
    for words in ["Rows of boats", "Rows of tides", "Hello guest"] {
        assert!(row["text"].as_str().unwrap().contains(words), "{row}");
    }
}
