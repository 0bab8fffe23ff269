//! What the tables and charts say.

use std::fs;

use crate::support::{CATALOGUE, Workspace, assert_contains, small_methods};

#[test]
fn the_tables_hold_the_scores_that_the_labels_earn() {
    let workspace = Workspace::new("datasets = ['yard']\nseeds = 2");
    workspace.run(small_methods());
    // 45 points of ground and 5 of roof are scored, and `first` calls them all ground: F is 90/95 and 0.
    assert_eq!(
        workspace.column("table.csv", "overall_accuracy"),
        ["100.0000", "90.0000"]
    );
    assert_eq!(
        workspace.column("table.csv", "f_ground"),
        ["100.0000", "94.7368"]
    );
    assert_eq!(
        workspace.column("scores.csv", "mean_f"),
        ["100.0000", "100.0000", "47.3684", "47.3684"]
    );
    assert_eq!(
        workspace.column("class-scores.csv", "precision")[4..6],
        ["90.0000", "0.0000"]
    );
    let header = "dataset,method,params,seed,status,mean_f,overall_accuracy,mean_iou,seconds,";
    assert!(workspace.output("scores.csv").starts_with(header));
    let markdown = workspace.output("table.md");
    assert_contains(
        &markdown,
        &[
            "| first | flavour=plain | cpu | 2 | 47.4 ± 0.0 | 45.0 ± 0.0 |",
            "| 0.0 ± 0.0 \\*2 |",
        ],
    );
    assert!(!markdown.contains("Paper") && !markdown.contains("simulated"));
    assert_contains(
        &workspace.output("table.tex"),
        &[
            r"\label{tab:trial}",
            r"Method & OA & Mean F & ground & roof \\",
            r"nearest & \textbf{100.0} & \textbf{100.0}\,$\pm$\,0.0 & \textbf{100.0}",
            r"first & 90.0 & 47.4\,$\pm$\,0.0\rlap{$^\dagger$} & 94.7 & 0.0\textsuperscript{\,*2}",
            "15 labels per class on yard.",
            "counts 0.}\n\\end{table*}",
        ],
    );
    assert_contains(
        &workspace.output("table-full.tex"),
        &["first & flavour=plain & cpu & 2 & 47.4 $\\pm$ 0.0 &"],
    );
    assert!(
        fs::read(workspace.path("results/trial/class-f.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
    assert_eq!(
        fs::read_to_string(workspace.path("results/.store/.gitignore")).unwrap(),
        "*\n"
    );
}

#[test]
fn simulated_scenes_are_named_as_such() {
    let workspace = Workspace::new(
        "datasets = ['street']\nseeds = 1\n[set]\nlabels = 2\nscene_points = [4000, 5000]",
    );
    workspace.run(small_methods());
    for file in ["table.md", "table.tex", "index.html"] {
        assert_contains(
            &workspace.output(file),
            &[
                "street (simulated, ",
                "points=4000",
                "points=5000",
                "labels=2",
            ],
        );
    }
    for file in ["class-f-on-street-4000.svg", "sweep-scene_points.svg"] {
        assert_contains(&workspace.output(file), &["street (simulated scene)"]);
    }
    assert_eq!(workspace.column("table.csv", "simulated"), ["true"; 4]);
}

#[test]
fn report_writes_the_same_files_from_the_store_alone() {
    let workspace = Workspace::new("datasets = ['yard']");
    workspace.run(small_methods());
    let files = || {
        [
            "scores.csv",
            "table.csv",
            "table.md",
            "table.tex",
            "class-f.svg",
        ]
        .map(|name| workspace.output(name))
    };
    let before = files();
    fs::remove_dir_all(workspace.path("data")).unwrap();
    fs::remove_dir_all(workspace.path("results/trial")).unwrap();
    let printed = workspace.stdout("report results");
    assert_eq!(files(), before);
    assert_contains(
        &printed,
        &["nearest  flavour=plain  cpu         5  100.0 ± 0.0"],
    );
    assert_eq!(workspace.stdout("report results/trial"), printed);
}

#[test]
fn names_stay_text_in_every_output() {
    let workspace = Workspace::new("title = '50% <b>'\ndatasets = ['=../é']\nseeds = 1");
    let catalogue = CATALOGUE
        .replace("[yard", "['=../é'")
        .replace("\"roof\"", "'@a_b & <c>|\"d\",'");
    workspace.write("catalogue.toml", &catalogue);
    workspace.run(small_methods());
    assert_eq!(workspace.column("scores.csv", "dataset"), ["'=../é"; 2]);
    assert_eq!(
        workspace.column("class-scores.csv", "class")[1],
        "'@a_b & <c>|\"d\","
    );
    assert_contains(
        &workspace.output("table.md"),
        &[r"# 50% \<b\>", r"| @a\_b \& \<c\>\|"],
    );
    assert_contains(
        &workspace.output("table.tex"),
        &[
            "{(U+00E9)}",
            r"50\% \textless{}b",
            r"@a\_b \& \textless{}c\textgreater{}",
        ],
    );
    for file in ["class-f.svg", "index.html"] {
        let markup = workspace.output(file);
        assert_contains(&markup, &["@a_b &amp; &lt;c&gt;|&quot;d&quot;,"]);
        assert!(!markup.contains("<c>") && !markup.contains("50% <b>"));
    }
    assert_eq!(fs::read_dir(workspace.path("results")).unwrap().count(), 2);
}

#[test]
fn every_row_of_the_papers_tables_has_its_printed_figure() {
    let workspace = Workspace::new("");
    for (table, rows) in [(1, 6), (2, 6), (3, 6), (4, 7), (5, 6), (6, 9), (7, 8)] {
        // No scene is there, so nothing runs.
        let exit = workspace.command(&format!(
            "run yao-table{table} --data-dir data --device cpu"
        ));
        assert_contains(&String::from_utf8(exit.stderr).unwrap(), &["nothing ran"]);
        let file = format!("../yao-table{table}/table.csv");
        fs::create_dir_all(workspace.path("results/trial")).unwrap();
        let printed = workspace.column(&file, "paper_mean_f");
        assert_eq!(
            printed.iter().filter(|figure| !figure.is_empty()).count(),
            rows,
            "table {table}"
        );
    }
    assert_contains(
        &workspace.output("../yao-table6/table.md"),
        &[
            "threshold=0.8 on oakland-urban: in the paper",
            "average 75.1",
        ],
    );
}
