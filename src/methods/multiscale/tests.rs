use glam::{DVec3, dvec3};
use rand::Rng;
use rand::seq::SliceRandom;

use super::grid::Grid;
use super::*;
use crate::cloud::{Class, Cloud};
use crate::engine::{LabelledPoint, Suspect};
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

/// Points at 4 cm spacing on a rectangle along the axes.
fn rectangle(corner: DVec3, size: [f64; 3]) -> impl Iterator<Item = DVec3> {
    let steps = move |axis: usize| (0..=(size[axis] / 0.04) as u32).map(|n| 0.04 * f64::from(n));
    let plan = steps(0).flat_map(move |x| steps(1).map(move |y| (x, y)));
    plan.flat_map(move |(x, y)| steps(2).map(move |z| corner + dvec3(x, y, z)))
}

/// The floor, the four walls and perhaps the ceiling of a room of 5 × 4 × 2.8 m at each of the `corners`.
fn rooms(corners: &[[f64; 3]], has_ceiling: bool) -> Vec<DVec3> {
    let size = dvec3(5.0, 4.0, 2.8);
    let faces = [(0, 0.0), (0, 1.0), (1, 0.0), (1, 1.0), (2, 0.0), (2, 1.0)];
    let mut points = Vec::new();
    for &corner in corners {
        for &(axis, side) in &faces[..5 + usize::from(has_ceiling)] {
            let normal = DVec3::AXES[axis] * size;
            points.extend(rectangle(
                DVec3::from(corner) + side * normal,
                (size - normal).into(),
            ));
        }
    }
    points
}

fn chosen_side(points: impl IntoIterator<Item = DVec3>) -> f32 {
    let coordinates = Vec::from_iter(points.into_iter().map(Into::into));
    let (grid, ..) = Grid::new(&Cloud::from_coordinates(&coordinates), None).unwrap();
    grid.side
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
        let strip = (0..count).flat_map(|x| (0..50).map(move |y| dvec3(x.into(), y.into(), 0.0)));
        chosen_side(strip.map(|point| point * spacing))
    };
    let (object, street, tile) = (side(6.0, 0.01), side(40.0, 0.04), side(300.0, 0.5));
    assert!((0.025..0.035).contains(&object), "{object}");
    assert_eq!(street, 0.1);
    assert!((0.25..0.55).contains(&tile), "{tile}");
}

#[test]
fn rooms_in_any_arrangement_get_the_voxels_of_one_room() {
    let room = rooms(&[[0.0; 3]], true);
    let alone = chosen_side(room.clone());
    assert!((0.03..0.035).contains(&alone), "{alone}");

    let row = [0.0, 5.2, 10.4, 15.6].map(|x| [x, 0.0, 0.0]);
    let storeys = [0.0, 3.1, 6.2, 9.3].map(|z| [0.0, 0.0, z]);
    assert_eq!(chosen_side(rooms(&row, true)), alone);
    assert_eq!(chosen_side(rooms(&row, false)), alone);
    assert_eq!(chosen_side(rooms(&storeys, true)), alone);
    assert_eq!(
        chosen_side(rooms(&[[0.0; 3], [300.0, 40.0, 5.0]], true)),
        alone
    );

    let mut random = generator(0, "window", 0);
    let mut outside = |_| DVec3::from(random.random::<[f64; 3]>()) * 60.0 + dvec3(9.0, -30.0, -5.0);
    for count in [1, room.len() / 20, room.len() / 5] {
        let seen_through_window = (0..count).map(&mut outside);
        assert_eq!(chosen_side(seen_through_window.chain(room.clone())), alone);
    }
}

