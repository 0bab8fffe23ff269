//! `label` on folders, and on files that it works through in pieces.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use pointbench::internals::engine::{Fitted, Training, Weights};
use pointbench::internals::labelling::{Destinations, Request, label};
use pointbench::{Context, Method, MethodError, Output, Registry, Resources, Setup, Task, config};

use super::town::{self, Point, classes, stderr, tile, town};
use crate::support::{Workspace, assert_contains};

const FOREST: &str = "--labels clicks.csv --method forest --set trees=5";

/// Checks that the nine tiles in `folder` have the classes of their points in `whole`.
#[track_caller]
fn assert_same(workspace: &Workspace, points: &[Point], whole: &str, folder: &str, buffer: f64) {
    let labelled = points.iter().zip(classes(workspace, whole));
    let labelled = Vec::from_iter(labelled.map(|(point, class)| (point.0, class)));
    for index in 0..9 {
        let expected = tile(&labelled, index, buffer)
            .into_iter()
            .map(|point| point.1);
        let found = classes(workspace, &format!("{folder}/{index}.las"));
        assert!(expected.eq(found), "tile {index} of {folder}");
    }
}

#[test]
fn nine_tiles_get_the_labels_of_the_whole_scan() {
    let points = town(4000);
    let workspace = town::workspace(&points);
    for index in 0..9 {
        let name = format!("buffered/{index}.las");
        town::write(&workspace, &name, 6, &tile(&points, index, 4.0));
    }
    workspace.write("tiles/notes.txt", "flown in May\n");
    workspace.stdout(&format!("train whole.las {FOREST} -o town.model"));
    for (how, folder, buffer) in [
        ("--labels clicks.csv --set trees=5", "tiles", 0.0),
        ("--model town.model", "tiles", 0.0),
        ("--model town.model", "buffered", 4.0),
        ("--model town.model --max-points 2000", "tiles", 0.0),
        (&format!("{FOREST} --max-points 3000"), "tiles", 0.0),
    ] {
        let table = workspace.stdout(&format!("label whole.las {how} -o out.las"));
        let in_tiles = workspace.stdout(&format!("label {folder} {how} -o out"));
        assert_same(&workspace, &points, "out.las", "out", buffer);
        assert!(buffer > 0.0 || table == in_tiles, "{table}{in_tiles}");
    }
}

#[test]
fn a_bad_tile_stops_no_other() {
    let workspace = town::workspace(&town(2000));
    let bytes = fs::read(workspace.path("tiles/4.las")).unwrap();
    workspace.write("tiles/4.las", &bytes[..bytes.len() / 2]);
    let command = format!("label tiles {FOREST} -o out");
    let messages = stderr(&workspace, &command, 1);
    assert_contains(
        &messages,
        &[
            "4.las: ",
            "cut off",
            "clicks are not used",
            "1 of the 9 files",
        ],
    );
    let exists = |index| workspace.path(&format!("out/{index}.las")).exists();
    assert_eq!(Vec::from_iter((0..9).filter(|&index| !exists(index))), [4]);
}

#[test]
fn only_an_output_of_the_same_inputs_counts_as_done() {
    let points = town(2000);
    let workspace = town::workspace(&points);
    let written = |options: &str| {
        let messages = stderr(
            &workspace,
            &format!("label tiles {FOREST}{options} -o out"),
            0,
        );
        messages.matches("wrote ").count()
    };
    assert_eq!([written(""), written("")], [9, 0]);
    fs::remove_file(workspace.path("out/1.las")).unwrap();
    workspace.write("out/2.las", "something else");
    assert_eq!(written(""), 2);

    workspace.write("clicks.csv", &town::clicks(&points[100..]));
    assert_eq!(written(""), 9);
    town::write(&workspace, "tiles/0.las", 6, &tile(&points, 0, 0.0));
    assert_eq!(written(""), 0);
    town::write(
        &workspace,
        "tiles/0.las",
        6,
        &tile(&points[1..1900], 0, 0.0),
    );
    assert_eq!(
        [
            written(""),
            written(" --seed 1"),
            written(" --seed 1 --preserve 2")
        ],
        [9; 3]
    );
}

#[test]
fn shards_write_each_file_once() {
    let points = town(3000);
    let workspace = town::workspace(&points);
    let how = format!("{FOREST} --max-points 2000");
    workspace.stdout(&format!("label whole.las {how} -o out.las"));
    for shard in [2, 1, 3] {
        let messages = stderr(
            &workspace,
            &format!("label tiles {how} --shard {shard}/3 -o out"),
            0,
        );
        assert_eq!(messages.matches("wrote ").count(), 3);
    }
    assert_same(&workspace, &points, "out.las", "out", 0.0);
}

#[test]
fn scans_in_their_own_frames_are_not_neighbours() {
    let workspace = Workspace::new("");
    let points = town(3000);
    for (name, part) in ["a", "b"].into_iter().zip(points.chunks(1500)) {
        town::write(&workspace, &format!("sweeps/{name}.las"), 6, part);
    }
    let messages = stderr(
        &workspace,
        "train sweeps --method forest --set trees=5 -o m.model",
        0,
    );
    assert_contains(&messages, &["a.las overlaps", "(2 in all)"]);
    workspace.stdout("label sweeps --model m.model -o out");
    workspace.stdout("label sweeps/b.las --model m.model -o b.las");
    assert!(
        fs::read(workspace.path("out/b.las")).unwrap()
            == fs::read(workspace.path("b.las")).unwrap()
    );
}

