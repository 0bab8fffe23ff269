//! Shortest ways through a graph whose weights are lengths (Dijkstra, 1959).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Graph;

impl Graph {
    /// The length of the shortest way from any of the `starts` to each node, or `limit` if that is less.
    pub fn distances(&self, starts: impl IntoIterator<Item = usize>, limit: f32) -> Vec<f32> {
        let mut distances = vec![limit; self.node_count()];
        // The bits of floats from 0 up are in the same order as the floats.
        let mut waiting = BinaryHeap::new();
        for start in starts {
            distances[start] = 0.0;
            waiting.push(Reverse((0, start)));
        }
        while let Some(Reverse((queued, node))) = waiting.pop() {
            let distance = distances[node];
            for (other, length) in self
                .neighbours(node)
                .filter(|_| queued == distance.to_bits())
            {
                if distance + length < distances[other] {
                    distances[other] = distance + length;
                    waiting.push(Reverse((distances[other].to_bits(), other)));
                }
            }
        }
        distances
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn distances_are_those_of_relaxing_every_edge_until_nothing_changes() {
        for seed in 0..50 {
            let mut random = generator(seed, "ways test", 0);
            let edges =
                (0..40).map(|_| (random.random_range(0..15), random.random_range(15..30), 1.0));
            let graph = Graph::from_edges(30, &Vec::from_iter(edges))
                .unwrap()
                .reweighted(|a, b| ((a * b) % 7) as f32);
            let mut expected = vec![9.0_f32; 30];
            (expected[3], expected[20]) = (0.0, 0.0);
            for (a, b, _) in (0..30).flat_map(|_| graph.edges()) {
                let length = ((a * b) % 7) as f32;
                expected[a] = expected[a].min(expected[b] + length);
                expected[b] = expected[b].min(expected[a] + length);
            }
            assert_eq!(graph.distances([3, 20], 9.0), expected);
        }
    }
}
