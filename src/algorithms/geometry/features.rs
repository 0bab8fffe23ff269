//! The four local features of Guinard and Landrieu (2017), each at its point's best neighbourhood size.

use std::ops::RangeInclusive;

use glam::DVec3;
use rayon::prelude::*;

use super::entropy::eigenentropy;
use super::{Eigen, KdTree, Neighbour, Symmetric, in_input_order};
use crate::support::simd::vectorised;

/// Sizes whose entropies are computed together.
const BATCH: usize = 8;

/// Linearity, planarity, scattering and verticality, each from 0 to 1.
pub type Features = [f32; 4];

/// The features of every point, in the order of the input.
///
/// Each point uses the number of neighbours in `sizes`, itself included, whose eigenvalues have the minimum entropy.
/// The smaller size wins a tie. A point whose neighbours all coincide gets zeros.
pub fn eigen_features(tree: &KdTree, sizes: RangeInclusive<usize>) -> Vec<Features> {
    let mut features = vec![Features::default(); tree.order().len()];
    let max_size = (*sizes.end()).min(features.len()).max(1);
    let min_size = (*sizes.start()).clamp(1, max_size);
    tree.for_each_neighbourhood(
        max_size,
        features.par_iter_mut(),
        || vec![Moments::default(); (max_size - min_size + 1).div_ceil(BATCH)],
        |moments, neighbours, features| {
            let covariance = vectorised(
                #[inline(always)]
                || {
                    accumulate(tree, neighbours, min_size, moments);
                    min_entropy(moments)
                },
            );
            *features = describe(Eigen::of(covariance));
        },
    );
    in_input_order(tree.order(), &features)
}

/// Sums of 1, x, y, z, xx, yy, zz, xy, xz and yz over [`BATCH`] neighbourhoods. Unused lanes hold zeros.
#[derive(Clone, Default)]
struct Moments([[f64; BATCH]; 10]);

impl Moments {
    /// The covariance times the square of the size, a factor that changes neither entropy nor features.
    #[inline(always)]
    fn covariance(&self, lane: usize) -> Symmetric {
        let [n, x, y, z, xx, yy, zz, xy, xz, yz] = &self.0;
        let centred = |ab: &[f64; BATCH], a: &[f64; BATCH], b: &[f64; BATCH]| {
            n[lane] * ab[lane] - a[lane] * b[lane]
        };
        [
            centred(xx, x, x),
            centred(yy, y, y),
            centred(zz, z, z),
            centred(xy, x, y),
            centred(xz, x, z),
            centred(yz, y, z),
        ]
    }
}

/// Running sums make every size cost one more point. They are taken about the query, so that they stay small.
#[inline(always)]
fn accumulate(tree: &KdTree, neighbours: &[Neighbour], min_size: usize, moments: &mut [Moments]) {
    let centre = tree.point(neighbours[0].rank as usize);
    let mut sums = [0.0; 10];
    for (before, neighbour) in neighbours.iter().enumerate() {
        let point = tree.point(neighbour.rank as usize);
        let offset = |axis: usize| f64::from(point[axis]) - f64::from(centre[axis]);
        let (x, y, z) = (offset(0), offset(1), offset(2));
        let terms = [1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z];
        for (sum, term) in sums.iter_mut().zip(&terms) {
            *sum += term;
        }
        if let Some(slot) = (before + 1).checked_sub(min_size) {
            for (lanes, &sum) in moments[slot / BATCH].0.iter_mut().zip(&sums) {
                lanes[slot % BATCH] = sum;
            }
        }
    }
}

#[inline(always)]
fn min_entropy(moments: &[Moments]) -> Symmetric {
    let (mut min, mut best) = (f64::INFINITY, 0);
    for (batch, sums) in moments.iter().enumerate() {
        let mut entropies = [0.0; BATCH];
        for (lane, entropy) in entropies.iter_mut().enumerate() {
            *entropy = eigenentropy(sums.covariance(lane));
        }
        for (lane, &entropy) in entropies.iter().enumerate() {
            (min, best) = std::hint::select_unpredictable(
                entropy < min,
                (entropy, batch * BATCH + lane),
                (min, best),
            );
        }
    }
    moments[best / BATCH].covariance(best % BATCH)
}

pub(super) fn describe(Eigen { values, vectors }: Eigen) -> Features {
    let values = values.map(|value| value.max(0.0));
    let [s1, s2, s3] = values.map(f64::sqrt);
    if s1 == 0.0 {
        return Features::default();
    }
    let direction: DVec3 = (0..3).map(|i| values[i] * vectors[i].abs()).sum();
    let verticality = direction.z / direction.length();
    [(s1 - s2) / s1, (s2 - s3) / s1, s3 / s1, verticality].map(|feature| feature as f32)
}
