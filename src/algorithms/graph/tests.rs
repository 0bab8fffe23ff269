use std::collections::BTreeSet;

use ndarray::{Array2, array};
use rand::Rng;

use super::*;
use crate::algorithms::geometry::KdTree;
use crate::algorithms::geometry::tests::{scene, squared_distance, with_threads};
use crate::cloud::{Class, Point};
use crate::support::random::{Generator, generator};

/// About `degree` edges at each node, with small whole weights.
pub(super) fn random_graph(random: &mut Generator, nodes: usize, degree: usize) -> Graph {
    let edge = |_| {
        let [a, b] = [(); 2].map(|()| random.random_range(0..nodes as u32));
        (a, b, f32::from(random.random_range(0..6_u8)))
    };
    let edges = (0..nodes * degree / 2).map(edge);
    Graph::from_edges(nodes, edges.filter(|edge| edge.0 != edge.1).collect())
}

pub(super) fn neighbour_graph(points: &[Point]) -> NeighbourGraph {
    NeighbourGraph::new(&KdTree::new(points).unwrap(), 10).unwrap()
}

fn random_costs(random: &mut Generator, nodes: usize, classes: usize) -> Array2<f32> {
    Array2::from_shape_simple_fn((nodes, classes), || random.random_range(-2.0..8.0))
}

#[test]
fn the_neighbour_graph_has_each_edge_of_a_brute_force_search_once() {
    let points = scene(0, 400);
    let mut expected = BTreeSet::new();
    for (a, from) in points.iter().enumerate() {
        let distance = |b: &usize| squared_distance(points[*b], *from);
        let mut others: Vec<_> = (0..points.len()).filter(|&b| b != a).collect();
        others.sort_by(|b, c| distance(b).total_cmp(&distance(c)));
        expected.extend(others[..10].iter().map(|&b| (a.min(b), a.max(b))));
    }
    let neighbours = neighbour_graph(&points);
    let node_of = neighbours.by_point(&(0..400).collect::<Vec<u32>>());
    let edges = expected.iter().map(|&(a, b)| (node_of[a], node_of[b], 1.0));
    assert_eq!(*neighbours.graph(), Graph::from_edges(400, edges.collect()));
}

#[test]
fn the_segment_graph_adds_up_the_edges_that_cross() {
    let graph = Graph::from_edges(5, vec![(0, 1, 1.0), (0, 2, 2.0), (3, 1, 4.0), (2, 3, 8.0)]);
    let partition = Partition::components(&graph, |a, b| (a < 2) == (b < 2));
    assert_eq!(partition.segment_of(), [0, 0, 1, 1, 2]);
    assert_eq!(partition.sizes(), [2, 2, 1]);
    let means = partition.means(array![[1.0], [2.0], [3.0], [5.0], [9.0]].view());
    assert_eq!(means, array![[1.5], [4.0], [9.0]]);
    let expected = Graph::from_edges(3, vec![(0, 1, 6.0)]);
    assert_eq!(partition.segment_graph(&graph), expected);
}

#[test]
fn expansion_matches_brute_force_on_tiny_graphs() {
    for seed in 0..200 {
        let mut random = generator(seed, "expansion test", 0);
        let (nodes, classes) = (random.random_range(1..=10), random.random_range(1..=4));
        let graph = random_graph(&mut random, nodes, 4);
        let costs = random_costs(&mut random, nodes, classes);
        let potts = Potts::new(&graph, costs.view(), random.random_range(0.0..1.5)).unwrap();

        // The same moves, each found by trying every subset of the nodes.
        let mut expected = potts.alpha_expansion(0);
        for alpha in (0..3).flat_map(|_| 0..classes as Class) {
            let switch = |subset: usize| {
                let class = |node: usize| [expected[node], alpha][subset >> node & 1];
                let labels = Vec::from_iter((0..nodes).map(class));
                (potts.energy(&labels), labels)
            };
            let moves = (0..1 << nodes).map(switch);
            expected = moves.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
        }
        assert_eq!(potts.alpha_expansion(3), expected, "seed {seed}");

        // With two classes, expansion reaches the global minimum.
        if classes == 2 {
            let energy = |subset: usize| {
                let labels = (0..nodes).map(|node| (subset >> node & 1) as Class);
                potts.energy(&Vec::from_iter(labels))
            };
            assert!((0..1 << nodes).all(|subset| potts.energy(&expected) <= energy(subset) + 1e-9));
        }
    }
}

