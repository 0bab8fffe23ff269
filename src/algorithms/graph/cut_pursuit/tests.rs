use rand::Rng;

use super::*;
use crate::algorithms::graph::tests::{neighbour_graph, random_graph};
use crate::support::random::generator;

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
    let neighbours = neighbour_graph(
        &cells()
            .map(|(x, y)| [x as f32, y as f32, 0.0])
            .collect::<Vec<_>>(),
    );
    for seed in 0..10 {
        let mut random = generator(seed, "planted", 0);
        let noisy =
            |&region: &usize| levels[region].map(|level| level + random.random_range(-0.2..0.2));
        let values: Vec<_> = neighbours.by_node(&planted).iter().map(noisy).collect();
        let found = cut_pursuit(neighbours.graph(), &values, 0.03).unwrap();
        let pairs: std::collections::HashSet<_> = neighbours
            .by_point(found.segment_of())
            .into_iter()
            .zip(&planted)
            .collect();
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
            assert!(
                energy(&pursuit.segments.partition()) <= before + 1e-9,
                "seed {seed}"
            );
            fell += usize::from(energy(&pursuit.segments.partition()) < before - 1e-9);
        }
        let found = &pursuit.segments.partition();
        let joining = |a, b| {
            Partition::components(&graph, |u, v| {
                let ends = [found.segment_of[u] as usize, found.segment_of[v] as usize];
                ends[0] == ends[1] || ends == [a, b] || ends == [b, a]
            })
        };
        assert_eq!(
            joining(0, 0).count,
            found.count,
            "a segment is not connected"
        );
        for (a, b, _) in found.segment_graph(&graph).edges() {
            assert!(
                energy(&joining(a, b)) >= energy(found) - 1e-9,
                "seed {seed}"
            );
        }
    }
    assert!(fell > 200);
}

#[test]
fn a_step_is_cut_exactly_when_that_pays() {
    let graph = Graph::from_edges(4, &[(0, 1, 1.0), (1, 2, 1.0), (2, 3, 1.0)]).unwrap();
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
