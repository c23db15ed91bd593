//! Endless sites end, and long honest ones are crawled whole.

use crate::support::{Crawl, Dns, Hit, Site, html, page, prose, redirect};

fn number(hit: &Hit) -> i64 {
    hit.path
        .rsplit(['=', '/'])
        .next()
        .unwrap()
        .parse()
        .unwrap_or(0)
}

/// A page of the site's template, with `text` of its own.
fn templated(text: &str, links: impl IntoIterator<Item = String>) -> Vec<u8> {
    let anchors: String = links
        .into_iter()
        .map(|href| format!("<li><a href='{href}'>more</a>"))
        .collect();
    html(format!(
        "<title>Shop</title><div>{}</div><p>{text}</p><ul>{anchors}</ul>",
        prose(1, 150)
    ))
}

#[track_caller]
fn assert_ends(site: &Site, args: &[&str], most: usize) -> Crawl {
    let crawl = Crawl::new();
    crawl
        .run(&[&["--max-pages", "3000"], args].concat())
        .says(&["Finished", "Not fetched"]);
    assert!(
        (3..=most).contains(&site.asked().len()),
        "{} requests",
        site.asked().len()
    );
    assert!(
        crawl
            .journal()
            .iter()
            .any(|entry| entry["refused"]["link"]["url"].is_string())
    );
    crawl
}

#[test]
fn a_calendar_ends_and_what_was_held_can_be_released() {
    const MONTHS: [&str; 4] = [
        "in the spring",
        "in the summer",
        "in the autumn",
        "in the winter",
    ];
    let site = Site::new();
    site.otherwise(|hit| {
        let day = number(hit);
        let text = format!(
            "No events on day {day}, which is {}",
            MONTHS[day.rem_euclid(4) as usize]
        );
        templated(
            &text,
            [-365, -30, -1, 1, 30, 365].map(|step| format!("/calendar?day={}", day + step)),
        )
    });
    let crawl = assert_ends(&site, &[&site.url("/")], 500);
    let before = site.asked().len();
    crawl.run(&[]).says(&["held as a trap", "/calendar?day=*"]);
    assert_eq!(site.asked().len(), before);
    crawl.run(&["--release"]);
    assert!(site.asked().len() > before);
}

#[test]
fn filter_combinations_end() {
    let site = Site::new();
    site.otherwise(|hit| {
        let shown = (0..12)
            .filter(|n| (hit.path.len() as u64 + n).is_multiple_of(2))
            .map(|n| prose(100 + n, 8));
        let base = if hit.path == "/" { "/?all" } else { &hit.path };
        let unused = (0..25)
            .filter(|n| !base.contains(&format!("&f{n}=")))
            .map(|n| format!("{base}&f{n}=on"));
        templated(&shown.collect::<Vec<_>>().join("<p>"), unused)
    });
    assert_ends(&site, &[&site.url("/")], 500);
}

#[test]
fn session_tokens_of_an_unknown_name_end() {
    let site = Site::new();
    site.otherwise(|_| {
        let token = format!("{:032x}", fastrand::u128(..));
        templated(
            &format!("Session {token}"),
            [format!("/{token}/a"), format!("/b?visit={token}")],
        )
    });
    assert_ends(&site, &[&site.url("/")], 200);
}

#[test]
fn endless_subdomains_end() {
    let site = Site::new();
    let address = site.address.ip();
    let port = site.address.port();
    site.otherwise(move |hit| {
        templated(
            &hit.headers["host"],
            [(); 2].map(|()| format!("http://s{}.a.test:{port}/", fastrand::u64(..))),
        )
    });
    let dns = Dns::new(60, move |_| Some(address));
    assert_ends(
        &site,
        &[
            "--scope",
            "domain",
            "--dns",
            &dns.address,
            &format!("a.test:{port}"),
        ],
        200,
    );
}

#[test]
fn a_path_that_repeats_and_a_chain_of_redirects_end() {
    let site = Site::new();
    site.otherwise(|hit| {
        if hit.path.starts_with("/hop/") {
            redirect(302, &format!("/hop/{}", number(hit) + 1))
        } else {
            page(&["a/", "/hop/0"])
        }
    });
    assert_ends(&site, &[&site.url("/")], 4 + 11);
}

#[test]
fn a_full_queue_holds_the_rest() {
    let site = Site::linking_to(&crate::support::paths("p", 100));
    let crawl = assert_ends(&site, &["--max-queue", "10", &site.url("/")], 11);
    crawl.run(&["--max-queue", "none"]);
    assert_eq!(site.asked().len(), 101);
}

#[test]
fn a_catalogue_whose_listings_say_nothing_new_is_crawled_whole() {
    let crawl = Crawl::new();
    let site = Site::new();
    site.otherwise(|hit| match (hit.path.starts_with("/item/"), number(hit)) {
        (true, n) => templated(&format!("Item {n}: {}", prose(1000 + n as u64, 3)), []),
        (false, n) => {
            let next = (n < 149).then(|| format!("/list?page={}", n + 1));
            templated(
                &format!("Page {n} of 150"),
                next.into_iter()
                    .chain((0..3).map(|item| format!("/item/{}", 3 * n + item))),
            )
        }
    });
    crawl
        .run(&["--per-host", "4", &site.url("/")])
        .says(&["Finished: 600 pages"]);
}

#[test]
fn parts_that_differ_only_in_their_numbers_are_neither_a_trap_nor_duplicates() {
    let site = Site::new();
    site.otherwise(|hit| {
        let part = number(hit);
        let sizes = format!(
            "Bolt M{}, {} mm long, {}.{:02} EUR",
            3 + part % 9,
            100 + 7 * part,
            part / 3,
            part * 13 % 100
        );
        templated(&sizes, (part < 299).then(|| format!("/part/{}", part + 1)))
    });
    let crawl = Crawl::new();
    crawl.run(&[&site.url("/")]).says(&["Finished: 300 pages"]);
    assert!(
        crawl
            .rows()
            .values()
            .all(|row| row["near_duplicate_of"].is_null())
    );
}

#[test]
fn a_counter_ends_whatever_it_works_out() {
    let site = Site::new();
    site.otherwise(|hit| {
        let count = number(hit);
        templated(
            &format!("The square of {count} is {}", count * count),
            [format!("/count/{}", count + 1)],
        )
    });
    assert_ends(&site, &[&site.url("/")], 200);
}

#[test]
fn a_site_that_answers_every_path_with_its_home_page_ends() {
    let site = Site::new();
    let sections = ["shop/", "news/", "about/team", "help/", "jobs/", "press/"].map(String::from);
    site.otherwise(move |_| templated("Welcome", sections.clone()));
    assert_ends(&site, &[&site.url("/")], 100);
}
