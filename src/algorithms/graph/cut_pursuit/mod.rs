//! l0 cut pursuit (Landrieu and Obozinski, 2017): a piecewise constant fit to values on a graph.
//!
//! It lowers Σ ‖value − mean of its segment‖² + strength × Σ weight(edges between segments).

mod merge;
mod moments;
mod segments;
mod split;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use super::{Graph, GraphError, Partition};

use segments::Segments;

/// Real scenes saturate sooner, and the last rounds touch few nodes.
const MAX_ROUNDS: usize = 30;

/// Divides `graph` into connected segments of similar `values`. It takes no seed: the input fixes the result.
pub fn cut_pursuit<const D: usize>(
    graph: &Graph,
    values: &[[f32; D]],
    strength: f64,
) -> Result<Partition, GraphError> {
    graph.check_problem(values.len(), values.iter().flatten(), strength)?;
    let mut pursuit = Pursuit::new(graph, values, strength);
    for _ in 0..MAX_ROUNDS {
        if pursuit.unsaturated.is_empty() {
            break;
        }
        pursuit.round();
    }
    Ok(pursuit.segments.partition())
}

struct Pursuit<'a, const D: usize> {
    segments: Segments<'a, D>,
    strength: f64,
    /// The segments that the last round changed. The others would come through another one unchanged.
    unsaturated: Vec<u32>,
}

impl<'a, const D: usize> Pursuit<'a, D> {
    fn new(graph: &'a Graph, values: &'a [[f32; D]], strength: f64) -> Self {
        let segments = Segments::new(graph, values);
        Self {
            unsaturated: (0..segments.count()).collect(),
            segments,
            strength,
        }
    }

    fn round(&mut self) {
        // Split each segment by a graph cut, and reduce each connected piece to its size and mean.
        let pieces = self.split();
        // Merge adjacent pieces wherever the boundary costs more than it explains.
        self.unsaturated = merge::merge(&mut self.segments, pieces, self.strength);
    }

    /// Returns the pieces of the segments that could be split.
    fn split(&mut self) -> Vec<u32> {
        let segments = &self.segments;
        let split_one = |&segment: &u32| {
            let (graph, values) = (segments.subgraph(segment), segments.values(segment));
            let pieces = split::split(&graph, &values, self.strength)?;
            let nodes = segments.nodes(segment).iter().copied();
            Some((segment, pieces.groups(nodes)))
        };
        let unsaturated = self.unsaturated.par_iter().with_max_len(1);
        let splits: Vec<_> = unsaturated.map(split_one).collect();

        let (mut pieces, mut unused) = (Vec::new(), segments.count()..);
        for (segment, groups) in splits.into_iter().flatten() {
            // The first piece keeps the number of its segment.
            let numbers = [segment].into_iter().chain(&mut unused);
            pieces.extend(numbers.take(groups.len()).zip(groups));
        }
        let numbers = pieces.iter().map(|piece| piece.0).collect();
        self.segments.set(pieces);
        numbers
    }
}
