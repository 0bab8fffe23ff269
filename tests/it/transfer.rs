//! Experiments that train on some scenes and are scored on others.

use std::fmt::Write;
use std::fs;
use std::process::Output as Exit;

use pointbench::internals::experiment::Overrides;
use pointbench::{
    Context, Fitted, Method, MethodError, Output, Radius, Registry, Setup, Task, Training, Weights,
};

use crate::support::{Workspace, assert_contains, setting, small_methods, zip};

/// Learns the height of each class's first label, and gives a point the class with the nearest.
struct Height;

impl Method for Height {
    const NAME: &'static str = "height";
    const SUMMARY: &'static str = "";
    const HAS_MODEL: bool = true;
    type Config = Radius;

    fn prepare(_: &mut Radius, _: &mut Setup) -> Result<Self, MethodError> {
        Ok(Self)
    }

    fn run(&self, task: &Task, _: &Context) -> Result<Output, MethodError> {
        let mut heights = vec![f32::MAX; task.classes.len()];
        learn(task, &mut heights);
        assert!(!heights.contains(&f32::MAX), "every class has a label");
        Ok(label(task, &heights))
    }

    fn fit(&self, training: &Training, _: &Context) -> Result<Fitted, MethodError> {
        let mut heights = vec![f32::MAX; training.classes.len()];
        training.for_each(|task, _| {
            learn(task, &mut heights);
            Ok(())
        })?;
        let mut weights = Weights::default();
        weights.insert("heights", &heights);
        Ok(Fitted {
            weights,
            ..Fitted::default()
        })
    }

    fn predict(&self, weights: &Weights, task: &Task, _: &Context) -> Result<Output, MethodError> {
        assert!(task.labelled.is_empty());
        Ok(label(task, &weights.get("heights")?))
    }
}

fn height(task: &Task, point: usize) -> f32 {
    task.cloud.points[point][2] + task.cloud.origin[2] as f32
}

fn learn(task: &Task, heights: &mut [f32]) {
    for point in task.labelled {
        heights[usize::from(point.class)] = height(task, point.index);
    }
}

fn label(task: &Task, heights: &[f32]) -> Output {
    let nearest = |point| {
        let gap = |class: &u8| {
            (heights[usize::from(*class)] - height(task, point))
                .abs()
                .to_bits()
        };
        (0..heights.len() as u8).min_by_key(gap)
    };
    (0..task.cloud.points.len()).map(nearest).collect()
}

fn methods() -> Registry {
    small_methods().with::<Height>()
}

/// A file with so many points of each class at its height.
fn tile(classes: &[(&str, usize, u8)]) -> String {
    let mut text = "x,y,z,label\n".to_owned();
    for (name, points, z) in classes {
        (0..*points)
            .for_each(|point| writeln!(text, "{},{},{z},{name}", point % 10, point / 10).unwrap());
    }
    text
}

/// No tile has every class. Only `test-b` has a pond, which is as low as the lawn.
fn tiles(settings: &str) -> Workspace {
    let workspace = Workspace::new(&format!(
        "train = ['tile-train-*']\ndatasets = ['tile-test-*']\nmethods = ['height', 'nearest']\nseeds = 2\n{settings}"
    ));
    workspace.write("catalogue.toml", "['tile-*']\nradius = 1\nsource.cloud.file = 'tiles/*.csv'\n[all]\nradius = 1\nsource.cloud.file = 'tiles'");
    for (name, classes) in [
        ("train-a", &[("lawn", 100, 0), ("tree", 10, 5)][..]),
        ("train-b", &[("lawn", 60, 0), ("roof", 30, 9)]),
        ("test-a", &[("roof", 20, 9), ("tree", 40, 5)]),
        (
            "test-b",
            &[("lawn", 30, 0), ("pond", 10, 0), ("tree", 5, 5)],
        ),
    ] {
        workspace.write(&format!("data/tiles/{name}.csv"), &tile(classes));
    }
    workspace
}

fn models(workspace: &Workspace) -> Vec<std::time::SystemTime> {
    let files = fs::read_dir(workspace.path("results/.store/models"))
        .unwrap()
        .flatten();
    let models = files.filter(|file| file.path().extension().is_none());
    let mut written =
        Vec::from_iter(models.map(|file| file.metadata().unwrap().modified().unwrap()));
    written.sort();
    written
}

/// The cells of the first line of `table.md` that has these `settings`.
fn cells(workspace: &Workspace, settings: &str) -> Vec<String> {
    let table = workspace.output("table.md").replace('\\', "");
    let line = table
        .lines()
        .find(|line| line.starts_with(&format!("| height | {settings} |")));
    line.unwrap_or_else(|| panic!("{table}"))
        .split('|')
        .map(|cell| cell.trim().to_owned())
        .skip(4)
        .collect()
}

