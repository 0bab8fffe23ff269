//! Bad input gets a clear error before any run starts.

use pointbench::internals::experiment::Overrides;

use crate::support::{CATALOGUE, SCAN, Workspace, assert_contains, scan, setting, small_methods};

const TRIAL: &str = "datasets = ['yard']\n";

#[track_caller]
fn assert_refused(workspace: &Workspace, overrides: &Overrides, parts: &[&str]) {
    assert_contains(
        &workspace
            .try_run(small_methods(), overrides)
            .unwrap_err()
            .to_string(),
        parts,
    );
    assert!(!workspace.path("results").exists());
}

#[track_caller]
fn assert_file_refused(name: &str, text: &str, parts: &[&str]) {
    let workspace = Workspace::new(TRIAL);
    workspace.write(name, text);
    assert_refused(&workspace, &Overrides::default(), parts);
}

#[test]
fn a_cut_off_file() {
    let (scan, file) = (scan(), "scan.xyz_label_conf");
    let end_of_line_11 = scan.match_indices('\n').nth(10).unwrap().0;
    assert_file_refused(
        SCAN,
        &scan[..end_of_line_11 - 4],
        &[file, "line 11", "cut off"],
    );
    assert_file_refused(
        SCAN,
        &scan[..=end_of_line_11],
        &[file, "has 10 labelled points", "expects 80"],
    );
    assert_file_refused(SCAN, "", &[file, "has 0 labelled points"]);
}

#[test]
fn a_nan_or_a_changed_label() {
    assert_file_refused(
        SCAN,
        &scan().replacen("2.5", "NaN", 1),
        &["scan.xyz_label_conf, line 4", "`NaN`"],
    );
    assert_file_refused(
        SCAN,
        &scan().replacen("1200", "1400", 1),
        &["class `ground`", "has 59", "expects 60"],
    );
}

#[test]
fn two_files_for_one_part() {
    assert_file_refused(
        "data/yard/old/scan_copy.xyz_label_conf",
        &scan(),
        &["scan_copy", "keep one"],
    );
}

#[test]
fn unknown_names_and_bad_values_on_the_command_line() {
    let workspace = Workspace::new(TRIAL);
    let method = Overrides {
        methods: vec!["nearst".into()],
        ..Overrides::default()
    };
    assert_refused(
        &workspace,
        &method,
        &["--method: unknown method `nearst`; the nearest is `nearest`"],
    );
    let dataset = Overrides {
        datasets: vec!["oakland_urban".into()],
        ..Overrides::default()
    };
    assert_refused(&workspace, &dataset, &["the nearest is `oakland-urban`"]);
    assert_refused(
        &workspace,
        &setting("raduis", "1"),
        &["--set: unknown key `raduis`; the nearest is `radius`"],
    );
    assert_refused(
        &workspace,
        &setting("scene_points", "5000"),
        &["unknown key `scene_points`"],
    );
    assert_refused(
        &workspace,
        &setting("radius", "NaN"),
        &["--set: `radius` must be a number from"],
    );
    assert_refused(
        &workspace,
        &setting("flavour", "fnacy"),
        &["the nearest is `fancy`"],
    );
}

#[test]
fn more_labels_than_a_class_has() {
    assert_refused(
        &Workspace::new(TRIAL),
        &setting("labels", "21"),
        &["`labels=21`", "class `roof` has 20 points"],
    );
}

#[test]
fn faults_in_an_experiment_file() {
    let thousand = format!("{:?}", Vec::from_iter(1..=1000));
    for (rest, message) in [
        (
            "sedes = 2",
            "trial.toml, line 2: unknown key `sedes`; the nearest is `seeds`",
        ),
        ("seeds = ", "trial.toml, line 2"),
        ("seeds = 0", "from 1 to 100000 runs"),
        ("methods = []", "from 1 to 100000 runs"),
        (
            "methods = ['frist']",
            "trial.toml: unknown method `frist`; the nearest is `first`",
        ),
        (
            "[set]\nstep = 2",
            "trial.toml, [set]: unknown key `step`; the nearest is `steps`",
        ),
        (
            "[set]\nsteps = []",
            "trial.toml, line 3: expected a number or a word",
        ),
        (
            "[method.first]\nsteps = [1, 0]",
            "trial.toml, [method.first]: `steps` must be a whole number",
        ),
        ("[method.frist]\nsteps = 1", "the nearest is `first`"),
        (
            &format!("[set]\nsteps = {thousand}\nradius = {thousand}"),
            "from 1 to 100000 runs",
        ),
    ] {
        assert_file_refused("trial.toml", &format!("{TRIAL}{rest}"), &[message]);
    }
}

#[test]
fn faults_in_a_catalogue() {
    for (right, wrong, message) in [
        (
            "[yard",
            "[oakland-urban",
            "scene `oakland-urban`: that name is taken",
        ),
        (
            "radius = 0.5",
            "radius = -1",
            "scene `yard`: `radius` must be",
        ),
        (
            "folder",
            "fodler",
            "line 6: unknown key `fodler`; the nearest is `folder`",
        ),
        ("radius = 0.5", "radius = 1\nlabels = 0", "`labels` must be"),
        ("[yard", "[s3dis-area1-office1", "that name is taken"),
        (
            "radius = 0.5",
            "radius = 1\ndownloads = [{ url = 'http://127.0.0.1/scan.csv' }]",
            "needs a `sha256`",
        ),
        ("1401", "1200", "the code `1200` is listed twice"),
    ] {
        assert_file_refused(
            "catalogue.toml",
            &CATALOGUE.replace(right, wrong),
            &["catalogue.toml", message],
        );
    }
}
