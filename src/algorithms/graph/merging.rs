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
    let mut moments = Vec::from_iter(values.iter().map(|&value| (1.0, value)));
    let mut segments = Partition::renumbered(0..values.len() as u32, values.len());
    let mut contracted = None;
    strengths.map(|strength| {
        loop {
            let current = contracted.as_ref().unwrap_or(graph);
            let best = best_neighbours(current, &moments, strength);
            // Long chains would drift from one kind of value to another. Single nodes are too noisy for that to matter.
            let joins =
                |a: usize, b: usize| best[a] == b && (contracted.is_none() || best[best[b]] == b);
            let merged = Partition::components(current, |a, b| joins(a, b) || joins(b, a));
            let removed = moments.len() - merged.count;
            moments = pooled(&moments, &merged);
            segments = segments.coarsened(&merged);
            contracted = Some(merged.segment_graph(current));
            if removed * MIN_PROGRESS <= moments.len() {
                return segments.clone();
            }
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

fn pooled<const D: usize>(moments: &[Moments<D>], merged: &Partition) -> Vec<Moments<D>> {
    let mut pooled = vec![(0.0, [0.0; D]); merged.count];
    for (&(size, mean), &segment) in moments.iter().zip(&merged.segment_of) {
        let (total, pooled) = &mut pooled[segment as usize];
        *total += size;
        let share = size / *total;
        *pooled = std::array::from_fn(|i| pooled[i] + share * (mean[i] - pooled[i]));
    }
    pooled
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
