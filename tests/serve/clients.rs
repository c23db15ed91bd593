//! Firecrawl's own clients, unchanged. Each script checks what it gets.

use crate::support::{Crawl, Site, html, prose, reply};
use crate::{KEY, OPEN, Server};

fn run_client(program: &str, script: &str) {
    let (mut home, site) = (
        Crawl::new(),
        Site::linking_to(&[
            "/tides", "/large", "/larger", "/largest", "/missing", "/private",
        ]),
    );
    site.put("/robots.txt", reply(200, &[], "User-agent: *\nDisallow: /private"))
        .put("/missing", reply(404, &[], ""))
        .put("/tides", html("<title>Tides</title><meta property=og:title content=Table><h2>Today</h2><p>High water."));
    // Together these fill more than one page of results.
    for (seed, path) in (0..).zip(["/large", "/larger", "/largest"]) {
        site.put(
            path,
            html(format!(
                "<p>{}</p><!--{}-->",
                prose(seed, 50),
                "x".repeat(6_000_000)
            )),
        );
    }
    let server = Server::start(&home, &OPEN);
    home.env.push(("FIRECRAWL_API_KEY", KEY.into()));
    let script = format!("{}/tests/serve/{script}", env!("CARGO_MANIFEST_DIR"));
    let outcome = home
        .spawn(
            program,
            &[
                &script,
                &format!("http://{}", server.address),
                &site.url(""),
            ],
        )
        .finish();
    assert_eq!(outcome.expect(0).stdout, "All checks passed.\n");
}

#[test]
#[ignore = "needs firecrawl-py"]
fn the_python_client_works() {
    run_client("python3", "client.py");
}

#[test]
#[ignore = "needs node, and npm install"]
fn the_javascript_client_works() {
    run_client("node", "client.js");
}
