//! Tests the patterns, the blocklist and the detection of media.

use crawlhost_sdk::testing::{FakeUrl, start};

use super::*;

const MEDIA: &str = "media (see --types and --assets)";

fn url(path: &str) -> FakeUrl {
    FakeUrl::new(&format!("https://example.test{path}"))
}

/// Checks that the URL is refused for this reason, or accepted if the reason is empty.
#[track_caller]
fn check(settings: &[(&str, &str)], url: FakeUrl, reason: &str) {
    let expected = if reason.is_empty() {
        Verdict::Accept
    } else {
        Verdict::refuse(reason)
    };
    let mut rules = start::<Rules>(settings).unwrap();
    assert_eq!(url.filter(&mut rules).unwrap(), expected, "{url:?}");
}

#[test]
fn exclude_beats_include_and_is_named() {
    let rules = [
        ("include", "/docs/"),
        ("include", r"(?i)\bFAQ$"),
        ("exclude", "^http:"),
        ("exclude", r"/old/\w+$"),
    ];
    check(&rules, url("/docs/a"), "");
    check(&rules, url("/faq"), "");
    check(&rules, url("/blog/"), "matches no --include");
    check(&rules, url("/docs/old/b"), r"matches --exclude /old/\w+$");
    check(
        &rules,
        url("/old/b").kind(Kind::Asset).depth(0),
        r"matches --exclude /old/\w+$",
    );
}

#[test]
fn include_does_not_apply_to_assets_sitemaps_feeds_or_seed_redirects() {
    let rules = [("include", "/docs/")];
    for kind in [Kind::Asset, Kind::Sitemap, Kind::Feed] {
        check(&rules, url("/x").kind(kind), "");
    }
    check(&rules, url("/x").kind(Kind::Redirect).depth(0), "");
    check(
        &rules,
        url("/x").kind(Kind::Redirect),
        "matches no --include",
    );
    check(
        &rules,
        url("/x").kind(Kind::Canonical),
        "matches no --include",
    );
}

#[test]
fn a_pattern_may_be_written_as_the_address_bar_shows_it() {
    check(
        &[("exclude", "/café/")],
        url("/caf%C3%A9/menu"),
        "matches --exclude /café/",
    );
    check(
        &[("exclude", "my files")],
        url("/my%20files"),
        "matches --exclude my files",
    );
}

#[test]
fn a_bad_pattern_is_quoted_with_its_error() {
    let error = |pattern| {
        start::<Rules>(&[("exclude", "fine"), ("exclude", pattern)])
            .err()
            .unwrap()
    };
    let expected = "--exclude `(a` is not a usable regular expression: unclosed group;";
    assert!(
        error("(a").message().starts_with(expected),
        "{:?}",
        error("(a")
    );
    assert!(error("*.pdf").message().contains("write `.*`"));
    assert!(error("((a{999}){999}){999}").message().contains("limit"));
}

#[test]
fn a_domain_covers_its_subdomains_and_an_address_only_itself() {
    let rules = [
        ("block", "SPAM.test.\r\n\n  ads.example \nspam.test"),
        ("block", "0.2.1\n192.0.2.7\n2001:db8::1"),
    ];
    for host in [
        "spam.test",
        "a.b.spam.test:8080",
        "spam.test.",
        "me@ads.example",
        "192.0.2.7",
        "[2001:db8::1]:81",
    ] {
        check(
            &rules,
            FakeUrl::new(&format!("http://{host}/")),
            "on the blocklist",
        );
    }
    for host in [
        "notspam.test",
        "spam.test.example",
        "test",
        "192.0.2.1",
        "192.0.2.70",
        "spam.test@good.test",
    ] {
        check(&rules, FakeUrl::new(&format!("http://{host}/")), "");
    }
}

#[test]
fn media_is_refused_unless_something_wants_it() {
    for path in [
        "/photo.JPG",
        "/a/film.mp4?t=1",
        "/x.tar.gz",
        "/a.pdf;jsessionid=1",
        "/jquery.min.js",
        "/wiki/img/a.png",
    ] {
        check(&[], url(path), MEDIA);
        check(&[], url(path).claimed(), "");
        check(&[], url(path).kind(Kind::Asset), "");
    }
    check(&[], url("/part.xml.gz").kind(Kind::Sitemap), "");
}

#[test]
fn pages_that_look_like_files_are_kept() {
    let paths = "/wiki/Node.js /wiki/File:Foo.jpg /w/Datei%3AFoo.png /wiki/Normalize.css /user/name.rs /a.png/ /zip \
                 /view?file=a.pdf /site/example.com /me/repo/blob/main/logo.png /.zip /v1.2 /";
    for path in paths.split(' ') {
        check(&[], url(path), "");
    }
}

#[test]
fn a_pattern_for_paths_is_anchored_at_the_path_and_spares_sitemaps() {
    let rules = [("include-path", "^/docs/"), ("exclude-path", "/old$")];
    check(&rules, url("/docs/a"), "");
    check(&rules, url("/a?to=/docs/"), "matches no include-path");
    check(&rules, url("/docs/old?v=1"), "matches exclude-path /old$");
    check(&rules, url("/sitemap.xml").kind(Kind::Sitemap), "");
}

#[test]
fn a_folder_binds_only_its_own_host() {
    let rules = [("within", "www.example.test/docs/")];
    check(&rules, url("/docs/a"), "");
    check(&rules, url("/docs"), "");
    check(&rules, url("/docs-old"), "outside the folder");
    check(&rules, FakeUrl::new("https://other.test/a"), "");
}

#[test]
fn one_query_keeps_the_first_url_of_a_path_however_often_it_is_asked() {
    let mut rules = start::<Rules>(&[("one-query", "true")]).unwrap();
    for (path, is_accepted) in [
        ("/a?p=1", true),
        ("/a?p=2", false),
        ("/a", false),
        ("/a?p=1", true),
        ("/b?p=2", true),
    ] {
        let verdict = url(path).filter(&mut rules).unwrap();
        assert_eq!(verdict == Verdict::Accept, is_accepted, "{path}");
    }
}

#[test]
fn a_needless_escape_hides_nothing_from_a_pattern() {
    let rules = [("exclude", "/secret")];
    check(&rules, url("/%73ecre%74"), "matches --exclude /secret");
    check(&rules, url("/login?to=%2Fsecret%"), "");
}

#[test]
fn a_seed_may_redirect_to_media() {
    check(&[], url("/a.pdf").kind(Kind::Redirect).depth(0), "");
    check(&[], url("/a.pdf").kind(Kind::Redirect).depth(1), MEDIA);
}
