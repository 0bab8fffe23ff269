//! The real Oakland scenes.

use std::fs;

use pointbench::Registry;
use pointbench::internals::experiment::Overrides;

use crate::support::{Workspace, assert_contains, data_dir, method, nearest, real_scene, setting};

#[test]
#[ignore = "needs the real data"]
fn the_scenes_have_their_published_sizes() {
    let urban = real_scene("oakland-urban");
    assert_eq!(urban.cloud().points.len(), 655_273);
    assert_eq!(
        urban.classes(),
        ["foliage", "wire", "pole", "ground", "facade"]
    );
    assert_eq!(
        urban.class_sizes(),
        [118_309, 2_367, 2_255, 438_140, 94_202]
    );
    assert_eq!(real_scene("oakland-tuning").cloud().points.len(), 189_045);
}

#[test]
#[ignore = "needs the real data"]
fn reduced_files_under_the_publishers_names_give_the_same_scene() {
    let scene = real_scene("oakland-tuning");
    let lines = scene
        .cloud()
        .points
        .iter()
        .zip(scene.truth().iter().flatten())
        .map(|(point, &class)| {
            let [x, y, z] =
                [0, 1, 2].map(|axis| scene.cloud().origin[axis] + f64::from(point[axis]));
            format!(
                "{x} {y} {z} {} 2\r\n",
                [1004, 1100, 1103, 1200, 1400][usize::from(class)]
            )
        });
    let lines: Vec<_> = lines.collect();
    let (validation, training) = lines.split_at(91_515);
    let workspace = Workspace::new("");
    workspace.write(
        "data/oakland/validation/oakland_part3_am.xyz_label_conf",
        &validation.concat(),
    );
    workspace.write(
        "data/oakland/training\\oakland_part3_an_training.xyz_label_conf",
        &training.concat(),
    );
    assert!(workspace.load("oakland-tuning").unwrap() == scene);
}

#[test]
#[ignore = "needs the real data"]
fn the_papers_figure_stands_only_beside_its_own_protocol() {
    let workspace = Workspace::new("datasets = ['oakland-urban']\nseeds = 1");
    fs::create_dir(workspace.path("data/oakland")).unwrap();
    for file in fs::read_dir(data_dir().join("oakland"))
        .unwrap()
        .map(Result::unwrap)
    {
        fs::copy(
            file.path(),
            workspace.path("data/oakland").join(file.file_name()),
        )
        .unwrap();
    }
    for (overrides, printed) in [
        (setting("labels", "5"), ""),
        (Overrides::default(), "49.9000"),
    ] {
        let registry = Registry::default().with_entry(method("forest", nearest));
        workspace.try_run(registry, &overrides).unwrap();
        assert_eq!(workspace.column("table.csv", "paper_mean_f"), [printed]);
    }
    let first = |column| {
        workspace.column("table.csv", column)[0]
            .parse::<f64>()
            .unwrap()
    };
    assert!((first("mean_f") - 49.9 - first("difference")).abs() < 1e-3);
    assert_contains(
        &workspace.output("table.md"),
        &[
            "| 79.8 | 82.2 | 4.3 | 4.3 | 91.4 | 67.5 |",
            "Yao et al. 2020, Table 1",
        ],
    );
}

#[test]
#[ignore = "needs the real data"]
fn the_first_draw_of_table_1_keeps_its_scores() {
    let workspace = Workspace::new("datasets = ['oakland-urban']\nseeds = 1\nrenders = false");
    let expected = [
        ("forest", 46.8),
        ("crf", 62.4),
        ("seg-aided", 64.7),
        ("pointnet", 57.6),
        ("pseudo", 62.5),
        ("pseudo-dist", 71.9),
    ];
    let methods = String::from_iter(expected.map(|(method, _)| format!(" --method {method}")));
    workspace.stdout(&format!(
        "run trial.toml --device cpu --data-dir {}{methods}",
        data_dir().display()
    ));
    let scores = workspace.column("table.csv", "mean_f");
    assert_eq!(scores.len(), expected.len());
    for (score, (method, expected)) in scores.iter().zip(expected) {
        // Training magnifies any difference in rounding between processors.
        let tolerance = if method.starts_with('p') { 2.0 } else { 0.1 };
        assert!(
            (score.parse::<f64>().unwrap() - expected).abs() < tolerance,
            "{method}: {score}"
        );
    }
}
