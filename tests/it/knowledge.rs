//! The knowledge-based method through the library, on scenes whose answer is known.

use pointbench::internals::cloud::{Cloud, Point};

use pointbench::internals::methods::knowledge::{Ontology, Segmentation, segment};
use pointbench::internals::support::progress::Progress;
use pointbench::internals::support::random::generator;
use rand::seq::SliceRandom;

use crate::support::{assert_contains, street};

/// The start of a user's file that builds on `street`.
const ON_STREET: &str = "@prefix : <urn:mine#> . @prefix kb: <urn:pointbench:core#> .
    @prefix street: <urn:pointbench:street#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
    <urn:mine> owl:imports <urn:pointbench:street> .\n";

fn parse(turtle: &str) -> Ontology {
    Ontology::parse(turtle.as_bytes(), "mine.ttl").unwrap()
}

/// The outcome of an ontology on a cloud.
struct Found {
    classes: Vec<String>,
    segmentation: Segmentation,
}

impl Found {
    fn new(cloud: &Cloud, classes: &str, ontology: &Ontology) -> Self {
        let classes: Vec<_> = classes.split(',').map(String::from).collect();
        let segmentation = segment(cloud, &classes, ontology, &Progress::default()).unwrap();
        Self {
            classes,
            segmentation,
        }
    }

    fn label(&self, point: usize) -> &str {
        let class = self.segmentation.class(point);
        class.map_or("", |class| &self.classes[usize::from(class)])
    }

    fn ask(&self, pattern: &str) -> bool {
        let (query, mut answer) = (format!("ASK {{ {pattern} }}"), Vec::new());
        self.segmentation.graph.answer(&query, &mut answer).unwrap();
        answer == b"true\n"
    }

    fn has_run(&self, algorithm: &str) -> bool {
        self.ask(&format!("?run kb:isRunOf street:{algorithm}"))
    }

    fn explain(&self, point: usize) -> String {
        let segment = self.segmentation.segment(point).unwrap();
        self.segmentation
            .graph
            .explain(&segment.to_string())
            .unwrap()
    }
}

/// Pale shapes on a strip of ground, and the index of a point half way through each.
fn on_ground(shapes: &[Vec<Point>]) -> (Cloud, Vec<usize>) {
    let mut points: Vec<_> = (0..250 * 20)
        .map(|i| [0.2 * (i / 20) as f32, 0.2 * (i % 20) as f32, 0.0])
        .collect();
    let mut middles = Vec::new();
    for shape in shapes {
        middles.push(points.len() + shape.len() / 2);
        points.extend(shape);
    }
    let colours = Some(vec![[150; 3]; points.len()]);
    (
        Cloud {
            points,
            colours,
            ..Cloud::default()
        },
        middles,
    )
}

/// An upright cylinder at `x` along the strip.
fn column(x: f32, radius: f32, heights: std::ops::Range<f32>) -> Vec<Point> {
    let ring = |step: usize| {
        let (sin, cos) = (2.4 * step as f32).sin_cos();
        [
            x + radius * cos,
            2.0 + radius * sin,
            heights.start + 0.002 * step as f32,
        ]
    };
    (0..)
        .map(ring)
        .take_while(|point| point[2] < heights.end)
        .collect()
}

/// A cube of loose points that starts 4 m up.
fn crown(x: f32) -> Vec<Point> {
    let lattice = (0..512).map(|i| [i % 8, i / 8 % 8, i / 64].map(|step| 0.2 * step as f32));
    lattice
        .map(|[a, b, c]| [x + a - 0.7, b + 1.3, c + 4.0])
        .collect()
}

#[test]
fn the_class_of_the_guide_is_found_without_a_rebuild() {
    let guide = include_str!("../../docs/new-class.md");
    let turtle = guide
        .split("```turtle")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let (cloud, at) = on_ground(&[column(10.0, 0.08, 0.0..1.0), column(20.0, 0.08, 0.0..5.0)]);
    let labels = |ontology| {
        let found = Found::new(&cloud, "ground,pole,bollard", &ontology);
        [found.label(0), found.label(at[0]), found.label(at[1])].join(" ")
    };
    assert_eq!(
        labels(Ontology::find("street").unwrap()),
        "ground pole pole"
    );
    assert_eq!(labels(parse(turtle)), "ground bollard pole");
}