#[test]
fn clicks_on_one_storey_label_the_next() {
    // Floor, wall or ceiling, by the height within a storey of 3.1 m.
    let class_of = |z: f64| match z % 3.1 {
        ..0.02 => 0,
        ..2.78 => 1,
        _ => 2,
    };
    let storeys = rooms(&[[0.0; 3], [0.0, 0.0, 3.1]], true);
    // Every third point keeps the test quick.
    let points = Vec::from_iter(storeys.iter().step_by(3).map(DVec3::to_array));
    let (lower, upper) = points.split_at(points.len() / 2);
    let clicks = lower
        .iter()
        .step_by(401)
        .map(|&point| (point, class_of(point[2])));
    let labels = label(&points, &Vec::from_iter(clicks)).labels;
    for class in 0..3 {
        let pairs = upper.iter().zip(&labels[lower.len()..]);
        let given = pairs.filter(|(point, _)| class_of(point[2]) == class);
        let right = given.clone().filter(|pair| *pair.1 == Some(class)).count();
        assert!(right * 10 > given.count() * 9, "class {class}: {right}");
    }
}

#[test]
fn a_densely_scanned_street_between_walls_is_not_a_room() {
    let road = rectangle(DVec3::ZERO, [25.0, 12.0, 0.0]);
    let facade = |y| rectangle(dvec3(0.0, y, 0.0), [25.0, 0.0, 6.0]);
    assert_eq!(
        chosen_side(road.chain(facade(0.0)).chain(facade(12.0))),
        0.1
    );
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

/// Labels the yard from some of its points, with the classes given here.
fn label_with(yard: &[([f64; 3], Class)], clicks: &[(usize, Class)]) -> Output {
    let points = Vec::from_iter(yard.iter().map(|point| point.0));
    let clicks = clicks.iter().map(|&(index, class)| (points[index], class));
    label(&points, &Vec::from_iter(clicks))
}

/// The first `count` points of each of the first `classes` of the yard.
fn right_clicks(count: usize, classes: usize) -> Vec<(usize, Class)> {
    let firsts = [0, 8000, 12_000, 12_400].into_iter().zip(0..).take(classes);
    let of_class = |(first, class)| (first..first + count).map(move |index| (index, class));
    firsts.flat_map(of_class).collect()
}

fn errors(yard: &[([f64; 3], Class)], output: &Output) -> usize {
    let pairs = output.labels.iter().zip(yard);
    pairs
        .filter(|(label, point)| **label != Some(point.1))
        .count()
}

#[test]
fn a_wrong_click_is_listed_and_reaches_little() {
    let yard = yard();
    let mut clicks = right_clicks(6, 4);
    let clean = label_with(&yard, &clicks);
    assert_eq!(clean.suspects, []);

    let in_the_open = |&index: &usize| (4.0..6.0).contains(&yard[index].0[1]);
    clicks.insert(3, ((100..).find(in_the_open).unwrap(), 1));
    let output = label_with(&yard, &clicks);
    assert_eq!(
        output.suspects,
        [Suspect {
            label: 3,
            likelier: 0
        }]
    );
    assert!(errors(&yard, &output) < errors(&yard, &clean) + 60);
}

#[test]
fn one_click_per_class_is_enough_and_more_do_no_harm() {
    let yard = yard();
    let [one, few, many] = [1, 15, 250].map(|count| label_with(&yard, &right_clicks(count, 4)));
    assert_eq!(one.suspects, []);
    let [one, few, many] = [one, few, many].map(|output| errors(&yard, &output));
    assert!(
        one < yard.len() / 20 && few < yard.len() / 100 && many <= few,
        "{one} {few} {many}"
    );
}

#[test]
fn a_kind_of_object_without_a_click_is_noticed_and_asked_about() {
    let yard = yard();
    let ground_alone = label_with(&yard, &right_clicks(8, 1));
    assert!(ground_alone.labels.iter().all(|&label| label == Some(0)));
    // All but the ground is 37% of the points.
    let unfamiliar = ground_alone.unfamiliar.unwrap();
    assert!((0.25..0.4).contains(&unfamiliar), "{unfamiliar}");
    assert_ne!(yard[ground_alone.queries[0]].1, 0);

    let no_wire = label_with(&yard, &right_clicks(8, 3));
    assert!(no_wire.unfamiliar.unwrap() < 0.05);
    assert!(no_wire.queries[..3].iter().any(|&point| yard[point].1 == 3));
}
