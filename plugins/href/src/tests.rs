//! Tests the resolution of references against a base.

use super::*;

#[test]
fn a_reference_becomes_absolute() {
    for (href, expected) in [
        ("tides", "https://a.test/sea/west/tides"),
        ("", "https://a.test/sea/west/port?day=1"),
        ("#top", "https://a.test/sea/west/port?day=1#top"),
        ("?day=2", "https://a.test/sea/west/port?day=2"),
        (".", "https://a.test/sea/west/"),
        ("..", "https://a.test/sea/"),
        ("./x/../y//z", "https://a.test/sea/west/y//z"),
        ("../../../../x?to=../y", "https://a.test/x?to=../y"),
        ("//b.test", "https://b.test/"),
        ("HTTP://b.test/x/./y#../z", "http://b.test/x/y#../z"),
        (" \\docs\\a\n\tb?\\ ", "https://a.test/docs/ab?\\"),
        ("mailto:me@a.test", "mailto:me@a.test"),
    ] {
        assert_eq!(
            absolute("https://a.test/sea/west/port?day=1#old", href),
            expected,
            "{href}"
        );
    }
}

#[test]
fn references_merge_with_bases() {
    for [base, href, expected] in [
        ["http://a/b/c?q#f", "d", "http://a/b/d"],
        ["http://a/b/c?q#f", "", "http://a/b/c?q"],
        ["http://a/b/c?q", "?r", "http://a/b/c?r"],
        ["http://a/b/c", "/d", "http://a/d"],
        ["http://a/b/c", "//e/", "http://e/"],
        ["http://a/b/c", "https://e/", "https://e/"],
        ["http://a?x/y", "d", "http://a/d"],
        ["b/c", "../d", "b/../d"],
        ["..", "d", "../d"],
        ["b/", "/d", "/d"],
        ["", "d", "d"],
    ] {
        assert_eq!(join(base, href), expected, "{href} against {base}");
    }
}
