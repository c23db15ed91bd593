//! Tests the scores and the revisit intervals.

use crawlhost_sdk::testing::{self, FakeUrl};

use super::*;

type Pairs<'a> = &'a [(&'a str, &'a str)];

const VERSIONS: Pairs = &[("goal", "versions")];
const DAILY: Pairs = &[("visits-per-day", "1")];
const MINUTE: f64 = 60.0;
const DAY: f64 = 86_400.0;

fn plugin(settings: Pairs) -> Priority {
    testing::start(settings).unwrap()
}

fn at_depth(depth: u32) -> FakeUrl {
    FakeUrl::new("https://example.test/").depth(depth)
}

fn score(url: FakeUrl) -> f32 {
    url.prioritize(&mut plugin(&[])).unwrap().unwrap()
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

/// The intervals in minutes under the goal `versions`, from a start of one day, for a page that has
/// changed whenever `changed` says.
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
            .next_visit(&mut plugin(VERSIONS))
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

/// The host's `--recrawl-min`, `--recrawl-start` and `--recrawl-max`, in seconds.
type Bounds = [f64; 3];

const DEFAULT_BOUNDS: Bounds = [5.0 * MINUTE, DAY, 30.0 * DAY];

/// The times of a page's visits in the first `seconds` of a crawl. `version` gives the page's
/// version at a time.
fn visit_times(
    settings: Pairs,
    url: &FakeUrl,
    [min, start, max]: Bounds,
    seconds: f64,
    version: impl Fn(f64) -> f64,
) -> Vec<f64> {
    let mut plugin = plugin(settings);
    let mut times = Vec::new();
    let mut now = 0.0;
    while now < seconds {
        times.push(now);
        let mut url = url.clone();
        for visit in times.len().saturating_sub(16)..times.len() {
            let changed = version(times[visit]) != version(times[visit.saturating_sub(1)]);
            url = url.visited(Duration::from_secs_f64(now - times[visit]), changed);
        }
        let interval = url.next_visit(&mut plugin).unwrap();
        now += interval.map_or(start, |interval| interval.as_secs_f64().clamp(min, max));
    }
    times
}

fn changes_every(seconds: f64) -> impl Fn(f64) -> f64 {
    move |time| (time / seconds).floor()
}

fn never_changes(_: f64) -> f64 {
    0.0
}

/// The visits in 180 days, with the default bounds.
fn visits(settings: Pairs, url: &FakeUrl, version: impl Fn(f64) -> f64) -> usize {
    visit_times(settings, url, DEFAULT_BOUNDS, 180.0 * DAY, version).len()
}

#[test]
fn a_page_that_cannot_be_kept_current_gets_few_visits_but_more_than_a_constant_one() {
    let url = at_depth(3);
    let constant = visits(&[], &url, never_changes);
    let hopeless = visits(&[], &url, changes_every(MINUTE));
    let hourly = visits(&[], &url, changes_every(60.0 * MINUTE));
    println!("constant {constant}, every minute {hopeless}, hourly {hourly}");
    assert!(5 * constant < hopeless && 5 * hopeless < hourly);
}

#[test]
fn a_changing_page_is_visited_more_than_a_constant_one_at_any_time_scale() {
    for unit in [0.02, 1.0, 10.0, MINUTE, 10.0 * MINUTE, 60.0 * MINUTE] {
        let bounds = [unit, 2.0 * unit, 30.0 * DAY];
        let count = |period: f64| {
            visit_times(
                &[],
                &at_depth(1),
                bounds,
                60.0 * unit,
                changes_every(period),
            )
            .len()
        };
        let constant = count(f64::INFINITY);
        for period in [0.01 * unit, 2.0 * unit] {
            let changing = count(period);
            assert!(
                changing >= 2 * constant,
                "{period} s: {changing} and {constant}"
            );
        }
    }
}

#[test]
fn a_hub_is_not_given_up_for_changing_fast() {
    for hub in [
        at_depth(0),
        at_depth(3).kind(Kind::Sitemap),
        at_depth(3).kind(Kind::Feed),
    ] {
        let times = visit_times(&[], &hub, DEFAULT_BOUNDS, 3.0 * DAY, changes_every(1.0));
        let third_day = times.iter().filter(|&&time| time > 2.0 * DAY).count();
        assert!(third_day > 24 * 6, "{third_day}");
    }
}

#[test]
fn an_important_page_is_kept_fresher() {
    let count = |url| visits(&[], &url, changes_every(DAY));
    assert!(2 * count(at_depth(3).rank(9.0)) > 3 * count(at_depth(3)));
}

#[test]
fn a_constant_page_backs_off_to_the_upper_bound() {
    let times = visit_times(
        &[],
        &at_depth(3),
        DEFAULT_BOUNDS,
        900.0 * DAY,
        never_changes,
    );
    assert!(times[times.len() - 1] - times[times.len() - 2] > 29.0 * DAY);
}

#[test]
fn a_page_is_followed_when_it_wakes_up_or_calms_down() {
    let hourly = changes_every(60.0 * MINUTE);
    for before in [f64::INFINITY, 1.0].map(changes_every) {
        let version = |time| {
            if time < 60.0 * DAY {
                before(time)
            } else {
                hourly(time)
            }
        };
        let times = visit_times(&[], &at_depth(3), DEFAULT_BOUNDS, 100.0 * DAY, version);
        let last_day = times.iter().filter(|&&time| time > 99.0 * DAY).count();
        assert!(last_day >= 24, "{last_day}");
    }
}

#[test]
fn a_budget_holds_for_hubs_and_on_a_scale_of_seconds() {
    let of_hub = visits(DAILY, &at_depth(0), changes_every(1.0));
    assert!((150..=190).contains(&of_hub), "{of_hub}");
    let settings = [("visits-per-day", "8640")];
    let bounds = [1.0, 1.0, DAY];
    let times = visit_times(&settings, &at_depth(0), bounds, 2000.0, changes_every(1.0));
    assert!((170..=210).contains(&times.len()), "{}", times.len());
}

/// The interval of a page with two visits, a day apart.
fn second_interval(url: &str, changed: bool) -> Duration {
    FakeUrl::new(url)
        .visited(Duration::from_hours(24), false)
        .visited(Duration::ZERO, changed)
        .next_visit(&mut plugin(&[]))
        .unwrap()
        .unwrap()
}

#[test]
fn siblings_are_the_pages_of_one_host_and_folder() {
    let alone = second_interval("https://a.test/first/page", false);
    for page in 0..20 {
        let url = FakeUrl::new(&format!("https://a.test/old/{page}"));
        visits(&[], &url, never_changes);
    }
    for url in [
        "https://b.test/old/new",
        "https://a.test/old/sub/new",
        "https://a.test/",
    ] {
        assert_eq!(second_interval(url, false), alone, "{url}");
    }
    for url in ["https://a.test/old/new", "https://a.test/old/new/?to=/a/b"] {
        assert!(second_interval(url, false) > alone, "{url}");
    }
}

#[test]
fn what_is_saved_is_bounded() {
    for host in 0..5000 {
        second_interval(&format!("https://{host}.test/"), true);
    }
    for page in 0..100 {
        second_interval(&format!("https://a.test/posts/{page}"), true);
    }
    let sizes: Vec<usize> = (0..10_000)
        .filter_map(|slot| crawlhost_sdk::state::load(&format!("folder/{slot}")))
        .map(|value| value.len())
        .collect();
    assert!(sizes.len() <= 2048);
    assert_eq!(sizes.iter().max(), Some(&128));
}

#[test]
fn a_bad_setting_is_refused_with_its_name_the_cause_and_the_remedy() {
    let error = |settings| {
        testing::start::<Priority>(settings)
            .err()
            .unwrap()
            .message()
            .to_owned()
    };
    let message = error(&[("goal", "fresh")]);
    assert!(message.contains("`goal` cannot be `fresh`") && message.contains("`versions`"));
    let values = ["0", "-1", "NaN", "inf", "1/day", ""].map(|value| [("visits-per-day", value)]);
    for settings in &values {
        let message = error(settings);
        assert!(message.contains("`visits-per-day`") && message.contains("write 1 for"));
    }
    let message = error(&[("goal", "versions"), ("visits-per-day", "1")]);
    assert!(message.contains("`visits-per-day=none`"));
    plugin(&[
        ("goal", "versions"),
        ("visits-per-day", "1"),
        ("visits-per-day", "none"),
    ]);
}
