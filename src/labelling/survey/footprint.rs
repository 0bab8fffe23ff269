//! Where the points of a file lie, seen from above.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::formats::is_valid;
use crate::support::random::mix;

/// The side of the largest piece in micrometres, about 4.3 km. In a larger one `f32` would lose millimetres.
pub(super) const MAX_SIDE: i64 = 1 << 32;
const PROBES: usize = 1024;

/// x and y in whole micrometres, which drops the rounding errors that depend on a file's scale and offset.
pub(super) type Plan = [i64; 2];

pub(super) fn micrometres(metres: f64) -> i64 {
    (metres * 1e6).round() as i64
}

/// A point's place, and a hash of its position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Place {
    pub hash: u64,
    pub plan: Plan,
}

impl Place {
    pub fn of(position: [f64; 3]) -> Self {
        let whole @ [x, y, _] = position.map(micrometres);
        Self {
            hash: whole.iter().fold(0, |hash, &at| mix(hash ^ at as u64)),
            plan: [x, y],
        }
    }
}

/// A rectangle that includes its edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Rectangle {
    pub low: Plan,
    pub high: Plan,
}

impl Rectangle {
    pub fn at(plan: Plan) -> Self {
        Self {
            low: plan,
            high: plan,
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            low: [0, 1].map(|axis| self.low[axis].min(other.low[axis])),
            high: [0, 1].map(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    /// The gap to `other` along the axis on which it is larger, or 0 if they meet.
    #[inline]
    pub fn gap(&self, other: &Self) -> i64 {
        let along = |axis: usize| {
            (self.low[axis] - other.high[axis]).max(other.low[axis] - self.high[axis])
        };
        along(0).max(along(1)).max(0)
    }

    #[inline]
    pub fn distance(&self, plan: Plan) -> i64 {
        self.gap(&Self::at(plan))
    }

    pub fn side(&self, axis: usize) -> i64 {
        self.high[axis] - self.low[axis] + 1
    }
}

/// Points are chosen by their hashes, so the samples of the parts of a cloud add up to the sample of the whole.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Footprint {
    /// Around the points in each square of [`MAX_SIDE`], so that a stray point does not stretch them.
    pub boxes: Vec<Rectangle>,
    /// One point in `stride`.
    pub sample: Vec<Plan>,
    /// The points with the lowest hashes, in order. Unlike the sample, they describe a small file too.
    pub probes: Vec<Place>,
}

impl Footprint {
    pub fn add(&mut self, positions: &[[f64; 3]], stride: usize) {
        let valid = positions.par_iter().filter(|position| is_valid(position));
        let places: Vec<_> = valid.map(|&position| Place::of(position)).collect();
        let square = |plan: Plan| plan.map(|at| at.div_euclid(MAX_SIDE));
        let mut boxes = BTreeMap::from_iter(self.boxes.iter().map(|&at| (square(at.low), at)));
        for run in places.chunk_by(|one, other| square(one.plan) == square(other.plan)) {
            let first = run[0].plan;
            let around = boxes.entry(square(first)).or_insert(Rectangle::at(first));
            *around = (run.iter()).fold(*around, |around, at| around.union(Rectangle::at(at.plan)));
        }
        self.boxes = boxes.into_values().collect();

        let limit = u64::MAX / stride as u64;
        let sampled = places.iter().filter(|place| place.hash <= limit);
        self.sample.extend(sampled.map(|place| place.plan));
        let limit = self.probe_limit();
        (self.probes).extend(places.iter().filter(|place| place.hash <= limit));
        self.probes.sort_unstable();
        self.probes.dedup();
        self.probes.truncate(PROBES);
    }

    /// Every point whose hash is at most this is a probe.
    pub fn probe_limit(&self) -> u64 {
        self.probes
            .get(PROBES - 1)
            .map_or(u64::MAX, |last| last.hash)
    }

    /// The smallest gap between one of its boxes and `other`.
    pub fn gap(&self, other: &Rectangle) -> i64 {
        let gaps = self.boxes.iter().map(|own| own.gap(other));
        gaps.min().unwrap_or(i64::MAX)
    }
}
