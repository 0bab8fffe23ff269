//! `forest`, `crf` and `seg-aided` from end to end.

use pointbench::internals::cloud::{Class, Cloud};
use pointbench::{Context, LabelledPoint, Registry, Resources, SceneInfo, Task, execute};

use crate::support::Workspace;

const METHODS: [&str; 3] = ["forest", "crf", "seg-aided"];

/// What each method makes of `coordinates`, given the index of one point of each class.
fn label(coordinates: &[[f64; 3]], given: &[usize]) -> [Vec<Option<Class>>; 3] {
    let labelled: Vec<_> = given
        .iter()
        .zip(0..)
        .map(|(&index, class)| LabelledPoint { index, class })
        .collect();
    let task = Task {
        cloud: &Cloud::from_coordinates(coordinates),
        classes: &given.iter().map(usize::to_string).collect::<Vec<_>>(),
        labelled: &labelled,
        suggested: 0,
    };
    let (registry, context) = (Registry::built_in(), Context::new(0));
    METHODS.map(|name| {
        let method = registry.get(name).unwrap();
        let method = method.prepare(
            &method.defaults(),
            SceneInfo::new(task.classes),
            &Resources::default(),
        );
        execute(&method.unwrap(), &task, &context)
            .unwrap()
            .output
            .labels
    })
}

fn floor() -> Vec<[f64; 3]> {
    (0..900)
        .map(|i| [f64::from(i / 30), f64::from(i % 30), 0.0])
        .collect()
}

#[test]
fn a_pole_is_told_from_a_floor_by_one_label_each() {
    let mut coordinates = floor();
    coordinates.extend((0..200).map(|i| [15.0, 15.0, 50.0 + f64::from(i)]));
    let expected = [vec![Some(0); 900], vec![Some(1); 200]].concat();
    let [forest, crf, seg_aided] = label(&coordinates, &[465, 1000]);
    assert!(forest.iter().zip(&expected).filter(|(a, b)| a == b).count() > 1000);
    assert_eq!(crf, expected);
    assert_eq!(seg_aided, expected);
}

#[test]
fn one_point_one_class_and_one_position_get_labels() {
    for coordinates in [vec![[1.0; 3]], floor()] {
        for labels in label(&coordinates, &[0]) {
            assert_eq!(labels, vec![Some(0); coordinates.len()]);
        }
    }
    for labels in label(&vec![[1.0; 3]; 500], &[0, 499]) {
        assert!(labels[0].is_some());
        assert_eq!(labels, vec![labels[0]; 500]);
    }
}

#[test]
fn regularisation_improves_on_the_forest() {
    let workspace = Workspace::new(&format!(
        "datasets = ['street']\nmethods = {METHODS:?}\nseeds = 2\n[set]\nscene_points = 30000"
    ));
    assert_eq!(workspace.run(Registry::built_in()).failed, 0);
    let scores = workspace.column("table.csv", "mean_f");
    let [forest, crf, seg_aided] = [0, 1, 2].map(|row| scores[row].parse::<f64>().unwrap());
    assert!(
        forest > 30.0 && crf > forest && seg_aided > forest,
        "{scores:?}"
    );
}