#[test]
fn the_score_is_from_one_confusion_matrix_over_all_test_scenes() {
    let workspace = tiles("");
    assert_eq!(workspace.run(methods()).finished, 4);
    // The IoU is 30/40 for the lawn, 0 for the pond, and 1 for the rest.
    assert_eq!(
        workspace.column("scores.csv", "mean_iou"),
        ["68.7500", "68.7500", "", ""]
    );
    assert_contains(
        &workspace.column("scores.csv", "status")[2],
        &["not applicable: it has no model"],
    );
    assert_eq!(
        workspace.column("confusion.csv", "points")[..4],
        ["30", "45", "20", "10"]
    );
    assert_eq!(workspace.column("test-scenes.csv", "mean_f")[0], "100.0000");
    assert_contains(
        &workspace.output("table.md"),
        &["trained on 2 scenes, 2 test scenes, 105 points"],
    );
    assert!(
        workspace
            .path("results/trial/labels-on-tile-test-b.png")
            .exists()
    );

    workspace.stdout("export results/trial --catalogue catalogue.toml --dataset tile-test-a --method height -o a.csv");
    let exported = fs::read_to_string(workspace.path("a.csv")).unwrap();
    assert_eq!(
        [",9.0,roof,roof,0", ",5.0,tree,tree,0"].map(|end| exported.matches(end).count()),
        [20, 40]
    );
}

#[test]
fn each_budget_has_its_number_of_labels() {
    let workspace = tiles(
        "renders = false\n[set]\nlabels = [1, 20, '10%', 'all']\nlabel_scope = ['scene', 'total']",
    );
    assert_eq!(workspace.run(methods()).failed, 0);
    for (labels, counts) in [
        ("1", ["4", "3"]),
        ("20", ["70", "50"]),
        ("10%", ["20", "20"]),
        ("all", ["200", "200"]),
    ] {
        let count =
            |scope| cells(&workspace, &format!("label_scope={scope} labels={labels}")).remove(0);
        assert_eq!(["scene", "total"].map(count), counts, "{labels}");
    }
}

#[test]
fn a_share_of_one_scene_may_lack_a_class() {
    let workspace = tiles("");
    workspace.write(
        "trial.toml",
        "datasets = ['tile-train-a']\nmethods = ['height']\nseeds = 12\n[set]\nlabels = '5%'",
    );
    assert_eq!(workspace.run(methods()).finished, 12);
    assert_eq!(cells(&workspace, "labels=5%")[0], "6");
    let scores = workspace.column("scores.csv", "mean_f");
    assert!(
        scores.contains(&"100.0000".to_owned()) && scores.iter().any(|f| f.starts_with("47.")),
        "{scores:?}"
    );
    let all = workspace.try_run(methods(), &setting("labels", "all"));
    assert_contains(&all.unwrap_err().to_string(), &["`labels=all` is too many"]);
}

#[test]
fn a_model_is_fitted_once_in_one_shard_and_again_when_a_training_scene_changes() {
    let workspace = tiles("renders = false");
    for (shard, fitted) in [("1/2", 1), ("2/2", 2)] {
        let overrides = Overrides {
            shard: shard.parse().ok(),
            ..Overrides::default()
        };
        assert_eq!(
            workspace.try_run(methods(), &overrides).unwrap().finished,
            2
        );
        assert_eq!(models(&workspace).len(), fitted);
    }
    assert_eq!(
        workspace.column("scores.csv", "mean_iou")[..2],
        ["68.7500"; 2]
    );

    let before = models(&workspace);
    workspace.write("data/tiles/test-c.csv", &tile(&[("roof", 7, 9)]));
    let counts = workspace.run(methods());
    assert_eq!(
        (counts.reused, counts.finished, models(&workspace)),
        (4, 2, before)
    );

    workspace.write("data/tiles/train-b.csv", &tile(&[("roof", 30, 9)]));
    assert_eq!(
        (workspace.run(methods()).finished, models(&workspace).len()),
        (6, 4)
    );
}

#[test]
fn nothing_is_both_trained_on_and_scored() {
    let workspace = tiles("");
    workspace.write(
        "data/tiles/copy.csv",
        &fs::read(workspace.path("data/tiles/train-a.csv")).unwrap(),
    );
    for scene in ["tile-train-a", "tile-*", "all", "tile-copy"] {
        let overrides = Overrides {
            datasets: vec![scene.into()],
            ..Overrides::default()
        };
        let error = workspace.try_run(methods(), &overrides).unwrap_err();
        assert_contains(
            &error.to_string(),
            &["`tile-train-a` is in `train`", "both trained on and scored"],
        );
    }
    assert!(!workspace.path("results").exists());
}

#[test]
fn a_sweep_must_apply_to_every_test_scene() {
    let datasets = vec!["tile-test-a".into(), "street".into()];
    let overrides = Overrides {
        datasets,
        ..setting("scene_seed", "1,2")
    };
    let error = tiles("").try_run(methods(), &overrides).unwrap_err();
    assert_contains(&error.to_string(), &["only some test scenes"]);
}

fn errors(exit: &Exit) -> String {
    String::from_utf8_lossy(&exit.stderr).into_owned()
}

