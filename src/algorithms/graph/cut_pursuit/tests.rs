use rand::Rng;

use super::moments::{Moments, squared_distance};
use super::*;
use crate::algorithms::graph::tests::{neighbour_graph, random_graph};
use crate::support::collections::sorted_unique;
use crate::support::random::generator;

/// The energy that [`cut_pursuit`] minimises.
fn partition_energy<const D: usize>(
    graph: &Graph,
    values: &[[f32; D]],
    strength: f64,
    partition: &Partition,
) -> f64 {
    let moments = Moments::of_segments(partition, values);
    let error = |(value, &segment): (&[f32; D], &u32)| {
        squared_distance(&value.map(f64::from), &moments[segment as usize].mean())
    };
    let errors = values.iter().zip(&partition.segment_of).map(error);
    errors.sum::<f64>() + strength * graph.cut_weight(&partition.segment_of)
}

#[test]
fn recovers_a_planted_partition() {
    // Four unequal quarters of a floor, with an island in one that has the value of another.
    let region = |x: usize, y: usize| match (x, y) {
        (5..15, 5..15) => 4,
        _ => usize::from(x >= 25) + 2 * usize::from(y >= 37),
    };
    let levels = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 1.0]];
    let cells = || (0..60).flat_map(|x| (0..60).map(move |y| (x, y)));
    let planted: Vec<_> = cells().map(|(x, y)| region(x, y)).collect();
    let points = cells().map(|(x, y)| [x as f32, y as f32, 0.0]);
    let neighbours = neighbour_graph(&Vec::from_iter(points));
    for seed in 0..10 {
        let mut random = generator(seed, "planted", 0);
        let noisy =
            |&region: &usize| levels[region].map(|level| level + random.random_range(-0.2..0.2));
        let values: Vec<_> = neighbours.by_node(&planted).iter().map(noisy).collect();
        let found = cut_pursuit(neighbours.graph(), &values, 0.03).unwrap();
        let segments = neighbours.by_point(found.segment_of());
        let pairs = sorted_unique(segments.iter().zip(&planted));
        assert_eq!((found.count(), pairs.len()), (5, 5), "seed {seed}");
    }
}

#[test]
fn no_round_raises_the_energy_or_leaves_a_merge_undone() {
    let mut fell = 0;
    for seed in 0..200 {
        let mut random = generator(seed, "pursuit test", 0);
        let nodes = random.random_range(1..150);
        let graph = random_graph(&mut random, nodes, 4);
        let values: Vec<[f32; 2]> = (0..nodes).map(|_| random.random()).collect();
        let strength = random.random_range(0.0..0.05);
        let energy = |partition: &Partition| partition_energy(&graph, &values, strength, partition);

        let mut pursuit = Pursuit::new(&graph, &values, strength);
        for _ in 0..6 {
            let before = energy(&pursuit.segments.partition());
            pursuit.round();
            let after = energy(&pursuit.segments.partition());
            assert!(after <= before + 1e-9, "seed {seed}");
            fell += usize::from(after < before - 1e-9);
        }
        let found = &pursuit.segments.partition();
        let joining = |a, b| {
            Partition::components(&graph, |u, v| {
                let ends = [found.segment_of[u] as usize, found.segment_of[v] as usize];
                ends[0] == ends[1] || ends == [a, b] || ends == [b, a]
            })
        };
        assert_eq!(joining(0, 0).count, found.count, "a segment is split");
        for (a, b, _) in found.segment_graph(&graph).edges() {
            let merged = energy(&joining(a, b));
            assert!(merged >= energy(found) - 1e-9, "seed {seed}");
        }
    }
    assert!(fell > 200);
}

#[test]
fn a_step_is_cut_exactly_when_that_pays() {
    let graph = Graph::from_edges(4, vec![(0, 1, 1.0), (1, 2, 1.0), (2, 3, 1.0)]);
    let values = [[0.0], [0.0], [2.0], [2.0]];
    for (strength, segments, energy) in [
        (0.0, [0, 0, 1, 1], 0.0),
        (1.5, [0, 0, 1, 1], 1.5),
        (4.5, [0; 4], 4.0),
    ] {
        let found = cut_pursuit(&graph, &values, strength).unwrap();
        assert_eq!(found.segment_of(), segments);
        assert_eq!(partition_energy(&graph, &values, strength, &found), energy);
    }
}