#[test]
fn only_algorithms_that_are_declared_and_called_for_run() {
    let (cloud, at) = on_ground(&[column(20.0, 0.08, 0.0..5.0)]);
    let whole = include_str!("../../ontologies/street.ttl");
    let found = Found::new(&cloud, "ground,pole", &parse(whole));
    assert_eq!(found.label(at[0]), "pole");
    assert!(
        found.has_run("cylinders") && found.has_run("voxelGrid") && !found.has_run("largePlanes")
    );

    let kept: Vec<_> = whole
        .split("\n\n")
        .filter(|block| !block.starts_with(":cylinders"))
        .collect();
    let removed = kept
        .join("\n\n")
        .replace("kb:follows :cylinders", "kb:follows :largePlanes");
    for turtle in [
        removed,
        format!("{ON_STREET} street:cylinders owl:deprecated true ."),
    ] {
        let found = Found::new(&cloud, "ground,pole", &parse(&turtle));
        assert!(!found.has_run("cylinders"));
        assert_eq!([found.label(0), found.label(at[0])], ["ground", ""]);
    }
}

#[test]
fn settings_follow_the_objects_and_the_data() {
    let wide_post = ":Pillar a owl:Class ; kb:label \"pole\" ; owl:equivalentClass [ owl:intersectionOf (
        [ owl:onProperty kb:consistsOf ; owl:someValuesFrom kb:Cylinder ]
        [ owl:onProperty kb:hasLength ; owl:someValuesFrom
          [ owl:onDatatype xsd:double ; owl:withRestrictions ( [ xsd:maxInclusive 1.25 ] ) ] ] ) ] .";
    let (cloud, at) = on_ground(&[column(20.0, 0.5, 0.0..4.0)]);
    for (addition, width, label) in [("", 0.7, ""), (wide_post, 1.25, "pole")] {
        let found = Found::new(
            &cloud,
            "ground,pole",
            &parse(&format!("{ON_STREET}{addition}")),
        );
        assert!(found.ask(&format!(
            "?run kb:isRunOf street:cylinders ; kb:width {width}e0"
        )));
        assert_eq!(found.label(at[0]), label);
        assert!(found.ask(
            "kb:data kb:spacing ?spacing . ?run kb:isRunOf street:clusters ; kb:round 2 ; kb:gap ?gap
             FILTER(ABS(?spacing - 0.2) < 0.03 && ABS(?gap - (0.3 + 2 * ?spacing) / 2) < 0.001)"
        ));
    }
}

#[test]
fn spacing_makes_a_streetlight_and_a_later_crown_makes_a_trunk() {
    let post = |x| column(x, 0.15, 0.0..4.0);
    let (cloud, at) = on_ground(&[post(5.0), post(21.0), post(40.0), crown(5.0), crown(21.0)]);
    let found = Found::new(
        &cloud,
        "ground,tree,streetlight",
        &Ontology::find("street").unwrap(),
    );
    let labels: Vec<_> = at.iter().map(|&point| found.label(point)).collect();
    assert_eq!(
        labels,
        ["streetlight", "tree", "streetlight", "tree", "tree"]
    );
    let spacing = "hasDistance some (Distance and (assessDistanceOf some Post) and (hasValue some double[>= 30, <= 40]))";
    assert_contains(
        &found.explain(at[0]),
        &[
            "as SpacedPost",
            "Trunk (Tree, priority 40): held",
            &format!("held   {spacing}"),
        ],
    );
    assert_contains(
        &found.explain(at[1]),
        &[
            "taken for Tree, as Trunk",
            &format!(
                "It is not SpacedPost (Streetlight, priority 45) because:\n  failed {spacing}"
            ),
        ],
    );
}

#[test]
fn negation_takes_a_class_back() {
    let lonely = ":Lonely a owl:Class ; kb:label \"lonely\" ; kb:priority 99 ; owl:equivalentClass [ owl:intersectionOf (
        street:Post [ owl:onProperty kb:isBelow ; owl:maxCardinality 0 ] ) ] .";
    let (cloud, at) = on_ground(&[
        column(5.0, 0.08, 0.0..3.0),
        column(20.0, 0.08, 0.0..4.0),
        crown(20.0),
    ]);
    let found = Found::new(
        &cloud,
        "ground,lonely,pole,tree",
        &parse(&format!("{ON_STREET}{lonely}")),
    );
    assert_eq!([found.label(at[0]), found.label(at[1])], ["lonely", "pole"]);
    assert!(!found.ask("?segment a <urn:mine#Lonely> ; kb:isBelow ?other"));
}

