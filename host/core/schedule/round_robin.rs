//! A weighted round-robin over priority bands.

use serde::{Deserialize, Serialize};

pub const BANDS: usize = 16;
/// One turn in this many goes to a band other than the best.
const ROUND: u8 = 10;

/// A range of scores. Higher is sooner, and within a band it is first in, first out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Band(u8);

impl Band {
    pub const BOTTOM: Band = Band(0);
    pub const MIDDLE: Band = Band(BANDS as u8 / 2);
    pub const TOP: Band = Band(BANDS as u8 - 1);

    pub fn of(score: f32) -> Self {
        Self((score * BANDS as f32) as u8).min(Self::TOP)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// The best band gets nine turns in ten, and the others share the tenth in rotation. So a band that
/// has work waits for at most `ROUND * BANDS` turns.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct WeightedRoundRobin {
    turn: u8,
    last_lower: u8,
}

impl WeightedRoundRobin {
    /// `waiting` yields the positions of the bands that have work, in any order.
    pub fn pick(&mut self, waiting: impl Iterator<Item = usize> + Clone) -> Option<usize> {
        let best = waiting.clone().max()?;
        self.turn = (self.turn + 1) % ROUND;
        if self.turn != 0 {
            return Some(best);
        }
        // Go down from the lower band that had the last such turn, and start over at the top.
        let lower = waiting.filter(|band| *band < best);
        let below_last = lower.clone().filter(|band| *band < self.last_lower.into());
        let Some(band) = below_last.max().or(lower.max()) else {
            return Some(best);
        };
        self.last_lower = band as u8;
        Some(band)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_band_is_favoured_and_none_starves() {
        let mut round_robin = WeightedRoundRobin::default();
        let picks: Vec<_> = (0..1500)
            .map(|_| round_robin.pick(0..BANDS).unwrap())
            .collect();
        assert_eq!(
            picks.iter().filter(|band| **band == BANDS - 1).count(),
            1350
        );
        for window in picks.windows(usize::from(ROUND) * BANDS) {
            assert!((0..BANDS).all(|band| window.contains(&band)));
        }
    }

    #[test]
    fn any_score_has_a_band() {
        assert_eq!(
            [-1.0, 0.0, 0.5, 1.0, 7.0].map(|score| Band::of(score).index()),
            [0, 0, 8, 15, 15]
        );
    }
}
