//! A network's class scores, as facts about segments.

use ndarray::{Array1, Array2, ArrayView2};
use oxigraph::model::{Literal, Term};

use super::voxel_cloud::VoxelCloud;
use crate::methods::knowledge::terms::double;

pub struct VoxelScores<'a> {
    classes: &'a [String],
    /// Per voxel, the mean over its points that have scores, or else zeros.
    means: Array2<f32>,
}

impl<'a> VoxelScores<'a> {
    /// Averages the `scores` of the points, of which each row sums to 1 or to 0, over the voxels of `cloud`.
    pub fn new(classes: &'a [String], scores: ArrayView2<f32>, cloud: &VoxelCloud) -> Self {
        let mut means = Array2::zeros((cloud.count() as usize, classes.len()));
        for (row, &voxel) in scores.rows().into_iter().zip(&cloud.voxel_of) {
            means.row_mut(voxel as usize).scaled_add(1.0, &row);
        }
        for mut row in means.rows_mut() {
            row /= row.sum().max(f32::MIN_POSITIVE);
        }
        Self { classes, means }
    }

    /// The properties and values of the segment that has these `voxels`. `ontologies/core.ttl` describes each.
    pub fn facts(&self, voxels: &[u32]) -> Vec<(&'static str, Term)> {
        let mut sums = Array1::<f32>::zeros(self.classes.len());
        for &voxel in voxels {
            sums += &self.means.row(voxel as usize);
        }
        let seen = sums.sum();
        let share = f64::from(seen) / voxels.len() as f64;
        let mut facts = vec![("hasSeenShare", double(share))];
        let best = (0..sums.len()).min_by(|&a, &b| sums[b].total_cmp(&sums[a]));
        if let Some(best) = best.filter(|_| seen > 0.0) {
            facts.push(("looksLike", Literal::from(&*self.classes[best]).into()));
            facts.push(("hasLikeness", double(f64::from(sums[best] / seen))));
        }
        facts
    }
}
