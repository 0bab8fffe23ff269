use petgraph::algo::dinics;
use petgraph::graph::DiGraph;
use rand::Rng;

use super::*;
use crate::algorithms::geometry::tests::scene;
use crate::algorithms::graph::tests::{neighbour_graph, random_graph};
use crate::support::random::generator;

fn petgraph_flow(graph: &Graph, factor: i32, supplies: &[i64]) -> u64 {
    let mut network = DiGraph::<(), u64>::new();
    let nodes: Vec<_> = supplies.iter().map(|_| network.add_node(())).collect();
    let (source, sink) = (network.add_node(()), network.add_node(()));
    for (a, &supply) in supplies.iter().enumerate() {
        let (from, to) = if supply > 0 {
            (source, nodes[a])
        } else {
            (nodes[a], sink)
        };
        network.add_edge(from, to, supply.unsigned_abs());
        for (b, weight) in graph.neighbours(a) {
            network.add_edge(nodes[a], nodes[b], weight as u64 * factor as u64);
        }
    }
    dinics(&network, source, sink).0
}

/// The weights times `factor` are the capacities.
fn assert_minimal(cut: &mut MinCut, flow: &mut Flow, factor: i32, supplies: &[i64]) {
    let graph = cut.graph;
    let describe = |node: usize, capacities: &mut [i32]| {
        for (capacity, (_, weight)) in capacities.iter_mut().zip(graph.neighbours(node)) {
            *capacity = weight as i32 * factor;
        }
        supplies[node]
    };
    let sides: Vec<bool> = cut.solve(flow, describe).collect();
    let is_severed = |&node: &usize| (supplies[node] > 0) != sides[node];
    let severed = (0..sides.len()).filter(is_severed);
    let terminals: u64 = severed.map(|node| supplies[node].unsigned_abs()).sum();
    let capacity = terminals + graph.cut_weight(&sides) as u64 * factor as u64;
    assert_eq!(capacity, petgraph_flow(graph, factor, supplies),);
    assert!(cut.solve(&mut Flow::zero(graph), describe).eq(sides),);
}

#[test]
fn cuts_equal_petgraphs_flows_from_any_starting_flow() {
    for seed in 0..150 {
        let mut random = generator(seed, "max-flow test", 0);
        let (nodes, degree) = (random.random_range(1..200), random.random_range(1..10));
        let graph = match seed % 3 {
            0 => neighbour_graph(&scene(seed, nodes)).graph().clone(),
            _ => random_graph(&mut random, nodes, degree),
        };
        let (mut cut, mut kept) = (MinCut::new(&graph), Flow::zero(&graph));
        for factor in [3, 1, 2] {
            // Rare, large supplies make long paths.
            let rarity = random.random_range(1..10);
            let mut supply = |_| {
                i64::from(random.random_ratio(1, rarity))
                    * random.random_range(-15..=15)
                    * i64::from(rarity)
            };
            let supplies: Vec<i64> = (0..nodes).map(&mut supply).collect();
            assert_minimal(&mut cut, &mut kept, factor, &supplies);
        }
    }
}

/// Each node is joined to the next three.
fn band(nodes: u32, mut weight: impl FnMut() -> f32) -> Graph {
    let pairs = (0..nodes).flat_map(|a| (a + 1..nodes.min(a + 4)).map(move |b| (a, b)));
    let edges: Vec<_> = pairs.map(|(a, b)| (a, b, weight())).collect();
    Graph::from_edges(nodes as usize, edges)
}

#[test]
fn pushing_small_supplies_in_bulk_keeps_the_cut_minimal() {
    for seed in 0..30 {
        let mut random = generator(seed, "band test", 0);
        let graph = band(300, || f32::from(random.random_range(0..100_u8)));
        let boundary = random.random_range(50..250);
        let supply = |node| random.random_range(-1..5) * if node < boundary { 1 } else { -1 };
        let supplies: Vec<i64> = (0..300).map(supply).collect();
        let (mut cut, mut flow) = (MinCut::new(&graph), Flow::zero(&graph));
        assert_minimal(&mut cut, &mut flow, 1 + seed as i32 % 4, &supplies);
    }
}

#[test]
fn a_long_band_of_small_supplies_is_not_quadratic() {
    // One path at a time, this would take some 10^10 steps. All supply but the last unit finds a demand.
    let graph = band(400_001, || 1.0);
    let describe = |node: usize, capacities: &mut [i32]| {
        capacities.fill(1 << 20);
        if node <= 200_000 { 1 } else { -1 }
    };
    let start = std::time::Instant::now();
    let (mut cut, mut flow) = (MinCut::new(&graph), Flow::zero(&graph));
    assert!(cut.solve(&mut flow, describe).all(|side| side));
    assert!(start.elapsed().as_secs() < 30);
}
