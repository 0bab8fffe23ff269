use glam::{DVec3, Vec3};
use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::*;
use crate::cloud::Point;
use crate::support::random::generator;

/// Calls `work` with a pool of this many threads.
pub(crate) fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(work)
}

/// A rough floor, a wall and a dense clump, far from the origin.
pub(crate) fn scene(seed: u64, count: usize) -> Vec<Point> {
    let mut random = generator(seed, "test scene", 0);
    let point = |index: usize| {
        let size = [[10.0, 10.0, 0.05], [10.0, 0.05, 4.0], [0.1, 0.1, 0.1]][index % 3];
        size.map(|side: f32| 100.0 + side * random.random::<f32>())
    };
    (0..count).map(point).collect()
}

/// Points in a cube from `-half_side` to `half_side`.
pub(crate) fn uniform_points(seed: u64, count: usize, half_side: f32) -> Vec<Point> {
    let mut random = generator(seed, "test", 0);
    let point = |_| [(); 3].map(|()| random.random_range(-half_side..half_side));
    (0..count).map(point).collect()
}

fn neighbourhoods(tree: &KdTree, k: usize) -> Vec<Vec<Neighbour>> {
    let mut lists = vec![Vec::new(); tree.order().len()];
    let keep = |(): &mut (), found: &[Neighbour], list: &mut Vec<_>| *list = found.to_vec();
    tree.for_each_neighbourhood(k, lists.par_iter_mut(), || (), keep);
    lists
}

pub(crate) fn squared_distance(a: Point, b: Point) -> f32 {
    Vec3::from(a).distance_squared(b.into())
}

fn features_of(points: &[Point]) -> Vec<Features> {
    eigen_features(&KdTree::new(points).unwrap(), 10..=100)
}

fn assert_near(found: Features, expected: Features) {
    let is_near = glam::Vec4::from(found).abs_diff_eq(expected.into(), 1e-6);
    assert!(is_near, "{found:?} is not {expected:?}");
}

#[test]
fn neighbours_match_brute_force() {
    for seed in 0..60 {
        let mut random = generator(seed, "neighbour test", 0);
        let mut points = scene(seed, random.random_range(0..700));
        for (index, point) in points.iter_mut().enumerate() {
            // A coarse grid gives ties and repeated points, and a huge scale overflows the distances.
            match (seed % 4, index % 9) {
                (0, _) => *point = point.map(f32::round),
                (1, 0) => point[0] *= 1e30,
                _ => (),
            }
        }
        let k = [1, 2, 11, 100, 1000][seed as usize % 5];
        let tree = KdTree::new(&points).unwrap();
        for (rank, found) in neighbourhoods(&tree, k).iter().enumerate() {
            let query = points[tree.order()[rank] as usize];
            let from_query = |&point: &Point| squared_distance(point, query);
            let mut expected: Vec<f32> = points.iter().map(from_query).collect();
            expected.sort_by(f32::total_cmp);
            expected.truncate(k);
            let measure =
                |n: &Neighbour| from_query(&points[tree.order()[n.rank as usize] as usize]);
            assert!(found.iter().map(measure).eq(expected), "seed {seed}");
            assert!(found.iter().all(|n| n.squared_distance == measure(n)));
            assert_eq!(found[0].rank as usize, rank);
            let distinct: std::collections::HashSet<_> = found.iter().map(|n| n.rank).collect();
            assert_eq!(distinct.len(), found.len());
        }
    }
}

#[test]
fn nearest_within_gives_an_index_into_the_input_up_to_the_distance() {
    let points = uniform_points(0, 500, 1.0);
    let tree = KdTree::new(&points).unwrap();
    for query in uniform_points(1, 100, 1.5) {
        let nearest =
            (0..500).min_by_key(|&index| squared_distance(points[index], query).to_bits());
        assert_eq!(tree.nearest_within(query, f32::INFINITY), nearest);
    }
    let single = KdTree::new(&[[0.0, 0.0, 2.0]]).unwrap();
    let found = [2.0, 1.9, -2.0, f32::NAN].map(|limit| single.nearest_within([0.0; 3], limit));
    assert_eq!(found, [Some(0), None, None, None]);
}

#[test]
fn an_unsorted_tree_finds_the_same_points_and_knows_a_tie() {
    let (points, queries) = (scene(0, 2000), scene(1, 20));
    let trees = [KdTree::unsorted, KdTree::new].map(|build| build(&points).unwrap());
    for query in queries {
        let [found, expected] =
            (trees.each_ref()).map(|tree| tree.nearest_within(query, f32::INFINITY));
        assert_eq!(found, Some(expected.unwrap()));
    }
    let pair = KdTree::unsorted(&[[0.0; 3], [2.0, 0.0, 0.0]]).unwrap();
    assert!(pair.is_tied([1.0, 5.0, 0.0]) && !pair.is_tied([0.9, 5.0, 0.0]));
}

