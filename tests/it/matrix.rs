//! Every method on one scene of each kind, as one table.

use std::fmt::Write;

use pointbench::Registry;

use crate::support::{CATALOGUE, Workspace, assert_contains, small_methods, street};

/// The simulated street, in the format and with the codes of Semantic3D.
fn write_scan(workspace: &Workspace) {
    let scene = street(4000);
    let (cloud, mut points, mut labels) = (scene.cloud(), String::new(), String::new());
    let attributes = cloud
        .colours
        .iter()
        .flatten()
        .zip(scene.truth().iter().flatten());
    for ([x, y, z], ([red, green, blue], &class)) in cloud.points.iter().zip(attributes) {
        writeln!(points, "{x} {y} {z} -900 {red} {green} {blue}").unwrap();
        writeln!(labels, "{}", [8, 4, 3, 1, 6, 5][usize::from(class)]).unwrap();
    }
    let name = "data/semantic3d/neugasse_station1_xyz_intensity_rgb";
    workspace.write(&format!("{name}.txt"), &points);
    workspace.write(&format!("{name}.labels"), &labels);
}

#[test]
fn every_method_labels_a_scan_in_the_format_of_semantic3d() {
    let workspace = Workspace::new(
        "datasets = ['semantic3d-neugasse1']\nseeds = 1\nrenders = false\nmatrix = true\n[set]\nlabels = 10\n\
         epoch = 256\nfallback = 100\nencoder = 'small'\ndecoder_updates = 100\nsightings = 2",
    );
    write_scan(&workspace);
    let tally = workspace.run(Registry::built_in());
    assert_eq!(
        tally.finished,
        Registry::built_in().iter().count(),
        "{}",
        workspace.output("table.md")
    );
    // Chance would give under 20.
    for score in workspace.column("scores.csv", "mean_f") {
        assert!(
            score.parse::<f64>().unwrap() > 25.0,
            "{}",
            workspace.output("matrix.md")
        );
    }
    assert_contains(
        &workspace.output("matrix.md"),
        &["supervision=labels training=frozen views=virtual"],
    );
}

#[test]
fn no_cell_is_empty_and_each_gap_has_its_reason() {
    let workspace = Workspace::new(
        "datasets = ['yard', 's3dis-area3-office1']\nmethods = ['forest', 'knowledge', 'multiview']\n\
         seeds = 2\nmatrix = true\n[set]\nlabels = 3",
    );
    let catalogue = CATALOGUE.replace("radius = 0.5", "radius = 0.5\ntuning = true");
    workspace.write("catalogue.toml", &catalogue);
    workspace.run(Registry::built_in());
    let table = workspace.output("matrix.md").replace('\\', "");
    let row = |method: &str| {
        table
            .lines()
            .find(|line| line.starts_with(&format!("| {method} ")))
            .unwrap()
    };
    assert_contains(row("forest"), &[" ± ", "data not present [2]"]);
    assert_contains(
        row("knowledge"),
        &["not applicable [3]", "data not present [2]"],
    );
    assert_contains(row("multiview"), &["not run [4]"]);
    assert_contains(
        &table,
        &[
            "[1] defaults were chosen on this scene",
            "[2] not run: scene",
            "[3] not applicable: no built-in ontology",
            "[4] not run: the weights",
        ],
    );
    assert_contains(
        &workspace.output("matrix.svg"),
        &[">yard<", "(tuned on)", ">knowledge<", ">n/a<", "Mean F (%)"],
    );
    assert_contains(
        &workspace.output("index.html"),
        &["No method has a score on s3dis-area3-office1."],
    );
    assert_contains(
        &workspace.output("table.tex"),
        &[r"\label{tab:trial:all-scenes}", "(tuned on)"],
    );
}

#[test]
fn a_variant_adds_rows_to_its_own_method_and_scenes() {
    let trial = |method| {
        format!(
            "datasets = ['yard', 'street']\nseeds = 1\nrenders = false\n[set]\nlabels = 3\nscene_points = 2000\nsteps = 5\n\
             [[variant]]\nmethod = '{method}'\ndatasets = ['yard']\nset = {{ steps = [6, 7] }}"
        )
    };
    let workspace = Workspace::new(&trial("first"));
    workspace.run(small_methods());
    assert_eq!(
        workspace.column("table.csv", "method"),
        ["nearest", "first", "first", "first", "nearest", "first"]
    );
    assert_contains(&workspace.column("table.csv", "settings")[3], &["steps=7"]);

    let misspelt = Workspace::new(&trial("frist")).try_run(small_methods(), &Default::default());
    assert_contains(
        &misspelt.unwrap_err().to_string(),
        &["[[variant]]", "`first`"],
    );
}
