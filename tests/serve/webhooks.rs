//! The events of a job.

use ring::hmac;
use serde_json::{Value, json};

use crate::support::{Crawl, Hit, Site, paths, redirect, reply, wait_for};
use crate::{KEY, OPEN, Server};

fn events(hits: &[Hit]) -> Vec<Value> {
    hits.iter()
        .map(|hit| serde_json::from_str(&hit.body).unwrap())
        .collect()
}

fn await_event(receiver: &Site, kind: &str) {
    wait_for(kind, || {
        events(&receiver.hits())
            .last()
            .is_some_and(|event| event["type"] == kind)
    });
}

#[test]
fn events_are_signed_come_in_order_and_are_sent_again_after_a_failure() {
    let (home, site, receiver) = (Crawl::new(), Site::linking_to(&["/a"]), Site::new());
    receiver.in_turn(
        "/hook",
        vec![
            reply(200, &[], ""),
            reply(500, &[], ""),
            reply(204, &[], ""),
        ],
    );
    let server = Server::start(&home, &OPEN);
    let webhook = json!({ "url": receiver.url("/hook"), "headers": { "X-Token": "t" }, "metadata": { "order": "7" } });
    let job = server.crawl(json!({ "url": site.url("/"), "webhook": webhook }));
    await_event(&receiver, "crawl.completed");

    let hits = receiver.hits();
    let events = events(&hits);
    let kinds: Vec<_> = events
        .iter()
        .map(|event| event["type"].as_str().unwrap().trim_start_matches("crawl."))
        .collect();
    assert_eq!(kinds, ["started", "page", "page", "page", "completed"]);
    assert_eq!(events[1], events[2]);
    assert_ne!(events[2]["webhookId"], events[3]["webhookId"]);
    assert_eq!(
        json!([events[2]["data"][0], events[3]["data"][0]]),
        job["data"]
    );
    for (hit, event) in hits.iter().zip(&events) {
        let tag = hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, KEY.as_bytes()),
            hit.body.as_bytes(),
        );
        assert_eq!(
            hit.header("x-firecrawl-signature"),
            format!("sha256={}", data_encoding::HEXLOWER.encode(tag.as_ref()))
        );
        assert_eq!(
            (
                hit.header("x-token"),
                hit.header("content-type"),
                &event["metadata"]["order"]
            ),
            ("t", "application/json", &json!("7"))
        );
    }
}

#[test]
fn a_redirect_is_followed_without_the_callers_headers() {
    let (home, site, old, new) = (Crawl::new(), Site::new(), Site::new(), Site::new());
    old.put("/", redirect(308, &new.url("/")));
    new.put("/", reply(200, &[], ""));
    let server = Server::start(&home, &OPEN);
    let webhook =
        json!({ "url": old.url("/"), "headers": { "X-Token": "t" }, "events": ["failed"] });
    server.submit(
        "/v2/crawl",
        json!({ "url": site.url("/missing"), "webhook": webhook }),
    );
    await_event(&new, "crawl.failed");
    let hits = new.hits();
    assert_eq!(
        (
            hits.len(),
            hits[0].method.as_str(),
            hits[0].header("x-token")
        ),
        (1, "POST", "")
    );
    assert!(events(&hits)[0]["error"].to_string().contains("404"));
}

#[test]
fn events_that_a_kill_cut_off_are_sent_after_it() {
    let (home, site, receiver) = (Crawl::new(), Site::linking_to(&["/"]), Site::new());
    receiver.put("/", reply(200, &[], "")).set_down(true);
    let server = Server::start(&home, &OPEN);
    let urls: Vec<_> = paths("page", 3).iter().map(|path| site.url(path)).collect();
    let job = server.submit(
        "/v2/batch/scrape",
        json!({ "urls": urls, "webhook": receiver.url("/") }),
    );
    server.await_end(&job);
    wait_for("the failure to show", || {
        server.get(&job)["warning"]
            .to_string()
            .contains("the webhook failed")
    });
    drop(server);
    receiver.set_down(false);
    let _server = Server::start(&home, &OPEN);
    await_event(&receiver, "batch_scrape.completed");
    assert_eq!(receiver.hits().len(), 5);
}

#[test]
fn cancelling_a_job_ends_the_retries() {
    let (home, site, receiver) = (Crawl::new(), Site::linking_to(&["/"]), Site::new());
    let server = Server::start(&home, &OPEN);
    let job = server.submit(
        "/v2/crawl",
        json!({ "url": site.url("/"), "delay": 600, "webhook": receiver.url("/") }),
    );
    wait_for("a first try", || !receiver.hits().is_empty());
    server.send(&format!("DELETE {job}"), "");
    // They go once nothing is left to send.
    wait_for("the secrets to go", || {
        !home
            .path(&job.replace("/v2/crawl", "server/jobs"))
            .join("secrets")
            .exists()
    });
}
