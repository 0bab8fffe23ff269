//! The split step: fit two values to a segment, by graph cuts that alternate with taking means.

use super::moments::{Moments, squared_distance};
use crate::algorithms::graph::max_flow::{Flow, MinCut, resolution};
use crate::algorithms::graph::{Graph, Partition};
use crate::support::collections::sorted_unique;

const CUTS: usize = 2;
/// The sizes of patch to start from, each tried if the one before finds no split.
const PATCH_SIZES: [usize; 3] = [512, 32, 1];

/// The connected pieces of a segment, if some can be found that have a lower energy than the whole.
pub(super) fn split<const D: usize>(
    graph: &Graph,
    values: &[[f32; D]],
    strength: f64,
) -> Option<Partition> {
    let whole = Moments::of(values);
    // Centres lie among the values, so this bounds every squared distance.
    let max_value = values.iter().flatten().fold(0.0, |max, x| x.abs().max(max));
    let max_supply = D as f64 * (2.0 * f64::from(max_value)).powi(2);
    let mut splitter = Splitter {
        graph,
        values,
        strength,
        scale: resolution(strength * graph.max_weight(), max_supply),
        cut: MinCut::new(graph),
    };
    let sizes = sorted_unique(PATCH_SIZES.map(|size| size.min(values.len().div_ceil(4))));
    sizes.into_iter().rev().find_map(|size| {
        // Consecutive nodes of a neighbour graph lie together, so the run that differs most from the whole is a
        // likely part of another object. That reaches lower energies than starting from k-means, with less flow.
        let patches = values.chunks(size).map(Moments::of);
        let contrasts = patches.map(|patch| (whole.merge_cost(&patch), patch));
        let (_, patch) = contrasts.max_by(|a, b| a.0.total_cmp(&b.0))?;
        splitter.split_from([whole.mean(), patch.mean()])
    })
}

struct Splitter<'a, const D: usize> {
    graph: &'a Graph,
    values: &'a [[f32; D]],
    strength: f64,
    scale: f64,
    cut: MinCut<'a>,
}

impl<const D: usize> Splitter<'_, D> {
    fn split_from(&mut self, mut centres: [[f64; D]; 2]) -> Option<Partition> {
        let (graph, values, strength, scale) = (self.graph, self.values, self.strength, self.scale);
        let mut flow = Flow::zero(graph);
        let mut sides = Vec::new();
        for _ in 0..CUTS {
            let describe = |node: usize, capacities: &mut [i32]| {
                for (capacity, (_, weight)) in capacities.iter_mut().zip(graph.neighbours(node)) {
                    *capacity = (f64::from(weight) * (strength * scale)) as i32;
                }
                let error = |centre| squared_distance(&values[node].map(f64::from), centre);
                ((error(&centres[0]) - error(&centres[1])) * scale) as i64
            };
            sides = self.cut.solve(&mut flow, describe).collect();
            if !sides.contains(&true) || !sides.contains(&false) {
                return None;
            }
            let halves = Moments::of_groups(2, values, sides.iter().map(|&side| side.into()));
            centres = [halves[0].mean(), halves[1].mean()];
        }

        let pieces = Partition::components(graph, |a, b| sides[a] == sides[b]);
        let (mut whole, mut explained) = (Moments::EMPTY, 0.0);
        for piece in Moments::of_segments(&pieces, values) {
            explained += whole.merge_cost(&piece);
            whole.merge(&piece);
        }
        (explained > strength * graph.cut_weight(&sides)).then_some(pieces)
    }
}
