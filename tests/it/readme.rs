//! The README's tables are those of `results/`. `POINTBENCH_UPDATE_README=1 cargo test readme` writes them again.

use std::collections::HashMap;
use std::{env, fs};

use pointbench::Registry;

/// The columns of the matrix: a scene, and its heading.
const SCENES: [(&str, &str); 8] = [
    ("oakland-urban", "Oakland"),
    ("kitti-00", "KITTI 00 ¹"),
    ("aerial-ahn", "Aerial AHN"),
    ("s3dis-sample", "S3DIS room ¹ ²"),
    ("aerial-ign", "Aerial IGN ²"),
    ("oakland-tuning", "Oakland tuning ²"),
    ("kitti-08", "KITTI 08 ²"),
    ("street", "Simulated street"),
];

type Row = HashMap<String, String>;

fn rows(experiment: &str) -> Vec<Row> {
    let reader = csv::Reader::from_path(format!("results/{experiment}/table.csv"));
    reader.unwrap().deserialize().map(Result::unwrap).collect()
}

fn figure(row: &Row, column: &str) -> String {
    row[column]
        .parse::<f64>()
        .map_or("n/a".to_owned(), |score| format!("{score:.1}"))
}

fn markdown(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let lines = String::from_iter(rows.map(|cells| format!("| {} |\n", cells.join(" | "))));
    format!(
        "| {} |\n|---|{}\n{lines}",
        header.join(" | "),
        "--:|".repeat(header.len() - 1)
    )
}

fn link(method: &str) -> String {
    let page = if method.starts_with("pseudo") {
        "pseudo"
    } else {
        method
    };
    let mark = if ["hybrid", "multiscale"].contains(&method) {
        ", ours"
    } else {
        ""
    };
    format!("[`{method}`](docs/methods/{page}.md){mark}")
}

fn reproduction() -> String {
    let (quick, networks) = (rows("yao-table1"), rows("h100/yao-table1"));
    let spread = |row: &Row| format!("{} ± {}", figure(row, "mean_f"), figure(row, "mean_f_sd"));
    let cells = |row: &Row| {
        // The presets differ only in the networks.
        let paper = networks
            .iter()
            .find(|other| other["method"] == row["method"])
            .unwrap_or(row);
        vec![
            link(&row["method"]),
            figure(row, "paper_mean_f"),
            spread(paper),
            spread(row),
        ]
    };
    markdown(
        &[
            "Method",
            "Yao's paper",
            "At the paper's settings",
            "At the quick defaults",
        ],
        quick.iter().map(cells),
    )
}

fn matrix() -> String {
    let rows = rows("matrix");
    let cells = |method: &str| {
        let score = |(scene, _)| {
            figure(
                rows.iter()
                    .find(|row| row["method"] == method && row["dataset"] == scene)
                    .unwrap(),
                "mean_f",
            )
        };
        [vec![link(method)], SCENES.map(score).to_vec()].concat()
    };
    let header = [vec!["Method"], SCENES.map(|(_, heading)| heading).to_vec()].concat();
    markdown(
        &header,
        Registry::built_in()
            .iter()
            .map(|method| cells(&method.name)),
    )
}

#[test]
fn the_readme_has_the_tables_of_the_results() {
    let readme = fs::read_to_string("README.md")
        .unwrap()
        .replace("\r\n", "\n");
    let mut expected = readme.clone();
    for (name, table) in [("reproduction", reproduction()), ("matrix", matrix())] {
        let (start, end) = (format!("<!-- generated: {name} -->\n"), "<!-- end -->");
        let (before, rest) = expected.split_once(&start).unwrap();
        expected = format!(
            "{before}{start}{table}{end}{}",
            rest.split_once(end).unwrap().1
        );
    }
    if env::var_os("POINTBENCH_UPDATE_README").is_some() {
        fs::write("README.md", &expected).unwrap();
    } else {
        assert!(
            readme == expected,
            "run POINTBENCH_UPDATE_README=1 cargo test readme:\n{expected}"
        );
    }
}
