use rand::Rng;
use rand::seq::SliceRandom;

use super::grid::Grid;
use super::*;
use crate::cloud::{Class, Cloud};
use crate::engine::LabelledPoint;
use crate::support::random::generator;

/// Sloping ground, a wall, four poles and a wire, in centimetres as a LAS file has them.
fn yard() -> Vec<([f64; 3], Class)> {
    let mut random = generator(0, "multiscale test", 0);
    let mut point = |class: Class| {
        let [a, b]: [f64; 2] = random.random();
        let [x, y, height] = match class {
            0 => [24.0 * a, 8.0 * b, 0.0],
            1 => [24.0 * a, 8.0, 4.0 * b],
            2 => [3.0 + 6.0 * (4.0 * a).floor(), 2.0, 0.2 + 5.0 * b],
            _ => [24.0 * a, 4.0, 6.0],
        };
        let noisy = |value: f64| (100.0 * value + random.random_range(-1.0..1.0)).round() / 100.0;
        ([x, y, height + 0.1 * x].map(noisy), class)
    };
    let classes = [(0, 8000), (1, 4000), (2, 400), (3, 300)]
        .into_iter()
        .flat_map(|(class, count)| vec![class; count]);
    classes.map(&mut point).collect()
}

/// Labels `points`, given the class of those that stand at the `clicks`.
fn label(points: &[[f64; 3]], clicks: &[([f64; 3], Class)]) -> Output {
    let find = |&(position, class): &([f64; 3], Class)| LabelledPoint {
        index: points.iter().position(|&point| point == position).unwrap(),
        class,
    };
    let task = Task {
        cloud: &Cloud::from_coordinates(points),
        classes: &["a", "b", "c", "d"].map(str::to_owned),
        labelled: &Vec::from_iter(clicks.iter().map(find)),
        suggested: 0,
    };
    Multiscale::default().run(&task, &Context::new(0)).unwrap()
}

fn label_yard(
    yard: &[([f64; 3], Class)],
    order: &[usize],
    position: impl Fn([f64; 3]) -> [f64; 3],
) -> Vec<Option<Class>> {
    let clicks = [0, 8000, 12_000, 12_400]
        .into_iter()
        .flat_map(|first| &yard[first..first + 4]);
    let clicks: Vec<_> = clicks
        .map(|&(point, class)| (position(point), class))
        .collect();
    label(
        &Vec::from_iter(order.iter().map(|&point| position(yard[point].0))),
        &clicks,
    )
    .labels
}

#[test]
fn four_labels_per_class_label_a_yard_in_any_order_place_or_unit() {
    let yard = yard();
    let mut order: Vec<_> = (0..yard.len()).collect();
    let labels = label_yard(&yard, &order, |point| point);
    for labels in [
        &labels,
        &label_yard(&yard, &order, |point| point.map(|x| x / 0.3048)),
    ] {
        for class in 0..4 {
            let given = labels.iter().zip(&yard).filter(|pair| pair.1.1 == class);
            let right = given.clone().filter(|pair| *pair.0 == Some(class)).count();
            assert!(right * 10 > given.count() * 9, "class {class}: {right}");
        }
    }

    let on_the_map = |[x, y, z]: [f64; 3]| [x + 870_000.37, y + 6_618_000.81, z + 120.55];
    assert!(labels == label_yard(&yard, &order, on_the_map));

    order.shuffle(&mut generator(1, "multiscale test", 0));
    let shuffled = label_yard(&yard, &order, |point| point);
    assert!(shuffled == Vec::from_iter(order.iter().map(|&point| labels[point])));
}

#[test]
fn the_side_follows_the_size_of_the_scene_and_the_spacing_of_the_scan() {
    let side = |extent: f64, spacing: f64| {
        let count = (extent / spacing) as u32;
        let strip = (0..count)
            .flat_map(|x| (0..50).map(move |y| [x, y, 0].map(|n| f64::from(n) * spacing)));
        Grid::new(&Cloud::from_coordinates(&Vec::from_iter(strip)), None)
            .unwrap()
            .0
            .side
    };
    let (room, street, tile) = (side(6.0, 0.01), side(40.0, 0.04), side(300.0, 0.5));
    assert!((0.025..0.035).contains(&room), "{room}");
    assert_eq!(street, 0.1);
    assert!((0.25..0.55).contains(&tile), "{tile}");
}

#[test]
fn clouds_without_a_shape_get_finite_scores() {
    let line = Vec::from_iter((0..100).map(|x| [f64::from(x), 0.0, 0.0]));
    for points in [
        vec![[1.0; 3]],
        vec![[1.0; 3]; 500],
        line,
        vec![[0.0; 3], [1e12, 0.0, 0.0]],
    ] {
        let output = label(&points, &[(points[0], 2)]);
        assert_eq!(output.labels, vec![Some(2); points.len()]);
        let scores = output.confidences.unwrap();
        assert!(scores.iter().all(|score| (0.0..=1.0).contains(score)));
    }
}
