//! Rough draws, unlabelled points, and scenes of several files.

use std::sync::{Arc, Mutex};

use pointbench::internals::experiment::Overrides;
use pointbench::{Output, Registry};

use crate::support::{
    SCAN, Workspace, assert_contains, method, nearest, real_scene, scan, small_methods,
};

#[test]
fn the_new_keys_leave_the_key_of_a_default_run_alone() {
    let trial = "datasets = ['yard']\nmethods = ['nearest']\nseeds = 2\nrenders = false\n";
    let workspace = Workspace::new(trial);
    workspace.run(small_methods());
    let plain = "draw=random flavour=plain labels=15 radius=0.5 steps=1";
    assert_eq!(workspace.column("scores.csv", "params"), [plain; 2]);

    let sweeps =
        "[set]\nlabel_noise = [0, 0.3]\nlabel_spread = [0.5, 1]\nunlabelled = ['drop', 'keep']";
    workspace.write("trial.toml", &format!("{trial}{sweeps}"));
    let counts = workspace.run(small_methods());
    assert_eq!((counts.reused, counts.finished), (2, 14));
    for key in [
        "label_noise-on-yard",
        "label_spread-on-yard-keep",
        "unlabelled",
    ] {
        assert_contains(&workspace.output(&format!("sweep-{key}.svg")), &["Mean F"]);
    }
    let rows = workspace.column("scores.csv", "params");
    for (params, f) in rows.iter().zip(workspace.column("scores.csv", "mean_f")) {
        assert_eq!(params.contains("label_noise"), f != "100.0000", "{params}");
    }
}

#[test]
fn unlabelled_points_reach_the_method_and_are_never_drawn_asked_or_scored() {
    let workspace = Workspace::new(
        "datasets = ['yard']\nseeds = 1\n[set]\nlabels = 2\nunlabelled = 'keep'\nsuggest_rounds = 3\nsuggest_count = 4",
    );
    let strays = String::from_iter((0..40).map(|x| format!("{x} 3 25 9999 2\n")));
    workspace.write(SCAN, &(scan() + &strays));
    let sizes = Arc::new(Mutex::new(Vec::new()));
    let seen = sizes.clone();
    let watcher = method("watcher", move |task, context| {
        assert_eq!(task.cloud.points.len(), 121);
        for point in task.labelled {
            let height = f64::from(task.cloud.points[point.index][2]) + task.cloud.origin[2];
            assert_eq!(height, 50.0 * f64::from(point.class));
        }
        seen.lock().unwrap().push(task.labelled.len());
        let labels = nearest(task, context)?.labels;
        Ok(Output::scored(
            labels.into_iter().flatten().map(|class| (class, 0.5)),
        ))
    });
    assert_eq!(
        workspace
            .run(Registry::default().with_entry(watcher))
            .finished,
        1
    );
    assert_eq!(*sizes.lock().unwrap(), [4, 8, 12, 16]);
    let scored = workspace.column("confusion.csv", "points");
    assert_eq!(
        scored
            .iter()
            .map(|count| count.parse::<usize>().unwrap())
            .sum::<usize>(),
        80 - 16
    );

    let export = "export --dataset yard --catalogue catalogue.toml -o out.csv --set unlabelled=";
    let count = |mode: &str, ending: &str| {
        workspace.stdout(&format!("{export}{mode}"));
        let text = std::fs::read_to_string(workspace.path("out.csv")).unwrap();
        text.lines().filter(|line| line.ends_with(ending)).count()
    };
    assert_eq!(
        [
            count("drop", ",,,0"),
            count("keep", ",,,0"),
            count("other", ",other,0")
        ],
        [0, 41, 26]
    );
}

#[test]
fn a_scene_is_a_folder_or_a_list_and_a_pattern_takes_the_members_that_are_there() {
    let workspace = Workspace::new(
        "datasets = ['yard']\nmethods = ['nearest']\nseeds = 1\nrenders = false\n[set]\nlabels = 1",
    );
    let tile =
        |x: u8| format!("x,y,z,label\n{x},0,0,lawn\n{x},1,0,lawn\n{x},0,9,roof\n{x},1,9,roof\n");
    workspace.write("data/tiles/T_1.csv", &tile(1));
    workspace.write("data/tiles/b.2.csv", &tile(2).replace("roof", "tree"));
    workspace.write("data/tiles/README.md", "Two tiles.");
    let entry = |name, path| format!("['{name}']\nradius = 1\nsource.cloud.file = {path}\n");
    let entries = [
        entry("folder", "'tiles'"),
        entry("list", "['tiles/T_1.csv', 'tiles/b.2.csv']"),
        entry("tile-*", "'tiles/*.csv'"),
        entry("gone-*", "'gone/*.csv'"),
    ];
    workspace.write("catalogue.toml", &entries.concat());
    let [folder, list] = ["folder", "list"].map(|name| workspace.load(name).unwrap());
    assert_eq!(folder.classes(), ["lawn", "roof", "tree"]);
    assert_eq!(folder.class_sizes(), [4, 2, 2]);
    assert_eq!(folder.content_hash(), list.content_hash());

    let run = |patterns: &[&str]| {
        let datasets = patterns.iter().map(|&pattern| pattern.into()).collect();
        workspace.try_run(
            small_methods(),
            &Overrides {
                datasets,
                ..Overrides::default()
            },
        )
    };
    assert_eq!(run(&["tile-*", "gone-*"]).unwrap().finished, 2);
    assert_eq!(
        workspace.column("scores.csv", "dataset"),
        ["tile-T_1", "tile-b.2", "gone-*"]
    );
    assert_contains(&workspace.column("scores.csv", "status")[2], &["not run"]);
    assert_contains(
        &run(&["tiel-*"]).unwrap_err().to_string(),
        &["nearest is `tile-*`"],
    );
}

#[test]
#[ignore = "needs the real data"]
fn the_tuning_scenes_with_unlabelled_points_load() {
    for (name, points) in [("rellis", 77_708), ("aerial-lidarhd", 417_106)] {
        let scene = real_scene(name);
        assert_eq!(scene.truth().len(), points);
        assert!(scene.truth().contains(&None), "{name}");
    }
}
