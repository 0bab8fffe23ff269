//! `ontology=aerial` on generated surveys, and the choice of an ontology from the cloud.

use pointbench::internals::cloud::{Cloud, Point};
use pointbench::internals::methods::knowledge::{Ontology, segment};
use pointbench::internals::support::progress::Progress;
use pointbench::internals::support::random::generator;
use rand::Rng;

use crate::support::{Workspace, assert_contains, data_dir, street};

/// A building's centre, half its length and width, the height of its eaves, and the pitch of its roof.
type Building = ([f32; 2], [f32; 2], f32, f32);
type Relief = fn(f32, f32) -> f32;

const LEVEL: Relief = |_, _| 0.0;
const HOUSES: &[Building] = &[
    ([12.0, 10.0], [6.0, 4.0], 3.0, 0.8),
    ([28.0, 30.0], [5.0, 5.0], 6.0, 0.0),
];

/// A square tile with three trees along its west edge, and the class of each point.
fn survey(
    side: f32,
    density: f32,
    relief: Relief,
    buildings: &[Building],
) -> (Cloud, Vec<&'static str>) {
    let mut random = generator(0, "aerial test", 0);
    let mut pulse = |_| {
        let [x, y] = [(); 2].map(|()| random.random_range(0.0..side));
        let noise = random.random_range(-0.03..0.03);
        let covers = |([a, b], [length, width], ..): &&Building| {
            (x - a).abs() < *length && (y - b).abs() < *width
        };
        if let Some(&([a, b], [_, width], eaves, pitch)) = buildings.iter().find(covers) {
            let z = relief(a, b) + eaves + pitch * (width - (y - b).abs());
            return ([x, y, z + noise], "building");
        }
        let is_in_crown = [20.0, 27.0, 35.0]
            .iter()
            .any(|at| (x - 5.0).hypot(y - at) < 3.0);
        if is_in_crown && random.random_bool(0.8) {
            return (
                [x, y, relief(x, y) + random.random_range(4.0..9.0)],
                "vegetation",
            );
        }
        ([x, y, relief(x, y) + noise], "ground")
    };
    let (points, truth) = (0..(side * side * density) as usize)
        .map(&mut pulse)
        .unzip();
    (
        Cloud {
            points,
            ..Cloud::default()
        },
        truth,
    )
}