#[test]
fn the_energy_is_costs_plus_cut_edges() {
    let graph = Graph::from_edges(3, vec![(0, 1, 2.0), (1, 2, 5.0)]);
    let costs = array![[0.0, 3.0], [1.0, 0.5], [4.0, 0.25]];
    let with = |strength| Potts::new(&graph, costs.view(), strength).unwrap();
    assert_eq!(with(10.0).energy(&[0, 1, 1]), 20.75);
    assert_eq!(with(10.0).alpha_expansion(5), [1, 1, 1]);
    assert_eq!(with(0.0).alpha_expansion(5), [0, 1, 1]);
}

#[test]
fn results_depend_on_neither_threads_nor_point_order() {
    let solve = |points: &[Point]| {
        let neighbours = neighbour_graph(points);
        let noise_at = |point: &Point| point.map(|c| (c * 977.0).fract() * 9.0);
        let noise: Vec<_> = points.iter().map(noise_at).collect();
        let costs = neighbours.rows_by_node(ndarray::aview2(&noise));
        let labels = Potts::new(neighbours.graph(), costs.view(), 0.5)
            .unwrap()
            .alpha_expansion(5);
        let segments = cut_pursuit(neighbours.graph(), &neighbours.by_node(&noise), 2.0).unwrap();
        assert!(segments.count() > 10 && labels.iter().any(|&label| label != labels[0]));
        let pairs = labels.into_iter().zip(segments.segment_of);
        neighbours.by_point(&Vec::from_iter(pairs))
    };
    let mut points = scene(3, 5000);
    let mut expected = with_threads(1, || solve(&points));
    points.reverse();
    expected.reverse();
    assert!(with_threads(3, || solve(&points)) == expected);
}

#[test]
fn empty_single_and_repeated_points_are_solved() {
    for count in [0, 1, 2, 50_000] {
        let neighbours = neighbour_graph(&vec![[1.0; 3]; count]);
        let costs = Array2::zeros((count, 2));
        let potts = Potts::new(neighbours.graph(), costs.view(), 1.0).unwrap();
        assert_eq!(potts.alpha_expansion(5), vec![0; count]);
        let segments = cut_pursuit(neighbours.graph(), &vec![[0.1; 4]; count], 0.1).unwrap();
        assert_eq!(segments.count(), count.min(1));
    }
}

#[test]
fn bad_input_is_refused() {
    let graph = Graph::from_edges(1, vec![]);
    let error =
        |costs: Array2<f32>, strength| Potts::new(&graph, costs.view(), strength).unwrap_err();
    assert_eq!(error(array![[0.0], [0.0]], 1.0), GraphError::Rows(1));
    assert_eq!(error(array![[f32::INFINITY]], 1.0), GraphError::Rows(1));
    let too_many = error(Array2::zeros((1, 257)), 1.0);
    assert_eq!(too_many, GraphError::Classes(257));
    assert_eq!(error(array![[0.0]], -1.0), GraphError::Strength);
    let not_a_number = cut_pursuit(&graph, &[[0.0]], f64::NAN);
    assert_eq!(not_a_number, Err(GraphError::Strength));
}

#[test]
fn dijkstra_matches_bellman_ford() {
    for seed in 0..50 {
        let mut random = generator(seed, "ways test", 0);
        let edges = (0..40).map(|_| (random.random_range(0..15), random.random_range(15..30), 1.0));
        let graph =
            Graph::from_edges(30, edges.collect()).reweighted(|a, b, _| ((a * b) % 7) as f32);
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