#[test]
fn a_folder_never_replaces_an_input() {
    let workspace = town::workspace(&town(500));
    workspace.write(
        "more/0.las",
        &fs::read(workspace.path("tiles/0.las")).unwrap(),
    );
    fs::create_dir(workspace.path("empty")).unwrap();
    for (arguments, cause) in [
        ("tiles -o tiles", "also an input"),
        ("tiles/0.las -o tiles", "also an input"),
        ("tiles more -o out", "would be written to it"),
        ("tiles -o out.laz", "give -o a folder"),
        ("empty -o out", "has no file that ends in"),
        ("whole.las --shard 1/2 -o out.laz", "this is one file"),
    ] {
        let message = super::error(&workspace, &format!("label {arguments} {FOREST}"));
        assert_contains(&message, &[cause]);
    }
}

config! {
    /// Its class is the parity of the number of points within its margin, so one missing neighbour shows.
    #[derive(Copy)]
    struct Parity {}
}

static PREDICTIONS: AtomicUsize = AtomicUsize::new(0);
static LARGEST: AtomicUsize = AtomicUsize::new(0);
static FAILING: AtomicUsize = AtomicUsize::new(usize::MAX);

impl Method for Parity {
    const NAME: &str = "parity";
    const SUMMARY: &str = "";
    const HAS_MODEL: bool = true;
    type Config = Self;

    fn prepare(config: &mut Self, _: &mut Setup) -> Result<Self, MethodError> {
        Ok(*config)
    }

    fn run(&self, task: &Task, _: &Context) -> Result<Output, MethodError> {
        let points = &task.cloud.points;
        let is_near = |one: &[f32; 3], other: &[f32; 3]| {
            (0..2).all(|axis| (one[axis] - other[axis]).abs() < 1.505)
        };
        let count = |one| points.iter().filter(|other| is_near(one, other)).count();
        Ok(points
            .iter()
            .map(|point| (count(point) % 2) as u8)
            .collect())
    }

    fn fit(&self, _: &Training, _: &Context) -> Result<Fitted, MethodError> {
        Ok(Fitted {
            margin: 1.505,
            ..Fitted::default()
        })
    }

    fn predict(&self, _: &Weights, task: &Task, context: &Context) -> Result<Output, MethodError> {
        LARGEST.fetch_max(task.cloud.points.len(), Ordering::SeqCst);
        if PREDICTIONS.fetch_add(1, Ordering::SeqCst) == FAILING.load(Ordering::SeqCst) {
            return Err(MethodError::failed("interrupted"));
        }
        self.run(task, context)
    }
}

#[test]
fn pieces_have_their_whole_margin_and_are_not_labelled_twice() {
    let workspace = town::workspace(&town(3000));
    let registry = Registry::default().with::<Parity>();
    let run = |output: &str, max_points| {
        let request = Request {
            clouds: &[workspace.path("whole.las")],
            clicks: &[workspace.path("clicks.csv")],
            label_field: None,
            axes: Default::default(),
            cameras: None,
            method: registry.get("parity").unwrap(),
            model: None,
            preserve: &[],
            max_points,
            settings: &[],
            context: &Context::new(0),
            resources: &Resources::default(),
        };
        let destinations = Destinations {
            cloud: &workspace.path(output),
            preview: None,
            keep: None,
            shard: None,
        };
        let is_ok = label(request, destinations).is_ok();
        (is_ok, PREDICTIONS.swap(0, Ordering::SeqCst))
    };
    assert_eq!(run("at-once.las", 3000), (true, 0));
    let (_, pieces) = run("in-pieces.las", 1000);
    assert!(pieces >= 4 && LARGEST.load(Ordering::SeqCst) <= 1000);
    let expected = classes(&workspace, "at-once.las");
    assert!(classes(&workspace, "in-pieces.las") == expected);

    FAILING.store(3, Ordering::SeqCst);
    assert_eq!(run("out/", 1000), (false, 4));
    FAILING.store(usize::MAX, Ordering::SeqCst);
    assert_eq!(run("out/", 1000), (true, pieces - 3));
    assert!(classes(&workspace, "out/whole.las") == expected);
}

#[test]
fn training_reads_only_the_surroundings_of_the_clicks() {
    let near = town(1500);
    let far = Vec::from_iter(
        town(3000)
            .iter()
            .map(|&([x, y, z], class)| ([x + 400.0, y, z], class)),
    );
    let workspace = town::workspace(&near);
    town::write(&workspace, "wider.las", 6, &[&near[..], &far].concat());
    for name in ["whole", "wider"] {
        workspace.stdout(&format!(
            "train {name}.las {FOREST} --max-points 2000 -o {name}.model"
        ));
    }
    let model = |name| fs::read(workspace.path(name)).unwrap();
    assert!(model("whole.model") == model("wider.model"));
}

#[test]
fn a_method_without_clicks_chooses_alike_for_tiles_and_the_whole() {
    let points = town(6000);
    let workspace = town::workspace(&points);
    let table = workspace.stdout("label whole.las --method knowledge -o out.las");
    assert_eq!(
        workspace.stdout("label tiles --method knowledge -o out"),
        table
    );
    assert_same(&workspace, &points, "out.las", "out", 0.0);
}
