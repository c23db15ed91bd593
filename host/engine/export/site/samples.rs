//! Picks the pages that a site's template is learnt from.

use anyhow::Result;
use crawlhost_archive::Capture;
use crawlhost_model::link::{CaptureLocation, Key};
use crawlhost_plugin::{Output, Template};
use crawlhost_state::TempMap;

use super::claim::{Claim, parameter_count};
use super::lowest::keep_lowest;
use crate::process::links;

/// A site's template is learnt from this many of its pages.
const TEMPLATE_SAMPLES: usize = 16;

/// The pages that come first, each with its place in the order.
type Lowest = [Option<(u32, CaptureLocation)>; TEMPLATE_SAMPLES];

pub struct Sample {
    order: u32,
    location: CaptureLocation,
    /// True if the site marks the page as a second one. On a mirror, a staging site or an old edition
    /// of a manual, all are marked, and they have a template like any other.
    is_reserve: bool,
}

impl Sample {
    /// Returns `None` for a page that is likely to be a view.
    pub fn of(capture: &Capture, output: &Output, claim: Claim) -> Option<Self> {
        if claim.is_marked && parameter_count(&capture.link.url) > 0 {
            return None;
        }
        // Editions of one page get the same place, so that its text does not seem to recur.
        let canonical = links::other_canonical(&capture.link, output);
        Some(Self {
            order: canonical.map_or(claim.sample_order(), |url| {
                Key::of_url(&url).mixed_bits() as u32
            }),
            location: capture.location,
            is_reserve: claim.is_marked,
        })
    }
}

#[derive(Default)]
pub struct Samples(TempMap<Lowest>);

impl Samples {
    pub fn add(&mut self, site: u64, sample: Sample) -> Result<()> {
        let key = Key::new(sample.is_reserve.into(), site);
        let mut lowest = self.0.get(key)?.unwrap_or_default();
        match lowest
            .iter_mut()
            .flatten()
            .find(|(order, _)| *order == sample.order)
        {
            Some((_, location)) => *location = sample.location.min(*location),
            None => keep_lowest(&mut lowest, (sample.order, sample.location)),
        }
        self.0.put(key, lowest)
    }

    /// Returns a site's samples, which are those in reserve if there are too few others.
    pub fn of(&mut self, site: u64) -> Result<Vec<CaptureLocation>> {
        let mut read = |is_reserve: bool| -> Result<Vec<_>> {
            let lowest = self
                .0
                .get(Key::new(is_reserve.into(), site))?
                .unwrap_or_default();
            Ok(lowest
                .into_iter()
                .flatten()
                .map(|(_, location)| location)
                .collect())
        };
        let samples = read(false)?;
        if samples.len() >= Template::MIN_PAGES {
            Ok(samples)
        } else {
            read(true)
        }
    }
}
