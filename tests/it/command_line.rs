//! The program itself.

use pointbench::Registry;

use crate::support::{Workspace, assert_contains};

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
            assert_contains(&help, &[parameter.name, parameter.help]);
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
