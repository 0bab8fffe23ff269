//! Outside methods. Those in Python need NumPy, so they are ignored by default; `.ci/run` runs them.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use pointbench::internals::formats::array;
use pointbench::internals::support::random::generator;

use crate::mutations::{mutated, rounds};
use crate::support::{Workspace, assert_contains};

const RUN: &str = "run trial.toml --catalogue catalogue.toml";
const YARD: &str = "datasets = ['yard']\nseeds = 1\nrenders = false\n";

fn errors(workspace: &Workspace, arguments: &str) -> String {
    String::from_utf8(workspace.command(arguments).stderr).unwrap()
}

#[test]
fn a_command_is_a_row_and_runs_again_when_its_files_change() {
    let workspace = Workspace::new(&format!(
        "{YARD}methods = ['mine']\n[command.mine]\nrun = ['sh', 'mine.sh', '$HOME; x']\nfiles = ['answer.npy']\n[set]\ndepth = [1, 2.5]"
    ));
    workspace.write(
        "mine.sh",
        "echo \"$1\" >argument; cat \"$2/task.json\" >>tasks; cp answer.npy \"$2\"",
    );
    workspace.write("answer.npy", &array::encode("u1", &[80], &[0; 80]));
    assert_contains(&errors(&workspace, RUN), &["2 runs done"]);
    assert_eq!(
        workspace.column("table.csv", "settings"),
        ["depth=1", "depth=2.5"]
    );
    let text = |name| std::fs::read_to_string(workspace.path(name)).unwrap();
    assert_eq!(text("argument"), "$HOME; x\n");
    assert_contains(
        &text("tasks"),
        &[
            r#""classes":["ground","roof"]"#,
            r#""params":{"depth":2.5,"radius":0.5,"timeout":0}"#,
        ],
    );
    assert_contains(&errors(&workspace, RUN), &["2 reused"]);

    workspace.write("answer.npy", &array::encode("u1", &[80], &[1; 80]));
    assert_contains(
        &errors(&workspace, RUN),
        &["`source_hash` of `mine` has changed", "2 runs done"],
    );
}

#[test]
fn each_fault_of_a_command_is_a_row_with_its_cause() {
    let copy = |file: &str| format!("['sh', '-c', 'cp {file} \"$0/answer.npy\"']");
    let cases = [
        (
            "['no-such-program']".to_owned(),
            "cannot start `no-such-program`",
        ),
        (
            "['sh', '-c', 'echo out of luck >&2; exit 3']".to_owned(),
            "status: 3: out of luck",
        ),
        ("['sh', '-c', 'kill -SEGV $$']".to_owned(), "SIGSEGV"),
        ("['sh', '-c', 'exec sleep 60']".to_owned(), "timeout of 2s"),
        ("['true']".to_owned(), "wrote no answer.npy"),
        ("[]".to_owned(), "`run` is empty"),
        (
            copy("short.npy"),
            "shape [79]; return 80 labels, or 80 × 2 scores",
        ),
        (copy("stray.npy"), "the label 2;"),
        (copy("nan.npy"), "not finite"),
        (copy("long.npy"), "too many for 80 points"),
        (copy("catalogue.toml"), "not a .npy file"),
    ];
    let commands = cases
        .iter()
        .enumerate()
        .map(|(index, (run, _))| format!("[command.m{index}]\nrun = {run}\n"));
    let methods = Vec::from_iter((0..cases.len()).map(|index| format!("m{index}")));
    let workspace = Workspace::new(&format!(
        "{YARD}methods = {methods:?}\n[set]\ntimeout = 2\n{}",
        String::from_iter(commands)
    ));
    workspace.write("short.npy", &array::encode("u1", &[79], &[0; 79]));
    workspace.write("long.npy", &array::encode("u1", &[70_000], &[0; 70_000]));
    workspace.write("stray.npy", &array::encode("u1", &[80], &[2; 80]));
    workspace.write(
        "nan.npy",
        &array::encode("f4", &[80, 2], bytemuck::cast_slice(&[f32::NAN; 160])),
    );
    assert_eq!(workspace.command(RUN).status.code(), Some(1));
    let statuses = workspace.column("scores.csv", "status");
    assert_eq!(statuses.len(), cases.len());
    for (status, (_, cause)) in statuses.iter().zip(cases) {
        assert_contains(status, &["failed: ", cause]);
    }
}

