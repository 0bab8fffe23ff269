//! Region merging: a greedy fit of the energy of [cut pursuit](super::cut_pursuit), from the bottom up.
//!
//! It is about ten times as fast, and the segments of a rising strength are nested.

use rayon::prelude::*;

use super::{Graph, Partition};

/// Merging stops when a round removes less than one in this many segments.
const MIN_PROGRESS: usize = 200;

/// The size of a segment, and the mean of its values.
type Moments<const D: usize> = (f32, [f32; D]);

/// Divides `graph` into connected segments of similar `values`, once for each of the ascending `strengths`.
pub fn merge_regions<const D: usize, const LEVELS: usize>(
    graph: &Graph,
    values: &[[f32; D]],
    strengths: [f32; LEVELS],
) -> [Partition; LEVELS] {
    let mut moments: Vec<_> = values.par_iter().map(|&value| (1.0, value)).collect();
    let (mut contracted, mut finer) = (None, None::<Partition>);
    strengths.map(|strength| {
        let mut rounds = Vec::from_iter(finer.take());
        loop {
            let current = contracted.as_ref().unwrap_or(graph);
            let best = best_neighbours(current, &moments, strength);
            // Long chains would drift from one kind of value to another. Single nodes are too noisy for that to matter.
            let link =
                |a: usize| Some(best[a]).filter(|&b| contracted.is_none() || best[best[b]] == b);
            let merged = Partition::linked(moments.len(), link);
            let (removed, members) = (moments.len() - merged.count, merged.members());
            let pool = |segment| pooled(members.of(segment).map(|member| &moments[member]));
            moments = (0..merged.count).into_par_iter().map(pool).collect();
            contracted = Some(merged.contracted(current, &members));
            if removed * MIN_PROGRESS <= moments.len() {
                // From the last round back, so that only one step passes over all the nodes.
                let segments = rounds
                    .iter()
                    .rfold(merged, |later, round| round.coarsened(&later));
                return finer.insert(segments).clone();
            }
            rounds.push(merged);
        }
    })
}

/// The neighbour whose merger adds the least error for each unit of boundary, or the segment itself if none pays.
fn best_neighbours<const D: usize>(
    graph: &Graph,
    moments: &[Moments<D>],
    strength: f32,
) -> Vec<usize> {
    let of_segment = |(segment, (size, mean)): (usize, &Moments<D>)| {
        let mut best = (strength, segment);
        for (other, boundary) in graph.neighbours(segment) {
            let (other_size, other_mean) = &moments[other];
            let squares = mean.iter().zip(other_mean).map(|(a, b)| (a - b).powi(2));
            let cost = size * other_size / (size + other_size) * squares.sum::<f32>() / boundary;
            if cost < best.0 {
                best = (cost, other);
            }
        }
        best.1
    };
    moments.par_iter().enumerate().map(of_segment).collect()
}

fn pooled<'a, const D: usize>(parts: impl Iterator<Item = &'a Moments<D>>) -> Moments<D> {
    parts.fold((0.0, [0.0; D]), |(before, pooled), (size, mean)| {
        let share = size / (before + size);
        (
            before + size,
            std::array::from_fn(|i| pooled[i] + share * (mean[i] - pooled[i])),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_step_is_merged_before_a_large_one() {
        let path = Graph::from_edges(30, (1..30).map(|node| (node - 1, node, 1.0)).collect());
        let noise = |node: usize| 0.01 * (node * node % 7) as f32;
        let values = Vec::from_iter((0..30).map(|node| [[0.0, 1.0, 5.0][node / 10] + noise(node)]));
        // By hand: the small step explains 10 × 10 / 20 × 1² = 5, and then the large one 20 × 10 / 30 × 4.5² = 135.
        let levels = merge_regions(&path, &values, [4.0, 6.0, 130.0, 140.0]);
        let sizes = levels.map(|level| level.sizes());
        assert_eq!(sizes, [vec![10; 3], vec![20, 10], vec![20, 10], vec![30]]);
    }
}
