//! l0 cut pursuit (Landrieu and Obozinski, 2017): a piecewise constant fit to values on a graph.
//!
//! It lowers Σ ‖value − mean of its segment‖² + strength × Σ weight(edges between segments).

mod merge;
mod moments;
mod split;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use super::{Graph, GraphError, Partition, check_problem};
use moments::Moments;

/// Real scenes saturate sooner, and the last rounds touch few nodes.
const MOST_ROUNDS: usize = 30;

/// Divides `graph` into connected segments of similar `values`. It takes no seed: the input fixes the result.
pub fn cut_pursuit<const D: usize>(
    graph: &Graph,
    values: &[[f32; D]],
    strength: f64,
) -> Result<Partition, GraphError> {
    check_problem(graph, values.len(), values.iter().flatten(), strength)?;
    let mut pursuit = Pursuit::new(graph, values, strength);
    for _ in 0..MOST_ROUNDS {
        if pursuit
            .is_saturated
            .iter()
            .all(|&is_saturated| is_saturated)
        {
            break;
        }
        pursuit.round();
    }
    Ok(pursuit.partition)
}

/// The energy that [`cut_pursuit`] lowers, for a `partition` of `graph`.
pub fn partition_energy<const D: usize>(
    graph: &Graph,
    values: &[[f32; D]],
    strength: f64,
    partition: &Partition,
) -> f64 {
    let means: Vec<_> = Moments::of_segments(partition, values)
        .iter()
        .map(Moments::mean)
        .collect();
    let error = |(value, &segment): (&[f32; D], &u32)| {
        moments::squared_distance(&value.map(f64::from), &means[segment as usize])
    };
    let errors = values.iter().zip(&partition.segment_of).map(error);
    errors.sum::<f64>() + strength * graph.cut_weight(&partition.segment_of)
}

struct Pursuit<'a, const D: usize> {
    graph: &'a Graph,
    values: &'a [[f32; D]],
    strength: f64,
    partition: Partition,
    /// The segments that came through a round unchanged, and would again.
    is_saturated: Vec<bool>,
}

impl<'a, const D: usize> Pursuit<'a, D> {
    fn new(graph: &'a Graph, values: &'a [[f32; D]], strength: f64) -> Self {
        let partition = Partition::components(graph, |_, _| true);
        Self {
            graph,
            values,
            strength,
            is_saturated: vec![false; partition.count],
            partition,
        }
    }

    fn round(&mut self) {
        // Split each segment by a graph cut, into connected pieces.
        let pieces = self.split();
        // Reduce the problem to the pieces: their means, and the graph between them.
        let moments = Moments::of_segments(&pieces, self.values);
        let reduced = pieces.segment_graph(self.graph);
        // Merge adjacent pieces wherever the boundary costs more than it explains.
        let merged = merge::merge(reduced, moments, self.strength);
        let next = Partition {
            segment_of: pieces.spread(&merged.segment_of),
            count: merged.count,
        };
        self.is_saturated = unchanged(&self.partition, &next);
        self.partition = next;
    }

    fn split(&self) -> Partition {
        let members = self.partition.members();
        let split_one = |(segment, &is_saturated): (usize, &bool)| {
            if is_saturated {
                return None;
            }
            let values: Vec<_> = members
                .of(segment)
                .iter()
                .map(|&node| self.values[node as usize])
                .collect();
            split::split(
                &members.subgraph(self.graph, segment),
                &values,
                self.strength,
            )
        };
        let splits: Vec<_> = self
            .is_saturated
            .par_iter()
            .enumerate()
            .with_max_len(1)
            .map(split_one)
            .collect();

        let mut pieces = self.partition.clone();
        for (segment, split) in splits.iter().enumerate() {
            let Some(split) = split else { continue };
            // The first piece keeps the number of its segment.
            for (&node, &piece) in members.of(segment).iter().zip(&split.segment_of) {
                if piece > 0 {
                    pieces.segment_of[node as usize] = pieces.count as u32 + piece - 1;
                }
            }
            pieces.count += split.count - 1;
        }
        pieces
    }
}

/// Whether each segment of `new` is also a segment of `old`.
fn unchanged(old: &Partition, new: &Partition) -> Vec<bool> {
    let (old_sizes, new_sizes) = (old.sizes(), new.sizes());
    let mut origins = vec![None; new.count];
    let mut is_same = vec![true; new.count];
    for (&was, &is) in old.segment_of.iter().zip(&new.segment_of) {
        let (was, is) = (was as usize, is as usize);
        is_same[is] &= *origins[is].get_or_insert(was) == was && old_sizes[was] == new_sizes[is];
    }
    is_same
}