#[test]
fn a_mutated_answer_is_scored_or_refused_with_its_cause() {
    let workspace = Workspace::new(&format!(
        "{YARD}methods = ['mine']\n[command.mine]\nrun = ['sh', 'mine.sh']"
    ));
    workspace.write(
        "mine.sh",
        r#"cp answers/$(sed 's/.*"seed":\([0-9]*\).*/\1/' "$1/task.json") "$1/answer.npy""#,
    );
    let originals = [
        array::encode("i8", &[80], bytemuck::cast_slice(&[1_i64; 80])),
        array::encode("f4", &[80, 2], bytemuck::cast_slice(&[0.5_f32; 160])),
        array::encode("f8", &[80, 2], bytemuck::cast_slice(&[-7_f64; 160])),
    ];
    for (round, original) in (0..rounds()).zip(originals.iter().cycle()) {
        let answer = mutated(original, &mut generator(0, "answer", round));
        workspace.write(&format!("answers/{round}"), &answer);
    }
    workspace.command(&format!("{RUN} --seeds {}", rounds()));
    let statuses = workspace.column("scores.csv", "status");
    let (scored, refused): (Vec<_>, Vec<_>) = statuses.iter().partition(|status| *status == "ok");
    assert!(!scored.is_empty() && !refused.is_empty());
    for status in refused {
        assert!(status.starts_with("failed: its answer "), "{status}");
    }
}

#[test]
fn a_missing_file_or_a_name_that_is_taken_is_refused_before_any_run() {
    let workspace = Workspace::new(YARD);
    assert_contains(
        &errors(&workspace, &format!("{RUN} --method none.py")),
        &["cannot read none.py"],
    );
    assert_contains(
        &errors(&workspace, &format!("{RUN} --method forest.py")),
        &["two methods are called `forest`"],
    );
    assert!(!workspace.path("results").exists());
}

#[test]
#[ignore = "needs Python with NumPy"]
fn the_method_of_the_manual_runs_in_a_table_and_labels_a_cloud() {
    let page = include_str!("../../docs/own-methods.md");
    let block = |language: &str| {
        page.split(&format!("```{language}\n"))
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap()
    };
    let workspace = Workspace::new("");
    workspace.write("mine.py", block("python"));
    let command = block("sh").trim().strip_prefix("pointbench ").unwrap();
    assert_contains(
        &workspace.stdout(command),
        &["mine", "stretch=1", "stretch=4", "forest"],
    );
    assert_contains(&errors(&workspace, command), &["running 0"]);

    workspace.write("cloud.csv", "x,y,z\n0,0,0\n1,0,0\n0,0,9\n1,0,9\n");
    workspace.write("clicks.csv", "x,y,z,label\n0,0,0,low\n0,0,9,high\n");
    workspace
        .stdout("label cloud.csv --labels clicks.csv --method mine.py --set stretch=2 -o out.csv");
    let out = std::fs::read_to_string(workspace.path("out.csv")).unwrap();
    assert!(
        out.lines()
            .map(|line| line.contains("high"))
            .eq([false, false, false, true, true]),
        "{out}"
    );
}

#[test]
#[ignore = "needs Python with NumPy"]
fn python_gives_scores_or_the_cause_of_its_failure() {
    let cases = [
        ("return np.stack([-task.xyz[:, 2], task.xyz[:, 2]]).T", "ok"),
        ("return (task.xyz[:, 2] > helper.LEVEL).tolist()", "ok"),
        ("raise ValueError('no luck')", "ValueError: no luck"),
        ("return None", "returned NoneType"),
        ("return task.xyz", "shape [80, 3]"),
    ];
    let methods = Vec::from_iter((0..cases.len()).map(|index| format!("code/m{index}.py")));
    let workspace = Workspace::new(&format!("{YARD}methods = {methods:?}"));
    workspace.write("code/helper.py", "LEVEL = 0");
    for (file, (body, _)) in methods.iter().zip(cases) {
        workspace.write(
            file,
            &format!("import numpy as np, helper\ndef segment(task):\n    {body}\n"),
        );
    }
    workspace.command(RUN);
    assert_eq!(
        workspace.column("scores.csv", "mean_f")[..2],
        ["100.0000"; 2]
    );
    for (status, (_, cause)) in workspace.column("scores.csv", "status").iter().zip(cases) {
        assert_contains(status, &[cause]);
    }
}

#[test]
#[ignore = "needs Python with NumPy"]
fn python_ends_with_pointbench_and_leaves_no_folder() {
    let workspace = Workspace::new(YARD);
    workspace.write("slow.py", "import time\ndef segment(task):\n    print('started', flush=True)\n    time.sleep(100)\n    open('outlived', 'w')");
    std::fs::create_dir(workspace.path("tmp")).unwrap();
    let mut run = workspace.program(&format!("{RUN} --method slow.py"));
    let mut run = run
        .env("TMPDIR", workspace.path("tmp"))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut errors = BufReader::new(run.stderr.take().unwrap());
    assert!((&mut errors).lines().any(|line| line.unwrap() == "started"));
    run.kill().and_then(|()| run.wait()).unwrap();
    // The pipe closes when Python, which shares it, has ended.
    errors.read_to_end(&mut Vec::new()).unwrap();
    assert!(!workspace.path("outlived").exists());
    assert_eq!(std::fs::read_dir(workspace.path("tmp")).unwrap().count(), 0);
}