#[test]
fn neither_threads_nor_the_order_of_the_points_change_a_label() {
    let (scene, ontology) = (street(20_000), Ontology::find("street").unwrap());
    let mut order: Vec<_> = (0..20_000).collect();
    order.shuffle(&mut generator(0, "knowledge test", 0));
    let Cloud {
        points, colours, ..
    } = scene.cloud();
    let shuffled = Cloud {
        points: order.iter().map(|&point| points[point]).collect(),
        colours: colours
            .as_ref()
            .map(|colours| order.iter().map(|&point| colours[point]).collect()),
        ..Cloud::default()
    };
    let [plain, mixed] = [(1, scene.cloud()), (3, &shuffled)].map(|(threads, cloud)| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| Found::new(cloud, &scene.classes().join(","), &ontology))
    });
    assert!(
        order
            .iter()
            .enumerate()
            .all(|(place, &point)| mixed.label(place) == plain.label(point))
    );
    assert_ne!(plain.label(0), "");
}

#[test]
fn the_semantic3d_ontology_finds_its_classes_in_the_simulated_street() {
    let scene = street(60_000);
    let classes = "man-made terrain,natural terrain,vegetation,buildings,hardscape,artefacts,cars";
    let found = Found::new(
        scene.cloud(),
        classes,
        &Ontology::find("semantic3d").unwrap(),
    );
    let (mut right, mut all) = (
        std::collections::HashMap::new(),
        std::collections::HashMap::new(),
    );
    for (point, &class) in scene.truth().iter().flatten().enumerate() {
        let expected = match &*scene.classes()[usize::from(class)] {
            "ground" if scene.cloud().points[point][1].abs() < 7.0 => "man-made terrain",
            "ground" => "natural terrain",
            "car" => "cars",
            "building" => "buildings",
            "streetlight" => "hardscape",
            _ => "vegetation",
        };
        *all.entry(expected).or_insert(0) += 1;
        *right.entry(expected).or_insert(0) += usize::from(found.label(point) == expected);
    }
    assert!(
        all.iter().all(|(class, &all)| 10 * right[class] > 7 * all),
        "{right:?} of {all:?}"
    );
}

#[test]
fn slopes_hills_and_low_noise_change_few_labels() {
    let scene = street(60_000);
    let level = scene.cloud();
    let (sin, cos) = 0.4_f32.atan().sin_cos();
    let moved = |to: &dyn Fn(Point) -> Point| Cloud {
        points: level.points.iter().copied().map(to).collect(),
        ..level.clone()
    };
    let mut noisy = level.clone();
    noisy
        .points
        .extend((0..15).map(|i| [0.4 * (i / 4) as f32, 0.4 * (i % 4) as f32, -35.0]));
    noisy.colours.as_mut().unwrap().extend([[0; 3]; 15]);
    let clouds = [
        ("slope", moved(&|[x, y, z]| [x, y, z + 0.4 * x])),
        (
            "tilt",
            moved(&|[x, y, z]| [x, cos * y - sin * z, sin * y + cos * z]),
        ),
        (
            "hills",
            moved(&|[x, y, z]| [x, y, z + 4.0 * (x / 12.7).sin()]),
        ),
        ("noise", noisy),
    ];
    for name in ["street", "oakland", "semantic3d"] {
        let ontology = Ontology::find(name).unwrap();
        let classes = ontology.classes().join(",");
        let expected = Found::new(level, &classes, &ontology);
        for (change, cloud) in &clouds {
            let found = Found::new(cloud, &classes, &ontology);
            let changed = (0..60_000).filter(|&point| found.label(point) != expected.label(point));
            let changed = changed.count();
            assert!(changed < 1800, "{name}, {change}: {changed} labels changed");
        }
    }
}

