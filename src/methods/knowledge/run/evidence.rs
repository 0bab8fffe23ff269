//! A network's scores, as facts about segments.

use ndarray::{Array1, Array2, ArrayView2};
use oxigraph::model::{Literal, Term};

use crate::methods::knowledge::terms::double;

/// The scores of the voxels.
pub struct Evidence<'a> {
    classes: &'a [String],
    /// For each voxel, the mean over its points that have scores, or else zeros.
    scores: Array2<f32>,
}

impl<'a> Evidence<'a> {
    /// Merges the `scores` of points, of which each row sums to 1 or to 0, into their `voxels`.
    pub fn new(
        classes: &'a [String],
        scores: ArrayView2<f32>,
        voxel_of: &[u32],
        voxels: usize,
    ) -> Self {
        let mut sums = Array2::zeros((voxels, classes.len()));
        for (row, &voxel) in scores.rows().into_iter().zip(voxel_of) {
            sums.row_mut(voxel as usize).scaled_add(1.0, &row);
        }
        for mut row in sums.rows_mut() {
            row /= row.sum().max(f32::MIN_POSITIVE);
        }
        Self {
            classes,
            scores: sums,
        }
    }

    /// The properties and values of the segment that has these `voxels`. `ontologies/core.ttl` describes each.
    pub fn facts(&self, voxels: &[u32]) -> Vec<(&'static str, Term)> {
        let mut sums = Array1::<f32>::zeros(self.classes.len());
        voxels
            .iter()
            .for_each(|&voxel| sums += &self.scores.row(voxel as usize));
        let seen = sums.sum();
        let mut facts = vec![(
            "hasSeenShare",
            double(f64::from(seen) / voxels.len() as f64),
        )];
        let best = (0..sums.len()).min_by(|&a, &b| sums[b].total_cmp(&sums[a]));
        if let Some(best) = best.filter(|_| seen > 0.0) {
            facts.push((
                "looksLike",
                Literal::from(self.classes[best].as_str()).into(),
            ));
            facts.push(("hasLikeness", double(f64::from(sums[best] / seen))));
        }
        facts
    }
}