#[test]
fn the_built_in_protocols_are_not_run_without_their_data() {
    let workspace = Workspace::new("");
    for name in [
        "s3dis-area5",
        "s3dis-6fold",
        "semantic3d-held-out",
        "transfer",
    ] {
        let exit = workspace.command(&format!("run {name}"));
        assert!(!exit.status.success());
        let table = String::from_utf8_lossy(&exit.stdout);
        assert!(
            table.contains("data not present") && table.contains("not run"),
            "{table}{}",
            errors(&exit)
        );
    }
}

/// The lines of a patch of floor, or of a wall beside it, at a place of its own.
fn surface(is_wall: bool, place: usize, tail: &str) -> String {
    let line = |point: usize| {
        let (along, across) = (
            place as f32 + 0.05 * (point % 20) as f32,
            0.05 * (point / 20) as f32,
        );
        match is_wall {
            false => format!("{along} {across} 0 {tail}\n"),
            true => format!("{along} 3 {} {tail}\n", 1.0 + across),
        }
    };
    (0..200).map(line).collect()
}

/// Runs a built-in experiment with a small forest, and returns its tables.
fn run_forest(workspace: &Workspace, name: &str, labels: &str) -> String {
    workspace.stdout(&format!(
        "run {name} --method forest --seeds 1 --set trees=5 --set labels={labels}"
    ))
}

#[test]
fn the_folds_of_s3dis_take_the_rooms_of_its_archive() {
    let workspace = Workspace::new("");
    let mut members = Vec::new();
    for (place, (area, room)) in (1..=6)
        .map(|area| (area, "office_1"))
        .chain([(5, "WC_2")])
        .enumerate()
    {
        for (class, is_wall) in [("floor", false), ("wall", true)] {
            let name = format!(
                "Stanford3dDataset_v1.2_Aligned_Version/Area_{area}/{room}/Annotations/{class}_1.txt"
            );
            members.push((name, surface(is_wall, place, "9 9 9")));
        }
    }
    let members = Vec::from_iter(members.iter().map(|(name, text)| (&name[..], &text[..])));
    workspace.write("data/s3dis/release.zip", &zip(&members));
    let table = run_forest(&workspace, "s3dis-area5", "1,all");
    assert_contains(
        &table,
        &[
            "s3dis-area5 (trained on 5 scenes, 2 test scenes, 800 points)",
            " 10 ",
            " 2000 ",
            "100.0",
        ],
    );
    let table = run_forest(&workspace, "s3dis-6fold", "all");
    assert_contains(
        &table,
        &[
            "Summary of 6 scenes",
            "Pooled mIoU",
            "s3dis-area1 (trained on 6 scenes, 400 points)",
        ],
    );
    let summary =
        fs::read_to_string(workspace.path("results/s3dis-6fold/across-scenes.csv")).unwrap();
    assert_contains(&summary, &[",6,100.0000,,100.0000,"]);
}

fn write_scan(workspace: &Workspace, name: &str, place: usize) {
    let points = [false, true].map(|is_wall| surface(is_wall, place, "-900 9 9 9"));
    workspace.write(&format!("data/semantic3d/{name}.txt"), &points.concat());
    let labels = "0\n".repeat(10) + &"1\n".repeat(190) + &"5\n".repeat(200);
    workspace.write(&format!("data/semantic3d/{name}.labels"), &labels);
}

#[test]
fn semantic3d_is_split_once_all_its_scans_are_there() {
    let workspace = Workspace::new("");
    let scans = [
        ("bildstein", &[1, 3, 5][..]),
        ("domfountain", &[1, 2, 3]),
        ("neugasse", &[1]),
        ("untermaederbrunnen", &[1, 3]),
        ("sg27", &[1, 2, 4, 5, 9]),
        ("sg28", &[4]),
    ];
    let names = scans.iter().flat_map(|&(place, stations)| {
        let kind = if place.starts_with("sg") { "" } else { "_xyz" };
        stations
            .iter()
            .map(move |station| format!("{place}_station{station}{kind}_intensity_rgb"))
    });
    for (place, name) in names.enumerate() {
        if place == 14 {
            assert_contains(
                &errors(&workspace.command("run semantic3d-held-out")),
                &["not run", "sg28-4"],
            );
        }
        write_scan(&workspace, &name, place);
    }
    assert_contains(
        &run_forest(&workspace, "semantic3d-held-out", "1"),
        &["trained on 13 scenes, 2 test scenes", " 26 "],
    );
}

#[test]
fn a_sampled_scan_is_scored_on_its_raw_points() {
    let workspace = Workspace::new(
        "train = ['scan-a']\ndatasets = ['scan-b']\nmethods = ['height']\nseeds = 1\nrenders = false",
    );
    workspace.write(
        "catalogue.toml",
        "['scan-*']\nradius = 1\n['scan-*'.source.semantic3d]\nfolder = 'semantic3d'\nscan = '*'\nsample = 50\n\
         classes = [{ name = 'cars', codes = [8] }, { name = 'wall', codes = [5] }, { name = 'road', codes = [1] }]",
    );
    write_scan(&workspace, "a", 0);
    write_scan(&workspace, "b", 5000);
    workspace.run(methods());
    assert_eq!(workspace.column("confusion.csv", "points"), ["200", "190"]);
    assert_eq!(workspace.column("confusion.csv", "label"), ["wall", "road"]);
}
