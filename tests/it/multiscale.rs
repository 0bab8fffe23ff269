//! The method `multiscale`, and draws by suggestion.

use std::collections::BTreeSet;

use pointbench::internals::experiment::Draw;

use pointbench::internals::metrics::Confusion;
use pointbench::{Context, LabelledPoint, Output, Point, Registry, Resources, SceneInfo, execute};

use crate::support::{Workspace, assert_contains, data_dir, method, nearest, real_scene};

#[test]
fn a_suggested_draw_is_answered_by_the_truth_and_is_as_large_as_a_random_one() {
    let workspace = Workspace::new(
        "datasets = ['street']\nmethods = ['forest']\nseeds = 1\n[set]\nscene_points = 4000\nlabels = [4, 6]\ndraw = ['random', 'suggested']",
    );
    assert_eq!(workspace.run(Registry::built_in()).failed, 0);
    assert_contains(
        &workspace.output("sweep-labels.svg"),
        &["draw=random", "draw=suggested"],
    );
    let store = workspace.store();
    for run in store.manifest("trial").unwrap().runs {
        let given = store.finished(&run.key).unwrap().suggested_draw;
        assert_eq!(given.is_some(), run.key.params["draw"] == "suggested");
        let wanted = run.key.params["labels"].parse::<usize>().unwrap() * run.scene.classes.len();
        assert!(given.is_none_or(|given| BTreeSet::from_iter(given).len() == wanted));
    }

    let workspace = Workspace::new("datasets = ['yard']\nseeds = 1\n[set]\ndraw = 'suggested'");
    let scene = workspace.load("yard").unwrap();
    let first = Draw::new(&scene, 3, 0).unwrap().task().labelled.to_vec();
    let checks = method("checks", move |task, _| {
        // The method's points are shuffled, so they are compared by position.
        let points = &scene.cloud().points;
        let in_scene = |point: &LabelledPoint| LabelledPoint {
            index: points
                .iter()
                .position(|own| *own == task.cloud.points[point.index])
                .unwrap(),
            ..*point
        };
        let labelled = Vec::from_iter(task.labelled.iter().map(in_scene));
        assert_eq!(labelled[..first.len()], first);
        assert_eq!(task.suggested, labelled.len() - first.len());
        assert!(
            labelled
                .iter()
                .all(|point| scene.truth()[point.index] == Some(point.class))
        );
        Ok(Output::scored(task.cloud.points.iter().map(|_| (0, 0.5))))
    });
    assert_eq!(
        workspace
            .run(Registry::default().with_entry(checks))
            .finished,
        1
    );
}

#[test]
fn a_method_without_confidences_cannot_suggest() {
    let workspace = Workspace::new(
        "datasets = ['street']\nseeds = 1\n[set]\nscene_points = 4000\nlabels = 5\ndraw = 'suggested'",
    );
    assert_eq!(
        workspace
            .run(Registry::default().with_entry(method("nearest", nearest)))
            .failed,
        1
    );
    assert_contains(&workspace.output("scores.csv"), &["no confidences"]);
}

#[test]
fn label_prints_the_sizes_in_use() {
    let workspace = Workspace::new("");
    let rows = (0..400).map(|n| format!("{},{},0\n", n % 20, n / 20));
    workspace.write("field.csv", &format!("x,y,z\n{}", String::from_iter(rows)));
    workspace.write("clicks.csv", "x,y,z,label\n1,1,0,grass\n18,18,0,path\n");
    for (option, sizes) in [
        ("", ["of 0.1 m", "to 3.2 m"]),
        (" --set voxel=0.5", ["of 0.5 m", "to 16 m"]),
    ] {
        let exit = workspace.command(&format!(
            "label field.csv --labels clicks.csv -o out.csv{option}"
        ));
        assert!(exit.status.success());
        assert_contains(&String::from_utf8_lossy(&exit.stderr), &sizes);
    }
}

#[test]
#[ignore = "needs the real data"]
fn more_rooms_or_a_view_through_a_window_cost_a_room_less_than_two_points() {
    let scene = real_scene("s3dis-sample");
    let room = scene.cloud();
    let registry = Registry::built_in();
    let entry = registry.get("multiscale").unwrap();
    let info = SceneInfo::new(scene.classes());
    let multiscale = entry
        .prepare(&entry.defaults(), info, &Resources::default())
        .unwrap();
    let mean_f = |extra: Vec<(Point, [u8; 3])>| {
        let mut cloud = room.clone();
        cloud.points.extend(extra.iter().map(|point| point.0));
        cloud
            .colours
            .as_mut()
            .unwrap()
            .extend(extra.iter().map(|point| point.1));
        let score = |seed| {
            let draw = Draw::new(&scene, 15, seed).unwrap();
            let mut task = draw.task();
            task.cloud = &cloud;
            let execution = execute(&multiscale, &task, &Context::new(seed)).unwrap();
            let pairs = scene
                .truth()
                .iter()
                .flatten()
                .copied()
                .zip(execution.output.labels);
            Confusion::count(task.classes.len(), pairs).mean_f()
        };
        (0..5).map(score).sum::<f64>() / 5.0
    };
    let coloured = room.points.iter().zip(room.colours.as_ref().unwrap());
    let moved = |shift: f32| {
        coloured
            .clone()
            .map(move |(&[x, y, z], &colour)| ([x + shift, y, z], colour))
    };
    let neighbours = [6.3, 12.6, 18.9].into_iter().flat_map(moved).collect();
    let far_away = moved(8.0)
        .step_by(30)
        .map(|(point, colour)| (point.map(|x| 5.0 * x), colour));
    let alone = mean_f(Vec::new());
    for score in [mean_f(neighbours), mean_f(far_away.collect())] {
        assert!(score > alone - 2.0, "{score} against {alone}");
    }
}

#[test]
#[ignore = "needs the real data"]
fn one_set_of_defaults_serves_a_street_a_room_and_an_aerial_tile() {
    let workspace = Workspace::new(
        "datasets = ['oakland-tuning', 's3dis-sample', 'aerial-ign']\nmethods = ['multiscale']\nseeds = 2\nrenders = false",
    );
    workspace.stdout(&format!(
        "run trial.toml --data-dir {}",
        data_dir().display()
    ));
    let scores = workspace.column("table.csv", "mean_f");
    for (score, min) in scores.iter().zip([87.0, 75.0, 65.0]) {
        assert!(score.parse::<f64>().unwrap() > min, "{scores:?}");
    }
    assert_eq!(scores.len(), 3);
}