#[test]
fn a_heap_of_repeated_points_is_searched_as_a_chain() {
    let mut points = vec![[101.0, 101.0, 101.0]; 200_000];
    points.extend(scene(0, 3000));
    let tree = KdTree::new(&points).unwrap();
    let mut times_found = vec![0; points.len()];
    for neighbour in neighbourhoods(&tree, 11).concat() {
        times_found[neighbour.rank as usize] += 1;
    }
    assert!(times_found.iter().all(|&times| times < 100));
}

#[test]
fn a_line_a_plane_and_a_ball_have_their_own_features() {
    let line = |direction: Point| {
        let points = (0..150).map(|i| direction.map(|c| c * i as f32));
        features_of(&Vec::from_iter(points))[70]
    };
    assert_near(line([0.0, 0.0, 1.0]), [1.0, 0.0, 0.0, 1.0]);
    assert_near(line([3.0, 4.0, 0.0]), [1.0, 0.0, 0.0, 0.0]);

    // Whole shells of a lattice have the same spread in every direction.
    let lattice = |sides: [i32; 3], size: usize| {
        let span = |axis: usize| -sides[axis]..=sides[axis];
        let points = span(0).flat_map(|x| {
            span(1).flat_map(move |y| span(2).map(move |z| [x, y, z].map(|c| c as f32)))
        });
        let tree = KdTree::new(&Vec::from_iter(points)).unwrap();
        let features = eigen_features(&tree, size..=size);
        features[features.len() / 2]
    };
    assert_near(lattice([5, 5, 0], 21), [0.0, 1.0, 0.0, 0.0]);
    assert_near(lattice([5, 0, 5], 21), [0.0, 1.0, 0.0, 0.5_f32.sqrt()]);
    let diagonal = 3.0_f32.sqrt().recip();
    assert_near(lattice([3, 3, 3], 33), [0.0, 0.0, 1.0, diagonal]);
}

#[test]
fn tiny_and_repeated_clouds_have_finite_features() {
    for count in [0, 1, 2, 300] {
        let features = features_of(&vec![[1.0, 2.0, 3.0]; count]);
        assert_eq!(features, vec![[0.0; 4]; count]);
    }
    let pair = features_of(&[[0.0; 3], [0.0, 0.0, 1.0]]);
    assert_eq!(pair, [[1.0, 0.0, 0.0, 1.0]; 2]);
    let extreme = features_of(&[[f32::MAX; 3], [f32::MIN; 3], [0.0, 1e-40, 0.0]]);
    assert!(extreme.concat().iter().all(|x| (0.0..=1.0).contains(x)));
}

#[test]
fn features_match_a_plain_search_over_every_size() {
    let points = scene(1, 600);
    let tree = KdTree::new(&points).unwrap();
    let found = eigen_features(&tree, 10..=100);
    for (rank, neighbours) in neighbourhoods(&tree, 100).iter().enumerate() {
        let position = |n: &Neighbour| Vec3::from(tree.point(n.rank as usize)).as_dvec3();
        let decompose = |size: usize| {
            let around = neighbours[..size].iter().map(position);
            let mean = around.clone().sum::<DVec3>() / size as f64;
            let centred = around.map(|point| point - mean);
            let scatter = |(a, b): (usize, usize)| centred.clone().map(|p| p[a] * p[b]).sum();
            Eigen::of([(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)].map(scatter))
        };
        let entropy = |eigen: &Eigen| {
            let shares = DVec3::from(eigen.values) / eigen.values.iter().sum::<f64>();
            -shares.dot(shares.map(f64::ln))
        };
        let best = (10..=100)
            .map(decompose)
            .min_by(|a, b| entropy(a).total_cmp(&entropy(b)));
        let expected = features::describe(best.unwrap());
        assert_near(found[tree.order()[rank] as usize], expected);
    }
}

#[test]
fn features_depend_on_neither_threads_nor_point_order() {
    // Rounding gives ties between distances, which the order of the points must not break.
    let round = |point: Point| point.map(|c| (c * 20.0).round());
    let mut points: Vec<_> = scene(2, 9000).into_iter().map(round).collect();
    // Sorted, because points at one position may trade places.
    let described = |points: &[Point]| {
        let mut pairs: Vec<_> = points.iter().copied().zip(features_of(points)).collect();
        pairs.sort_by(|a, b| a.partial_cmp(b).unwrap());
        pairs
    };
    let expected = with_threads(1, || described(&points));
    points.shuffle(&mut generator(0, "shuffle", 0));
    assert!(with_threads(3, || described(&points)) == expected);
}

#[test]
fn a_nan_is_refused() {
    let error = KdTree::new(&[[0.0; 3], [0.0, f32::NAN, 0.0]]).unwrap_err();
    assert_eq!(error, GeometryError::NotFinite(1));
}
