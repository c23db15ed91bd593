use super::parse::{MAX_BYTES, parse, product_token};
use super::rules::{Rules, forbidding_line};
use super::terms::directives;

#[track_caller]
fn check(file: impl AsRef<[u8]>, allowed: &[&str], forbidden: &[&str]) {
    let rules = Rules::compile(&parse(file.as_ref(), "crawlhost").rules);
    for target in allowed {
        assert!(rules.allows(target), "{target} is forbidden");
    }
    for target in forbidden {
        assert!(!rules.allows(target), "{target} is allowed");
    }
}

#[test]
fn the_longest_rule_decides_and_a_tie_allows() {
    check(
        "User-agent: *\nDisallow: /a\nAllow: /a/b\nDisallow: /t\nAllow: /t",
        &["/a/b/c", "/t", "/A"],
        &["/ab"],
    );
    check(
        "User-agent: *\nDisallow: /\nAllow: /$",
        &["/", "/robots.txt"],
        &["/a", "/?a"],
    );
}

#[test]
fn the_deciding_line_can_be_named() {
    let file = parse(
        b"User-agent: *\nDisallow: /a\nDisallow: /*.pdf$ # big\nDisallow: /a/b/c/d/e",
        "crawlhost",
    );
    assert_eq!(
        forbidding_line(&file.rules, "/a/x.pdf").unwrap(),
        "Disallow: /*.pdf$"
    );
    assert_eq!(forbidding_line(&file.rules, "/b"), None);
}

#[test]
fn wildcards_and_anchors() {
    check(
        "User-agent: *\nDisallow: /*.php$\nDisallow: *?s=",
        &["/a.php5", "/a.php?"],
        &["/a.php.php", "/b?s=1"],
    );
    check(
        "User-agent: *\nDisallow: /a$b\nDisallow: /x%2Ay",
        &["/a", "/xay"],
        &["/a$b", "/a%24b", "/x*y"],
    );
    check("User-agent: *\nDisallow: /a$", &["/a$", "/a$b"], &["/a"]);
}

#[test]
fn escapes_are_compared_in_one_spelling() {
    let file = "User-agent: *\nDisallow: /%7eme\nDisallow: /café\nDisallow: /{x}\nDisallow: /a%2fb";
    check(
        file,
        &["/a/b"],
        &["/~me", "/%7Eme", "/caf%c3%a9", "/%7Bx%7D", "/a%2Fb"],
    );
    check(
        b"User-agent: *\nDisallow: /caf\xe9",
        &["/cafe"],
        &["/caf%E9"],
    );
}

#[test]
fn our_groups_are_merged_and_replace_the_star() {
    let file = "User-agent: *\nDisallow: /\nUser-agent: CrawlHost/2\nDisallow: /a\n\nUser-agent: crawlhost\nDisallow: /b";
    check(file, &["/c"], &["/a", "/b"]);
    check(
        "User-agent: crawlhost\nDisallow:\nUser-agent: *\nDisallow: /",
        &["/"],
        &[],
    );
    check("User-agent: crawlhost-news\nDisallow: /", &["/"], &[]);
    check("Disallow: /\nUser-agent: other\nDisallow: /", &["/"], &[]);
}

#[test]
fn only_a_rule_ends_a_list_of_agents() {
    check(
        "User-agent: crawlhost\nCrawl-delay: 2\nSitemap: /s\nUser-agent: other\nDisallow: /",
        &[],
        &["/"],
    );
    check("User-agent: *\nDisallow:\nDisallow: /", &[], &["/"]);
}

#[test]
fn untidy_files_are_understood() {
    check(
        b"\xef\xbb\xbfuser-agent : * # all\rDISSALLOW: /a\r\ndisallow /b",
        &["/c"],
        &["/a", "/b"],
    );
    let utf16: Vec<u8> = "\u{feff}User-agent: *\nDisallow: /a"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    check(utf16, &["/b"], &["/a"]);
}

#[test]
fn invisible_characters_and_missing_colons_cost_no_line() {
    check(
        "\u{feff}\u{feff}User agent:\u{a0}*\nDisallow :/\nAllow: /a\u{a0}\nAllow /b:c",
        &["/a", "/b:c"],
        &["/c"],
    );
    check("User-agent: *\n\u{feff}Disallow: /a", &["/a"], &[]);
    let file = parse(
        b"Sitemap http://a.test/1\nSitemaps : http://a.test/caf\xe9",
        "crawlhost",
    );
    assert_eq!(file.sitemaps, ["http://a.test/1", "http://a.test/caf%E9"]);
}

#[test]
fn the_size_limit_leaves_no_half_rule() {
    let encoders: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for encode in encoders {
        let file = |padding| {
            encode(&format!(
                "User-agent: *\nDisallow: /a\n{}\nDisallow: /",
                "#".repeat(padding)
            ))
        };
        let cut = file((MAX_BYTES - file(0).len()) / (file(1).len() - file(0).len()));
        check(cut, &["/b"], &["/a"]);
    }
}

#[test]
fn oversized_rules_never_become_permission() {
    let long = "x*".repeat(5000);
    check(
        format!("User-agent: *\nDisallow: /{long}$\nDisallow: /b"),
        &["/a"],
        &["/b", &format!("/{long}")],
    );
}

#[test]
fn delays_and_sitemaps() {
    let delay = |file: &str| parse(file.as_bytes(), "crawlhost").delay.as_secs_f64();
    assert_eq!(
        delay("User-agent: *\nCrawl-delay: 9\nDisallow:\nUser-agent: crawlhost\nCrawl-delay: 1.5"),
        1.5
    );
    assert_eq!(
        delay("User-agent: slow\nCrawl-delay: 60\n\nUser-agent: *\nDisallow: /a"),
        0.0
    );
    assert_eq!(delay("User-agent: *\nCrawl-delay: 1e39"), 86_400.0);
    assert_eq!(
        delay("User-agent: *\nCrawl-delay: NaN\nCrawl-delay: -4"),
        0.0
    );
    assert_eq!(
        parse(b"Sitemap: http://a.test/s.xml # main", "crawlhost").sitemaps,
        ["http://a.test/s.xml"]
    );
}

#[test]
fn the_product_token_is_found_in_a_browser_like_agent() {
    assert_eq!(product_token("My-Bot/1.0 (+https://a.test)"), "my-bot");
    assert_eq!(
        product_token("Mozilla/5.0 (compatible; Archive_Bot/2; +https://a.test)"),
        "archive_bot"
    );
}

#[test]
fn a_signal_counts_for_its_group_and_the_longest_path_decides() {
    let file = "User-agent: other\nContent-Signal: search=no\nDisallow: /\n\nUser-agent: *\n\
                Content-Signal: search=yes, AI-Train = no\nContent-Signal: /press/ ai-train=yes\nAllow: /\n\n\
                User-agent: crawlhost\nContent-Signal: /drafts search=no\nDisallow: /x";
    let terms = parse(file.as_bytes(), "crawlhost").terms;
    assert_eq!(directives(&terms, "/a"), ["noai", "tdm-reservation"]);
    assert!(directives(&terms, "/press/a").is_empty());
    assert_eq!(
        directives(&terms, "/drafts/a"),
        ["noai", "tdm-reservation", "noindex"]
    );
    assert_eq!(
        directives(&parse(b"Content-Signal: search=no", "crawlhost").terms, "/"),
        ["noindex"]
    );
}
