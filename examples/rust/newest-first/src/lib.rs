//! A prioritizer: fetches recent pages first, by a sitemap's `lastmod` or a year in the path.

use crawlhost_sdk::{Candidate, Manifest, Plugin, Prioritizer, Result, Settings};

struct NewestFirst;

impl Plugin for NewestFirst {
    fn manifest() -> Manifest {
        Manifest::new("newest-first", "0.1.0", "Fetches recent pages first")
    }

    fn new(_: &Settings) -> Result<Self> {
        Ok(NewestFirst)
    }
}

impl Prioritizer for NewestFirst {
    fn prioritize(&mut self, url: &Candidate) -> Result<Option<f32>> {
        let dated = url.attribute("lastmod").unwrap_or(url.path());
        let mut numbers = dated
            .split(['/', '-'])
            .filter_map(|part| part.parse::<u16>().ok());
        // Without a year it abstains, and the other prioritizers decide.
        Ok(numbers
            .find(|year| (1990..=2040).contains(year))
            .map(|year| f32::from(year - 1990) / 50.0))
    }
}

crawlhost_sdk::plugin!(NewestFirst: Prioritizer);

#[test]
fn later_years_score_higher() -> Result {
    use crawlhost_sdk::testing::FakeUrl;
    let old = FakeUrl::new("https://a.test/2000/05/post");
    assert_eq!(old.prioritize(&mut NewestFirst)?, Some(0.2));
    assert_eq!(
        old.attribute("lastmod", "2030-01-01")
            .prioritize(&mut NewestFirst)?,
        Some(0.8)
    );
    assert_eq!(
        FakeUrl::new("https://a.test/item/7").prioritize(&mut NewestFirst)?,
        None
    );
    Ok(())
}