#[test]
fn a_segment_on_a_hill_has_its_place_in_the_input_and_its_height_above_the_ground() {
    let (mut cloud, at) = on_ground(&[column(20.0, 0.08, 0.0..5.0)]);
    cloud
        .points
        .iter_mut()
        .for_each(|point| point[2] += 0.4 * point[0]);
    let found = Found::new(&cloud, "ground,pole", &Ontology::find("street").unwrap());
    assert_eq!(
        [found.label(0), found.label(4999), found.label(at[0])],
        ["ground", "ground", "pole"]
    );
    assert!(found.ask(
        "?pole a street:Post ; kb:hasZ ?z ; kb:hasTop ?top FILTER(ABS(?z - 10.6) < 0.2 && ABS(?top - 5) < 0.2)"
    ));
}

#[test]
fn an_upper_storey_has_its_own_floor_and_table() {
    let plane = |[columns, rows]: [usize; 2], z: f32| {
        (0..columns * rows).map(move |i| [0.04 * (i / rows) as f32, 0.04 * (i % rows) as f32, z])
    };
    let storey = |z: f32| {
        [
            plane([100, 100], z),
            plane([40, 20], z + 0.75),
            plane([100, 100], z + 2.8),
        ]
    };
    let cloud = Cloud {
        points: [0.0, 3.1].into_iter().flat_map(storey).flatten().collect(),
        ..Cloud::default()
    };
    let found = Found::new(
        &cloud,
        "floor,table,ceiling",
        &Ontology::find("indoor").unwrap(),
    );
    for first in [0, 20_800] {
        let labels = [5050, 10_410, 15_850].map(|point| found.label(first + point));
        assert_eq!(labels, ["floor", "table", "ceiling"]);
    }
}

#[test]
fn nested_relations_reach_one_segment_further_each() {
    // A row of posts, each near the next, of which only the first is tall.
    let post = |index: u8| {
        column(
            5.5 + f32::from(index),
            0.08,
            0.0..if index == 0 { 5.0 } else { 2.0 },
        )
    };
    let (cloud, at) = on_ground(&Vec::from_iter((0..8).map(post)));
    let tall = "[ owl:onProperty kb:hasTop ; owl:someValuesFrom
        [ owl:onDatatype xsd:double ; owl:withRestrictions ( [ xsd:minInclusive 4 ] ) ] ]";
    let mut chain = tall.to_owned();
    for depth in 1..=3 {
        chain = format!(
            "[ owl:intersectionOf ( street:Post [ owl:onProperty kb:isNear ; owl:someValuesFrom {chain} ] ) ]"
        );
        let class = format!(
            ":Far a owl:Class ; kb:label 'far' ; kb:priority 99 ; owl:equivalentClass {chain} ."
        );
        let found = Found::new(
            &cloud,
            "ground,pole,far",
            &parse(&format!("{ON_STREET}{class}")),
        );
        assert_eq!(
            at.iter().rposition(|&point| found.label(point) == "far"),
            Some(depth)
        );
        assert_contains(&found.explain(at[depth]), &["Far (Far, priority 99): held"]);
    }
}

#[test]
fn clouds_with_no_extent_get_no_class_and_no_panic() {
    let ontology = Ontology::find("street").unwrap();
    for points in [
        vec![],
        vec![[1.0; 3]; 1000],
        vec![[0.0; 3], [30.0, -30.0, 9.0]],
    ] {
        let count = points.len();
        let found = Found::new(
            &Cloud {
                points,
                ..Cloud::default()
            },
            "ground,car,pole",
            &ontology,
        );
        assert!((0..count).all(|point| found.label(point).is_empty()));
    }
}

#[test]
fn an_asprs_code_stands_for_its_name() {
    let (cloud, at) = on_ground(&[column(20.0, 0.08, 0.0..5.0)]);
    let ontology = Ontology::covering(&["2", "pole"].map(String::from))
        .unwrap()
        .remove(0);
    let found = Found::new(&cloud, "2,pole", &ontology);
    assert_eq!([found.label(0), found.label(at[0])], ["2", "pole"]);
}

#[test]
fn a_scene_needs_only_some_of_the_classes_of_an_ontology() {
    let (cloud, _) = on_ground(&[]);
    for (name, classes) in [("street", "ground,vegetation"), ("oakland", "ground,pole")] {
        let found = Found::new(&cloud, classes, &Ontology::find(name).unwrap());
        assert_eq!(found.label(0), "ground");
    }
}
