use crawlhost_sdk::testing::FakeUrl;

use super::*;

fn at(depth: u32) -> FakeUrl {
    FakeUrl::new("https://example.test/").depth(depth)
}

fn score(url: FakeUrl) -> f32 {
    url.prioritize(&mut Priority).unwrap().unwrap()
}

#[test]
fn the_first_levels_have_bands_of_their_own_and_deep_ones_level_off() {
    let bands: Vec<u32> = (0..7).map(|depth| (score(at(depth)) * 16.0) as u32).collect();
    assert_eq!(bands, [15, 13, 11, 10, 9, 8, 7]);
    assert!((score(at(u32::MAX)) - 0.3).abs() < 0.001);
}

#[test]
fn sitemaps_feeds_and_assets_come_early_at_any_depth() {
    for kind in [Kind::Sitemap, Kind::Feed, Kind::Asset] {
        assert!(score(at(9).kind(kind)) > score(at(1)), "{kind:?}");
    }
}

#[test]
fn a_stated_priority_nudges_and_a_bad_one_is_ignored() {
    let stated = |value| score(at(2).attribute("priority", value));
    assert!(stated("0.1") < score(at(2)) && score(at(2)) < stated("1.0") && stated("1.0") < score(at(0)));
    for value in ["0.5", "high", "NaN", "80", "-1", ""] {
        assert_eq!(stated(value), score(at(2)), "{value}");
    }
    assert_eq!(score(at(0).attribute("priority", "1")), 1.0);
}

#[test]
fn links_from_spam_come_after_deep_pages() {
    assert!(score(at(1).source_quality(0.0)) < score(at(100)));
}
