//! The program itself.

use pointbench::Registry;

use crate::support::{CATALOGUE, Workspace, assert_contains};

#[test]
fn help_lists_every_method_and_key() {
    let help = Workspace::new("").stdout("run --help");
    assert_contains(
        &help,
        &["yao-table1", "oakland-urban", "scene_points", "labels"],
    );
    for method in Registry::built_in().iter() {
        assert_contains(&help, &[&method.name, &method.summary]);
        for parameter in method.defaults().parameters() {
            assert_contains(&help, &[&parameter.name, parameter.help]);
        }
    }
}

#[test]
fn an_error_is_one_line_and_a_failing_exit() {
    let workspace = Workspace::new("");
    for (arguments, message) in [
        ("run yao-tabel1", "the nearest is `yao-table1`"),
        ("run absent.toml", "cannot read absent.toml"),
        ("run --method nothing", "unknown method `nothing`"),
        ("run --catalogue absent.toml", "cannot read absent.toml"),
        ("report data", "no stored runs"),
        ("bench laod", "the nearest is `load`"),
        ("bench load --data-dir nowhere", "no folder nowhere"),
    ] {
        let exit = workspace.command(arguments);
        let error = String::from_utf8(exit.stderr).unwrap();
        assert_eq!(
            (exit.status.code(), error.lines().count(), exit.stdout.len()),
            (Some(1), 1, 0),
            "{error}"
        );
        assert_contains(&error, &[message]);
    }
    assert!(!workspace.path("results").exists());
}

#[test]
fn bench_prints_csv() {
    let printed = Workspace::new("")
        .stdout("bench load --dataset yard --catalogue catalogue.toml --threads 1");
    let seconds = printed
        .strip_prefix("stage,items,seconds\nload,80,")
        .unwrap();
    assert!(seconds.trim_end().parse::<f64>().unwrap() > 0.0);
}

#[test]
fn bench_reads_and_writes_a_file() {
    let workspace = Workspace::new("");
    workspace.write("cloud.xyz", "0 0 0\n1 2 3\n");
    let printed = workspace.stdout("bench --file cloud.xyz");
    assert_contains(&printed, &["\nread,2,", "\nwrite-laz,2,", "\nwrite-csv,2,"]);
    assert!(!printed.contains("knn"));
}

#[test]
fn run_needs_no_data_and_goes_on_from_finished_runs() {
    let workspace = Workspace::new("");
    let demo = "run --method forest --set scene_points=10000 --device cpu --threads 1 --out out";
    let printed = workspace.stdout(&format!("{demo} --seeds 1"));
    assert_contains(&printed, &["street (simulated", "forest", "streetlight"]);

    let again = workspace.command(&format!("{demo} --seeds 2"));
    let progress = String::from_utf8(again.stderr).unwrap();
    assert_contains(
        &progress,
        &["device: cpu; threads: 1", "1 runs done, 1 reused, 0 failed"],
    );
    assert!(
        !progress.contains(['\u{1b}', '\r']),
        "bars are for terminals"
    );
    let scores = std::fs::read_to_string(workspace.path("out/demo/scores.csv")).unwrap();
    assert_eq!(scores.matches(",ok,").count(), 2);
}

#[test]
fn short_help_fits_on_a_screen() {
    let help = Workspace::new("").stdout("run -h");
    assert!(
        help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 100),
        "{help}"
    );
}

#[test]
fn methods_lists_them_and_explains_one() {
    let workspace = Workspace::new("");
    assert_eq!(
        workspace.stdout("methods").lines().count(),
        Registry::built_in().iter().count()
    );
    let text = workspace.stdout("methods pseudo-dist");
    assert_contains(
        &text,
        &["k_dist", "GPU", "threshold", "default: 3200; paper: 25000"],
    );
    assert!(!text.contains("trees"));
}

#[test]
fn a_dry_run_shows_a_sweep_and_what_is_stored_and_writes_nothing() {
    let workspace = Workspace::new("datasets = ['yard']\nmethods = ['forest']\nseeds = 1");
    let run = "run trial.toml --catalogue catalogue.toml";
    let plan = || workspace.stdout(&format!("{run} --set labels=5,10 --dry-run"));
    assert_eq!(plan().matches("not in the store").count(), 2);
    assert!(!workspace.path("results").exists());
    workspace.stdout(&format!("{run} --set labels=10"));
    let plan = plan();
    let lines = Vec::from_iter(plan.lines());
    assert_contains(lines[2], &["labels=5", "trees=100", "not in the store"]);
    assert_contains(lines[3], &["labels=10", "stored"]);
}

#[test]
fn the_paper_preset_sets_what_nothing_else_does() {
    let workspace = Workspace::new(
        "datasets = ['yard']\nmethods = ['pseudo', 'multiview']\nseeds = 1\n[set]\nencoder = 'small'",
    );
    let run = "run trial.toml --catalogue catalogue.toml --preset paper --device cpu";
    let plan = workspace.stdout(&format!("{run} --dry-run"));
    assert_contains(
        &plan,
        &[
            "network=paper",
            "epoch=25000",
            "sampling=uniform",
            "training=finetune",
            "decoder=fcn8s",
            "refill=off",
            "encoder=small",
        ],
    );

    let room = CATALOGUE.replace(
        "radius = 0.5",
        "radius = 0.5\npaper = { epoch = 'auto', sampling = 'balanced' }",
    );
    workspace.write("catalogue.toml", &room);
    assert_contains(
        &workspace.stdout(&format!("{run} --dry-run")),
        &["epoch=4544", "sampling=balanced"],
    );

    let exit = workspace.command(&format!("{run} --method forest"));
    assert_contains(
        &String::from_utf8_lossy(&exit.stderr),
        &["expected to take"],
    );
    assert_contains(&workspace.output("table.md"), &["Preset: paper"]);
}
