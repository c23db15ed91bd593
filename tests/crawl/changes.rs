//! What a refresh takes for a change, and what for noise.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Crawl, Site, html, now, paths, prose, reply};

/// Crawls, lets `edit` change the site, and refreshes. Returns the paths that `export --since` then has.
fn changed_by(site: &Site, edit: impl FnOnce()) -> BTreeSet<String> {
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]);
    let since = now();
    edit();
    crawl.run(&["--refresh"]);
    let rows = crawl
        .command(&["export", "--since", &since])
        .expect(0)
        .stdout;
    let path = |row: Value| row["url"].as_str().unwrap().replace(&site.url(""), "");
    rows.lines()
        .map(|line| path(serde_json::from_str(line).unwrap()))
        .collect()
}

fn article(number: usize, middle: &str, footer: &str) -> Vec<u8> {
    let paragraphs = |first: u64| {
        (first..first + 5)
            .map(|n| format!("<p>{}</p>", prose(n, 30)))
            .collect::<String>()
    };
    let before = paragraphs(10 * number as u64);
    let after = paragraphs(10 * number as u64 + 5);
    html(format!(
        "<title>Notice</title><main>{before}{middle}{after}</main><footer>{footer}</footer>"
    ))
}

#[test]
fn any_edit_of_a_pages_own_content_is_a_change() {
    let edits = [
        ("<p>Apply by 3 March 2031.", "<p>Apply by 17 March 2031."),
        ("<p>Doors open at 19:30.", "<p>Doors open at 20:00."),
        (
            "<p>Return it within 30 days.",
            "<p>Return it within 14 days.",
        ),
        ("<p>Pay into 40061234567890.", "<p>Pay into 40069876543210."),
        (
            "<p>Our key is a81f03c4d95e7b2260aa.",
            "<p>Our key is 0c2277e1b4a95d8f3e61.",
        ),
        (
            "<p>Get <a href=//x.test/v1>the form</a>.",
            "<p>Get <a href=//x.test/v2>the form</a>.",
        ),
        (
            "<pre>if a:\n    b()\n    c()</pre>",
            "<pre>if a:\n    b()\nc()</pre>",
        ),
        ("<p>Same.", "<meta name=robots content=noindex><p>Same."),
    ];
    let all = paths("notice", edits.len());
    let site = Site::linking_to(&all);
    for (number, (old, _)) in edits.iter().enumerate() {
        site.put(&all[number], article(number, old, ""));
    }
    let changed = changed_by(&site, || {
        for (number, (_, new)) in edits.iter().enumerate() {
            site.put(&all[number], article(number, new, ""));
        }
    });
    assert_eq!(changed, BTreeSet::from_iter(all));
}

#[test]
fn a_deadline_that_moves_on_every_page_is_a_change_but_a_stamp_in_the_footer_is_not() {
    let all = paths("notice", 5);
    for (deadline, expected) in [("3 March 2031", Vec::new()), ("9 March 2031", all.clone())] {
        let site = Site::linking_to(&all);
        let publish = |deadline: &str, time: &str| {
            for (number, path) in all.iter().enumerate() {
                let footer = format!("Generated at {time}:0{number} in 0.0{number}1s");
                site.put(
                    path,
                    article(number, &format!("<p>Apply by {deadline}."), &footer),
                );
            }
        };
        publish("3 March 2031", "10:01");
        assert_eq!(
            changed_by(&site, || publish(deadline, "11:47")),
            BTreeSet::from_iter(expected)
        );
    }
}

#[test]
fn markup_and_tracking_parameters_are_no_change_but_a_directive_in_a_header_is() {
    let site = Site::linking_to(&["/restyled", "/withdrawn", "/withdrawn-by-304"]);
    let link = |class: &str, source: &str| {
        format!("<p class={class}><a href=//x.test/?utm_source={source}>On</a>")
    };
    site.put("/restyled", article(0, &link("old", "spring"), ""));
    site.put("/withdrawn", html("<p>Text."));
    site.put(
        "/withdrawn-by-304",
        reply(
            200,
            &["Content-Type: text/html", "ETag: \"1\""],
            "<p>Other text.",
        ),
    );
    let changed = changed_by(&site, || {
        site.put(
            "/restyled",
            article(0, &link("new", "autumn"), "<script>nonce = 7</script>"),
        );
        site.put(
            "/withdrawn",
            reply(
                200,
                &["Content-Type: text/html", "X-Robots-Tag: noindex"],
                "<p>Text.",
            ),
        );
        site.put(
            "/withdrawn-by-304",
            reply(304, &["X-Robots-Tag: noindex"], ""),
        );
    });
    assert_eq!(Vec::from_iter(changed), ["/withdrawn", "/withdrawn-by-304"]);
}

#[test]
fn a_new_template_is_no_change_even_in_plain_markup_but_an_edit_beside_it_is() {
    let all = paths("notice", 7);
    let site = Site::linking_to(&all);
    let publish = |top: &str, bottom: &str, next: &str, addition: &str| {
        for (number, path) in all.iter().enumerate() {
            let text = prose(number as u64, 60);
            let addition = if number == 0 { addition } else { "" };
            let page = format!(
                "<title>Notice</title><div>{top}</div><div><p>{text}</p>{addition}</div><div>{bottom}</div>\
                 <nav>Next: <a href=//x.test/{next}{number}>{next} notice {}</a></nav>",
                prose(number as u64 + 100, 2)
            );
            site.put(path, html(page));
        }
    };
    publish("Open all year", "Run by the trust", "older", "");
    let changed = changed_by(&site, || {
        publish(
            "Closed on Sundays",
            "Run by the council",
            "newer",
            "<p>No dogs.",
        );
    });
    assert_eq!(Vec::from_iter(changed), [all[0].clone()]);
}

#[test]
fn a_link_that_is_rewritten_because_its_page_was_deleted_is_no_change() {
    let site = Site::linking_to(&["/marked", "/unlinked", "/moved", "/edited"]);
    let link = |href: &str| format!("<p>See <a href='{href}'>Fees</a>.");
    for (number, (path, target)) in [
        ("/marked", "/fees"),
        ("/unlinked", "/fees"),
        ("/moved", "/dues"),
        ("/edited", "/fees"),
    ]
    .into_iter()
    .enumerate()
    {
        site.put(path, article(number, &link(target), ""));
    }
    site.put("/dues", article(9, "", ""));
    let changed = changed_by(&site, || {
        site.put("/fees", reply(404, &[], ""));
        site.put("/marked", article(0, &link("//x.test/?create=Fees"), ""));
        site.put("/unlinked", article(1, "<p>See Fees.", ""));
        site.put("/moved", article(2, &link("//x.test/dues"), ""));
        site.put("/edited", article(3, "<p>See Dues.", ""));
    });
    assert_eq!(Vec::from_iter(changed), ["/edited", "/fees", "/moved"]);
}

#[test]
fn a_new_banner_is_no_change_but_one_pages_new_line_in_a_templates_place_is() {
    let all = paths("product", 8);
    let site = Site::linking_to(&all);
    let publish = |banner: &str, first_stock: &str| {
        for (number, path) in all.iter().enumerate() {
            let text = prose(number as u64, 60);
            let stock = if number == 0 { first_stock } else { "In stock" };
            site.put(
                path,
                html(format!(
                    "<div>{banner}</div><div><p>{text}</div><div>{stock}</div>"
                )),
            );
        }
    };
    publish("", "In stock");
    let changed = changed_by(&site, || publish("Free delivery this week", "Recalled"));
    assert_eq!(Vec::from_iter(changed), [all[0].clone()]);
}