fn labels(cloud: &Cloud, classes: &[&'static str]) -> Vec<&'static str> {
    let names = Vec::from_iter(classes.iter().map(|&class| class.to_owned()));
    let ontology = Ontology::find("aerial").unwrap();
    let found = segment(cloud, &names, &ontology, &Progress::default()).unwrap();
    let label = |point| {
        found
            .class(point)
            .map_or("", |class| classes[usize::from(class)])
    };
    (0..cloud.points.len()).map(label).collect()
}

const CLASSES: &[&str] = &["building", "ground", "other", "vegetation"];

fn assert_found(case: &str, (cloud, truth): (Cloud, Vec<&str>)) {
    let found = labels(&cloud, CLASSES);
    for class in CLASSES {
        let own = truth
            .iter()
            .zip(&found)
            .filter(|(truth, _)| *truth == class);
        let (all, right) = (own.clone().count(), own.filter(|(a, b)| a == b).count());
        assert!(
            100 * right >= 95 * all,
            "{case}: {right} of {all} points of {class}"
        );
    }
}

fn write(workspace: &Workspace, name: &str, points: &[Point]) {
    let rows = points.iter().map(|[x, y, z]| format!("{x},{y},{z}\n"));
    workspace.write(name, &format!("x,y,z\n{}", String::from_iter(rows)));
}

#[test]
fn roofs_trees_and_ground_are_found_at_any_density_and_on_hills() {
    assert_found("sparse", survey(40.0, 2.0, LEVEL, HOUSES));
    assert_found("dense", survey(24.0, 100.0, LEVEL, HOUSES));
    let hills: Relief = |x, y| 0.1 * x + 3.0 * (y / 12.0).sin();
    assert_found("hills", survey(60.0, 4.0, hills, HOUSES));
}

#[test]
fn a_roof_that_fills_most_of_a_tile_is_no_ground_and_a_plateau_is_no_roof() {
    let hall = ([70.0, 50.0], [45.0, 60.0], 5.0, 0.0);
    assert_found("hall", survey(100.0, 2.0, LEVEL, &[hall]));
    let escarpment: Relief = |x, _| 8.0 * ((x - 30.0) / 6.0).tanh();
    assert_found("plateau", survey(100.0, 2.0, escarpment, &[]));
}

#[test]
fn low_noise_is_other_and_does_not_sink_the_ground() {
    let (mut cloud, mut truth) = survey(40.0, 4.0, LEVEL, HOUSES);
    let noise = (0..15).map(|i| {
        [
            20.0 + 0.4 * (i / 4) as f32,
            18.0 + 0.4 * (i % 4) as f32,
            -8.0,
        ]
    });
    cloud.points.extend(noise);
    truth.extend(["other"; 15]);
    assert_found("noise", (cloud, truth));
}

#[test]
fn a_plane_that_pulses_go_through_is_no_roof() {
    let pergola = ([25.0, 15.0], [2.5, 2.0], 3.0, 0.0);
    let (mut cloud, truth) = survey(40.0, 4.0, LEVEL, &[pergola]);
    let top = truth.iter().position(|&class| class == "building").unwrap();
    assert_eq!(labels(&cloud, CLASSES)[top], "building");
    let returns = truth
        .iter()
        .map(|&class| [1, 1 + u8::from(class != "ground")]);
    cloud.returns = Some(returns.collect());
    assert_ne!(labels(&cloud, CLASSES)[top], "building");
}

#[test]
fn trees_are_other_in_a_scene_without_vegetation() {
    let (cloud, truth) = survey(40.0, 2.0, LEVEL, HOUSES);
    let tree = truth.iter().position(|&class| class == "vegetation");
    assert_eq!(labels(&cloud, &CLASSES[..3])[tree.unwrap()], "other");
}

#[test]
fn clouds_that_are_no_survey_cause_no_panic() {
    let line = (0..100).map(|i| [i as f32, 0.0, 0.0]).collect();
    let far = vec![[0.0; 3], [90.0, -90.0, 9.0], [5.0, 0.0, 40.0]];
    for points in [vec![], vec![[1.0; 3]; 100], line, far] {
        let cloud = Cloud {
            points,
            ..Cloud::default()
        };
        assert!(!labels(&cloud, CLASSES).contains(&"building"));
    }
}

#[test]
fn label_chooses_the_ontology_from_the_cloud_and_says_so() {
    let workspace = Workspace::new("");
    let grid = |side: usize, z| {
        (0..side * side).map(move |i| [0.1 * (i / side) as f32, 0.1 * (i % side) as f32, z])
    };
    let points = survey(40.0, 4.0, LEVEL, HOUSES).0.points;
    write(&workspace, "survey.csv", &points);
    write(&workspace, "street.csv", &street(10_000).cloud().points);
    write(
        &workspace,
        "room.csv",
        &Vec::from_iter(grid(40, 0.0).chain(grid(40, 2.7))),
    );
    write(&workspace, "slab.csv", &Vec::from_iter(grid(40, 0.0)));
    let ([x, y, z], [a, b, c]) = (points[0], points[1]);
    workspace.write(
        "clicks.csv",
        &format!("x,y,z,label\n{x},{y},{z},ground\n{a},{b},{c},car\n"),
    );
    for (arguments, message, class) in [
        (
            "survey.csv",
            "an aerial survey, so the ontology is `aerial`",
            Some("vegetation"),
        ),
        (
            "street.csv",
            "so the ontology is `street`",
            Some("streetlight"),
        ),
        (
            "room.csv",
            "a room, so the ontology is `indoor`",
            Some("ceiling"),
        ),
        (
            "survey.csv --set ontology=street",
            "but the cloud looks like an aerial",
            Some("bush"),
        ),
        ("slab.csv", "with one of street, indoor, aerial", None),
        (
            "survey.csv --labels clicks.csv",
            "`street` does not describe",
            None,
        ),
    ] {
        let exit = workspace.command(&format!("label {arguments} --method knowledge -o out.csv"));
        assert_contains(&String::from_utf8(exit.stderr).unwrap(), &[message]);
        assert_eq!(exit.status.success(), class.is_some(), "{arguments}");
        assert_contains(&String::from_utf8(exit.stdout).unwrap(), class.as_slice());
    }
}

#[test]
fn a_position_is_explained_with_the_deciding_conditions_first() {
    let workspace = Workspace::new("");
    let points = survey(40.0, 4.0, LEVEL, HOUSES).0.points.into_iter();
    write(
        &workspace,
        "survey.csv",
        &Vec::from_iter(points.map(|[x, y, z]| [x - 40.0, y - 40.0, z])),
    );
    workspace.stdout("label survey.csv --method knowledge --keep kept -o out.csv");
    let command = |place: &str| format!("knowledge explain kept/graph.ttl {place}");
    let roof = workspace.stdout(&command("-12,-10,6"));
    let (reasons, _) = roof.split_once("Every class:").unwrap();
    assert_contains(
        reasons,
        &["taken for Building, as LargeRoof", "held   hasArea"],
    );
    assert!(reasons.lines().count() < 15, "{reasons}");
    for same in ["-12 -10 6", "-1200,-1000,600 --units cm", "-12,6,10 --up y"] {
        assert_eq!(workspace.stdout(&command(same)), roof);
    }
    for (place, message) in [
        ("-12,-10,16", "the nearest point is 10.0 m away"),
        ("1,2", "X,Y,Z"),
    ] {
        let error = workspace.command(&command(place)).stderr;
        assert_contains(&String::from_utf8(error).unwrap(), &[message]);
    }
}

#[test]
#[ignore = "needs the real data sets"]
fn a_real_survey_with_the_classes_of_a_street_gets_the_aerial_rules() {
    let workspace = Workspace::new(
        "datasets = ['aerial-lidarhd']\nmethods = ['knowledge']\nseeds = 1\nrenders = false",
    );
    workspace.stdout(&format!(
        "run trial.toml --data-dir {}",
        data_dir().display()
    ));
    let score: f64 = workspace.column("scores.csv", "mean_f")[0].parse().unwrap();
    assert!(score > 95.0, "{score}");
}
