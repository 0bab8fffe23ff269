//! The knowledge-based method through the program.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use pointbench::Registry;

use crate::support::{Workspace, assert_contains, data_dir};

const RUN: &str = "run trial.toml --catalogue catalogue.toml --device cpu";
const ON_STREET: &str =
    "datasets = ['street']\nmethods = ['knowledge']\nseeds = 2\nrenders = false\n";

fn stderr(workspace: &Workspace, arguments: &str) -> String {
    String::from_utf8(workspace.command(arguments).stderr).unwrap()
}

fn mean_f(workspace: &Workspace) -> Vec<f64> {
    let scores = workspace.column("scores.csv", "mean_f");
    scores.iter().map(|score| score.parse().unwrap()).collect()
}

#[test]
fn a_kept_graph_can_be_queried_and_asked_why() {
    let workspace = Workspace::new(&format!(
        "{ON_STREET}per_class = true\nkeep = ['noise.png']"
    ));
    let tables = workspace.stdout(&format!("{RUN} --keep kept"));
    assert_contains(&tables, &["Precision", "from another scene", "56.29"]);
    assert!(mean_f(&workspace).iter().all(|&score| score > 90.0));
    let beside_tables = fs::read_dir(workspace.path("results/trial/street-knowledge")).unwrap();
    assert_eq!(
        Vec::from_iter(beside_tables.map(|file| file.unwrap().file_name())),
        ["noise.png"]
    );
    let sheet = fs::read_to_string(workspace.path("kept/street-knowledge/segments.csv")).unwrap();
    assert_eq!(sheet.lines().count(), 60_001);

    let graph = "kept/street-knowledge/graph.ttl";
    workspace.write(
        "cars.rq",
        "SELECT ?car { ?car kb:isDecidedBy street:CarBody } LIMIT 1",
    );
    let answer = workspace.stdout(&format!("knowledge query {graph} cars.rq"));
    let car = answer.lines().nth(1).unwrap();
    let why = workspace.stdout(&format!("knowledge explain {graph} {car}"));
    assert_contains(
        &why,
        &[
            "taken for Car, as CarBody",
            "It is CarBody (Car, priority 30) because:",
            "held   hasTop some double[>= 1, <= 2]  [has 1.",
            "failed hasTop some double[> 2.4]",
        ],
    );

    assert_contains(
        &stderr(&workspace, &format!("knowledge explain {graph} 999999")),
        &["no segment `999999`"],
    );
    assert_contains(
        &stderr(&workspace, &format!("knowledge query {graph} SELEKT")),
        &["SPARQL: error at 1:"],
    );
    assert_contains(&stderr(&workspace, RUN), &["0 runs done, 2 reused"]);
}

#[test]
fn an_endless_query_prints_at_once_and_ends_with_its_reader() {
    let workspace = Workspace::new(ON_STREET);
    workspace.write("graph.ttl", include_str!("../../ontologies/street.ttl"));
    workspace.write("join.rq", "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }");
    let mut program = workspace.program("knowledge query graph.ttl join.rq");
    let mut child = program.stdout(Stdio::piped()).spawn().unwrap();
    let rows = BufReader::new(child.stdout.take().unwrap()).lines();
    let full = rows
        .take(100)
        .filter(|row| row.as_ref().unwrap().split('\t').count() == 9);
    assert_eq!(full.count(), 100);
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_edited_ontology_is_run_again_and_a_bad_one_is_refused_first() {
    let workspace = Workspace::new(&format!("{ON_STREET}[set]\nscene_points = 20000"));
    let (run, street) = (
        format!("{RUN} --set ontology=mine.ttl"),
        include_str!("../../ontologies/street.ttl"),
    );
    workspace.write("mine.ttl", &street.replace("kb:hasTop", "kb:hasTip"));
    assert_contains(
        &stderr(&workspace, &run),
        &["error: mine.ttl: unknown property `hasTip`"],
    );
    assert!(!workspace.path("results").exists());

    let unclassified = || {
        workspace.column("scores.csv", "unclassified")[0]
            .parse::<f64>()
            .unwrap()
    };
    workspace.write("mine.ttl", street);
    assert_contains(&stderr(&workspace, &run), &["2 runs done, 0 reused"]);
    assert_contains(&stderr(&workspace, &run), &["0 runs done, 2 reused"]);
    assert!(unclassified() < 5.0);
    workspace.write(
        "mine.ttl",
        &format!("{street} :Ground owl:deprecated true . :Bush owl:deprecated true . :Building owl:deprecated true ."),
    );
    assert_contains(&stderr(&workspace, &run), &["2 runs done, 0 reused"]);
    assert!(unclassified() > 20.0);
}

#[test]
fn a_scene_that_no_ontology_covers_says_so() {
    let workspace = Workspace::new("datasets = ['yard']\nmethods = ['knowledge']\nseeds = 1");
    workspace.run(Registry::built_in());
    let status = &workspace.column("scores.csv", "status")[0];
    assert_contains(
        status,
        &["not applicable", "classes ground, roof", "ontology=PATH"],
    );
}

#[test]
#[ignore = "needs the real data sets"]
fn the_real_scenes_keep_their_scores() {
    let workspace = Workspace::new(
        "datasets = ['kitti-00', 'oakland-urban', 's3dis-sample']\nmethods = ['knowledge']\nseeds = 1\nrenders = false",
    );
    workspace.stdout(&format!("{RUN} --data-dir {}", data_dir().display()));
    let scores = mean_f(&workspace);
    assert!(
        scores
            .iter()
            .zip([89.0, 83.0, 82.0])
            .all(|(&score, least)| score >= least),
        "{scores:?}"
    );
}
