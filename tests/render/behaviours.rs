//! What a reader would scroll to, unfold or dismiss.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Crawl, Site, html, prose};

/// Renders pages that are given by path, on a site where `/part/N` says "Part N of the story".
fn render(site: &Site, pages: &[(&str, &str)], flags: &[&str]) -> BTreeMap<String, Value> {
    let helpers = "const add = n => fetch('/part/' + n).then(r => r.text()).then(t => list.insertAdjacentHTML('beforeend', t)); let n = 0";
    site.otherwise(|hit| {
        let number = hit.path.strip_prefix("/part/").unwrap_or("0");
        let words = prose(number.parse().unwrap(), 20);
        html(format!(
            "<p style='height:1500px'>Part {number} of the story. {words}</p>"
        ))
    });
    for (path, body) in pages {
        let start = "<p>The start of the story, which a reader sees at once and without doing anything.</p>";
        site.put(
            path,
            html(format!(
                "<!doctype html><script>{helpers}</script><main id=list>{start}</main>{body}"
            )),
        );
    }
    let seeds: Vec<_> = pages.iter().map(|(path, _)| site.url(path)).collect();
    let mut arguments = vec!["--render", "always", "--max-depth", "0", "--select", "body"];
    arguments.extend(
        flags
            .iter()
            .copied()
            .chain(seeds.iter().map(String::as_str)),
    );
    let crawl = Crawl::new();
    crawl.run(&arguments);
    let rows = crawl.rows();
    let paths = pages.iter().map(|(path, _)| *path);
    paths
        .map(|path| (path.into(), rows[&site.url(path)].clone()))
        .collect()
}

#[track_caller]
fn check(row: &Value, present: &[&str], absent: &[&str]) {
    let text = row["text"].as_str().unwrap();
    assert!(present.iter().all(|words| text.contains(words)), "{row}");
    assert!(!absent.iter().any(|words| text.contains(words)), "{row}");
}

#[test]
#[ignore = "needs chromium"]
fn a_page_is_scrolled_unfolded_and_pressed_until_nothing_more_comes() {
    let site = Site::new();
    let scrolls = "<p id=end>.</p><script>new IntersectionObserver(([e]) => e.isIntersecting && n < 3 && add(++n)).observe(end)</script>";
    let pane = "<style>main {position: fixed; inset: 0; overflow: auto}</style>
        <script>add(++n); list.onscroll = () => n < 2 && add(++n)</script>";
    let more = "<button onclick='setTimeout(() => add(++n).then(() => n == 3 && this.remove()), 700)'>Load 10 more…</button>";
    let folds = "<details ontoggle='add(1)'><summary>First</summary></details>
        <h3><button aria-expanded=false aria-controls=a>Can I swim?</button></h3><div id=a></div>
        <h3><button aria-expanded=false aria-controls=b>Can I dive?</button></h3><div id=b></div>
        <script>for (const button of document.querySelectorAll('button')) button.onclick = () => {
          a.textContent = b.textContent = '';
          const id = button.getAttribute('aria-controls');
          window[id].textContent = `The answer in panel ${id} is that you may.`;
          for (const other of document.querySelectorAll('button')) other.ariaExpanded = other == button;
        }</script>";
    let leaves = "<button onclick=\"history.pushState(0, '', '/other'); list.textContent = 'Another page'\">See all</button>
        <button onclick='add(1); this.remove()'>Show more</button>";
    let hangs = "<button onclick='for (;;) alert(1)'>Show more</button>";
    let pages = [
        ("/scrolls", scrolls),
        ("/pane", pane),
        ("/more", more),
        ("/folds", folds),
        ("/leaves", leaves),
        ("/hangs", hangs),
    ];
    let rows = render(&site, &pages, &["--render-timeout", "30"]);
    check(&rows["/scrolls"], &["Part 1", "Part 3"], &[]);
    check(&rows["/pane"], &["Part 2"], &[]);
    check(&rows["/more"], &["Part 1", "Part 3"], &["Part 4"]);
    check(&rows["/folds"], &["Part 1", "panel a", "panel b"], &[]);
    check(
        &rows["/leaves"],
        &["The start", "Part 1"],
        &["Another page"],
    );
    for (path, row) in &rows {
        let warnings = &row["fields"]["render_warnings"];
        assert_eq!(
            warnings.to_string().contains("dialog"),
            path == "/hangs",
            "{row}"
        );
        assert_eq!(warnings.is_null(), path != "/hangs", "{row}");
    }

    let rows = render(&site, &[("/more", more)], &["--no-behaviours"]);
    check(&rows["/more"], &["The start"], &["Part 1"]);
}

#[test]
#[ignore = "needs chromium"]
fn banners_are_refused_frames_and_shadow_trees_are_read_and_an_endless_page_ends() {
    let site = Site::new();
    let same_site = Site::at(site.address.ip());
    same_site.put(
        "/frame",
        html("<p>Words from the other port. <a href=near>Near</a>"),
    );
    let other_site = Site::new();
    let banner = |buttons: &str| {
        format!(
            "<div style='position:fixed;bottom:0'>We use cookies. <button onclick='add(9)'>Accept all</button>{buttons}</div>"
        )
    };
    let refusable = banner("<button onclick=\"add(1); fetch('/consent?no')\">Reject all</button>");
    let in_form = "<div id=consent><div style='position:fixed;inset:0'></div><form style='position:fixed' onreset='add(1)'>
        Our services <button>Accept</button> <button type=reset>I decline</button></form></div>";
    let menu = "<nav style='position:fixed'>Cookie recipes <button>Allow to cool</button></nav>";
    let notice = "<div role=dialog>Join our newsletter <button onclick='add(2)'>×</button></div>
        <script>if (!confirm('Sure?')) add(3)</script>";
    let frames = format!(
        "<iframe src=/part/1></iframe><iframe src={}></iframe><iframe src={}></iframe><iframe hidden src=/part/2></iframe>
        <div id=host><b slot=s>middle</b></div>
        <script>host.attachShadow({{mode: 'closed'}}).innerHTML = 'Before the <slot name=s></slot> and after'</script>",
        same_site.url("/frame"),
        other_site.url("/frame"),
    );
    let pages = [
        ("/refusable", refusable.as_str()),
        ("/insistent", &banner("")),
        ("/in-form", in_form),
        ("/menu", menu),
        ("/notice", notice),
        ("/frames", &frames),
        (
            "/endless",
            "<button onclick='add(10 + ++n)'>Load more</button>",
        ),
    ];
    let rows = render(&site, &pages, &["--render-timeout", "5", "--allow-private"]);
    check(&rows["/refusable"], &["Part 1"], &["cookies", "Part 9"]);
    check(&rows["/insistent"], &["The start"], &["cookies", "Part 9"]);
    check(&rows["/in-form"], &["Part 1"], &["Our services"]);
    check(&rows["/menu"], &["Cookie recipes"], &[]);
    check(&rows["/notice"], &["Part 2", "Part 3"], &["newsletter"]);
    let in_line = ["Part 1", "the other port", "Before the middle and after"];
    check(&rows["/frames"], &in_line, &["Part 2"]);
    check(&rows["/endless"], &["Part 11"], &[]);
    let warning = rows["/endless"]["fields"]["render_warnings"].to_string();
    assert!(warning.contains("--render-timeout"), "{warning}");
    assert!(other_site.hits().is_empty());
    assert!(!site.asked().iter().any(|path| path.contains("consent")));
}
