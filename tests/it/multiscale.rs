//! The method `multiscale`, and draws by suggestion.

use std::collections::BTreeSet;

use pointbench::internals::experiment::Draw;
use pointbench::{LabelledPoint, Output, Registry};

use crate::support::{Workspace, assert_contains, data_dir, method, nearest};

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
                .all(|point| scene.truth()[point.index] == point.class)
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
