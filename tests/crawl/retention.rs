//! `crawlhost prune`.

use crate::NONE;
use crate::revisits::tagged;
use crate::support::{Crawl, Site, html, now, page};

fn holds(crawl: &Crawl, text: &str) -> bool {
    crawl
        .records()
        .iter()
        .any(|(_, block)| block.ends_with(text.as_bytes()))
}

#[test]
fn old_versions_go_and_the_bodies_of_later_ones_stay() {
    let site = Site::linking_to(&["/news", "/original", "/copy"]);
    let crawl = Crawl::new();
    site.in_turn("/news", vec![html("Old story"), html("New story")]);
    // The copy's 304 leads to its first capture, and only that leads to the body.
    site.in_turn("/original", vec![html("Shared"), html("Rewritten")])
        .on("/copy", tagged("Shared".into()));
    // In two runs, so that the original is surely archived before its copy.
    crawl.run(&["--max-pages", "3", &site.url("/")]);
    crawl.run(&["--max-pages", "none"]);
    let between = now();
    crawl.run(&["--refresh"]);
    let rows = crawl.rows();
    crawl
        .command(&["prune", "--older-than", &between, "--dry-run"])
        .expect(0)
        .says(&["Would remove 4 captures"]);
    assert!(holds(&crawl, "Old story"));
    crawl
        .command(&["prune", "--older-than", &between])
        .expect(0)
        .says(&["Removed 4 captures", "3  are older"]);
    assert!(!holds(&crawl, "Old story"));
    assert_eq!(crawl.rows(), rows);
    assert_eq!(rows[&site.url("/copy")]["text"], "Shared");

    // Captures that have moved are still found, by the state as it was and by one that is rebuilt.
    for step in ["export", "repair"] {
        crawl.command(&[step]).expect(0);
        let outcome = crawl
            .run(&["--refresh"])
            .says(&["4  revisits, of which 0 found a change"]);
        assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    }
    // A second prune starts from a file that the first has changed.
    crawl
        .command(&["prune", "--older-than", &between])
        .expect(0)
        .says(&["Removed 0 captures"]);
    assert_eq!(crawl.rows()[&site.url("/copy")]["text"], "Shared");
}

#[test]
fn a_prune_that_fails_half_way_loses_no_page_and_doubles_none() {
    let site = Site::linking_to(&["/original", "/copy", "/other"]);
    let crawl = Crawl::new();
    site.put("/original", html("Shared"))
        .on("/copy", tagged("Shared".into()));
    crawl.run(&["--max-pages", "2", &site.url("/")]);
    crawl.run(&["--max-pages", "none"]);
    // A folder is in the way of the second file's rewrite.
    std::fs::create_dir(crawl.path("crawl/archive/crawl-00002.warc.gz.new")).unwrap();
    crawl
        .command(&["prune", "--older-than", "0s"])
        .expect(1)
        .says(&["cannot rewrite"]);
    crawl.run(&["--refresh"]);
    let rows = crawl.rows();
    assert_eq!(rows.len(), 4);
    assert_eq!(rows[&site.url("/copy")]["text"], "Shared");
}

#[test]
fn a_304_for_a_capture_whose_body_is_gone_is_fetched_again_whole() {
    let site = Site::new();
    let crawl = Crawl::new();
    site.in_turn("/original", vec![html("Shared"), html("Rewritten")])
        .on("/copy", tagged("Shared".into()));
    crawl.run(&[&site.url("/original")]);
    crawl.run(&[&site.url("/copy")]);
    std::fs::remove_file(&crawl.archives()[0]).unwrap();
    crawl.start(&["--refresh"]).finish();
    assert_eq!(crawl.rows()[&site.url("/copy")]["text"], "Shared");
}

#[test]
fn a_page_that_is_pruned_whole_is_fetched_again_only_by_a_revisit() {
    for repair in [false, true] {
        let site = Site::linking_to(&["/a", "/b", "/c"]);
        let crawl = Crawl::new();
        site.put("/a", page(NONE));
        crawl.run(&["--max-pages", "2", &site.url("/")]);
        crawl
            .command(&["prune", "--older-than", "0s"])
            .expect(0)
            .says(&["0 stay", "2  URL(s) have no capture"]);
        assert!(crawl.rows().is_empty());
        if repair {
            crawl.command(&["repair"]).expect(0);
        }
        crawl.run(&["--max-pages", "none"]);
        site.assert_crawled(&["/a", "/b", "/c"]);
        crawl.run(&["--max-pages", "none", "--refresh"]);
        assert_eq!(crawl.rows().len(), 4);
    }
}
