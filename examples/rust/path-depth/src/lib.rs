//! A filter: refuses very deep paths, which usually come from a loop of relative links.

use crawlhost_sdk::{Candidate, Filter, Manifest, Plugin, Result, Settings, Verdict};

struct PathDepth {
    max: usize,
}

impl Plugin for PathDepth {
    fn manifest() -> Manifest {
        let manifest = Manifest::new("path-depth", "0.1.0", "Refuses very deep paths");
        manifest.setting_with_default("max", "The most segments that a path may have", 8)
    }

    fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            max: settings.require("max")?,
        })
    }
}

impl Filter for PathDepth {
    fn filter(&mut self, url: &Candidate) -> Result<Verdict> {
        let segments = url
            .path()
            .split('/')
            .filter(|segment| !segment.is_empty())
            .count();
        Ok(if segments > self.max {
            Verdict::refuse("path too deep")
        } else {
            Verdict::Accept
        })
    }
}

crawlhost_sdk::plugin!(PathDepth: Filter);

#[test]
fn only_segments_of_the_path_count() -> Result {
    use crawlhost_sdk::testing::{FakeUrl, start};
    let mut plugin = start::<PathDepth>(&[("max", "2")])?;
    assert_eq!(
        FakeUrl::new("https://a.test/a/b/?c/d").filter(&mut plugin)?,
        Verdict::Accept
    );
    assert_eq!(
        FakeUrl::new("https://a.test/a/b/c").filter(&mut plugin)?,
        Verdict::refuse("path too deep")
    );
    Ok(())
}
