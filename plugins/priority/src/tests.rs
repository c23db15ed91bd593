//! Tests the scores and the revisit intervals.

use crawlhost_sdk::testing::FakeUrl;

use super::*;

fn at_depth(depth: u32) -> FakeUrl {
    FakeUrl::new("https://example.test/").depth(depth)
}

fn score(url: FakeUrl) -> f32 {
    url.prioritize(&mut Priority).unwrap().unwrap()
}

#[test]
fn the_first_levels_have_bands_of_their_own_and_deep_ones_level_off() {
    let bands: Vec<u32> = (0..6)
        .map(|depth| (score(at_depth(depth)) * 16.0) as u32)
        .collect();
    assert_eq!(bands, [15, 9, 8, 7, 7, 6]);
    assert!((score(at_depth(u32::MAX)) - 0.3).abs() < 0.001);
}

#[test]
fn sitemaps_feeds_and_assets_come_early_at_any_depth() {
    for kind in [Kind::Sitemap, Kind::Feed, Kind::Asset] {
        assert!(
            score(at_depth(9).kind(kind)) > score(at_depth(1)),
            "{kind:?}"
        );
    }
}

#[test]
fn a_stated_priority_adjusts_the_score_and_a_bad_one_is_ignored() {
    let stated = |value| score(at_depth(2).attribute("priority", value));
    assert!(stated("0.1") < score(at_depth(2)));
    assert!(score(at_depth(2)) < stated("1.0"));
    assert!(stated("1.0") < score(at_depth(0)));
    for value in ["0.5", "high", "NaN", "80", "-1", ""] {
        assert_eq!(stated(value), score(at_depth(2)), "{value}");
    }
}

#[test]
fn links_from_spam_come_after_deep_pages() {
    assert!(score(at_depth(1).source_quality(0.0)) < score(at_depth(100)));
}

#[test]
fn a_much_linked_page_overtakes_shallow_ones_but_no_seed() {
    let popular = score(at_depth(5).in_links(20).rank(0.6));
    assert!(score(at_depth(1)) < popular);
    assert!(score(at_depth(1).in_links(9999).rank(1e6)) < score(at_depth(0)));
    assert_eq!(
        score(at_depth(3).rank(0.9)),
        score(at_depth(3).rank(0.2)),
        "one link says nothing of importance"
    );
}

/// The intervals in minutes, from a start of one day, for a page that has changed whenever
/// `changed` says.
fn intervals(url: FakeUrl, visits: usize, changed: impl Fn(usize) -> bool) -> Vec<u64> {
    let mut times = vec![Duration::ZERO];
    let mut intervals = Vec::new();
    for _ in 0..visits {
        let now = times[times.len() - 1];
        let mut with_history = url.clone();
        for (visit, &time) in times.iter().enumerate() {
            with_history = with_history.visited(now - time, visit > 0 && changed(visit));
        }
        let interval = with_history
            .next_visit(&mut Priority)
            .unwrap()
            .unwrap_or(Duration::from_hours(24));
        times.push(now + interval);
        intervals.push(interval.as_secs() / 60);
    }
    intervals
}

#[test]
fn a_front_page_is_soon_visited_within_minutes_and_an_old_post_within_months() {
    assert_eq!(
        intervals(at_depth(0), 6, |_| true),
        [1440, 480, 160, 53, 17, 5]
    );
    assert_eq!(
        intervals(at_depth(3), 6, |_| false),
        [1, 2, 4, 8, 16, 32].map(|days| days * 1440)
    );
}

#[test]
fn a_page_that_starts_to_change_is_followed_and_an_important_one_more_closely() {
    let minutes = intervals(at_depth(3), 16, |visit| visit > 4);
    assert_eq!(minutes[4], 16 * 1440, "{minutes:?}");
    assert!(minutes[15] < 120, "{minutes:?}");
    let total = |url| {
        intervals(url, 12, |visit| visit % 2 == 0)
            .iter()
            .sum::<u64>()
    };
    assert!(2 * total(at_depth(3).rank(9.0)) < total(at_depth(3)));
}
