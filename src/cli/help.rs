//! The end of each `--help`: examples, and lists made from the declarations.

use clap::Command;

use super::stages::STAGES;
use crate::datasets::{Catalogue, SceneConfig};
use crate::engine::{Parameter, Registry};
use crate::experiment::{DrawConfig, Experiment};

/// The first of each subcommand is also in the program's own help.
const EXAMPLES: &[&str] = &[
    "run",
    "run yao-table1 --method forest --method crf --seeds 3",
    "run --dataset aerial-ahn --data-dir data --set labels=5,15,30",
    "report results/demo",
    "export results/demo --dataset street --method crf --seed 0 -o crf.laz",
    "methods pseudo-dist",
    "data list",
    "data fetch oakland-urban",
    "label scan.laz --labels clicks.csv -o classified.laz --preview preview.png",
    "label room.ply --labels clicks.csv --method pseudo-dist --set radius=0.25 -o room.csv",
    "label street.e57 --method knowledge --keep graph -o street.las",
    "annotate scan.laz --labels clicks.csv -o classified.laz",
    "annotate tile.laz --labels clicks.csv -o classified.laz -o tiles.model --port 8700 --no-open",
    "view results/demo",
    "view classified.laz truth.laz",
    "label tiles --model survey.model --preserve ground -o classified",
    "train scan.laz --labels clicks.csv -o survey.model",
    "train classified-tiles -o survey.model",
    "suggest scan.laz --labels clicks.csv -n 20 -o next.csv",
    "score classified.laz truth.laz",
    "knowledge explain graph/graph.ttl 12.5,-3.2,1.8",
    "knowledge query graph/graph.ttl 'SELECT * { segment:12 ?property ?value }'",
    "bench knn features",
    "bench --file scan.laz",
    "check-device --device cuda",
    "completions bash > ~/.local/share/bash-completion/completions/pointbench",
    "completions fish > ~/.config/fish/completions/pointbench.fish",
];

pub(super) fn added_to(program: Command, registry: &Registry) -> Command {
    let examples_of = |command: &Command| {
        let name = command.get_name().to_owned();
        EXAMPLES
            .iter()
            .copied()
            .filter(move |line| line.split(' ').next() == Some(&name))
    };
    let firsts = program
        .get_subcommands()
        .filter_map(|command| examples_of(command).next());
    let overview = examples(firsts);
    program.after_help(overview).mut_subcommands(|command| {
        let lists = match command.get_name() {
            "run" => for_run(registry),

            "label" | "annotate" | "train" | "suggest" => format!(
                "Methods and their keys (the scene's radius is 1):\n{}",
                methods(registry)
            ),
            "bench" => for_bench(),
            _ => String::new(),
        };
        let (all, first) = (
            examples(examples_of(&command)),
            examples(examples_of(&command).take(1)),
        );
        command
            .after_long_help(format!("{all}\n{lists}"))
            .after_help(first)
    })
}

fn examples(lines: impl Iterator<Item = &'static str>) -> String {
    let lines: String = lines.map(|line| format!("  pointbench {line}\n")).collect();
    format!("Examples:\n{lines}")
}

fn methods(registry: &Registry) -> String {
    let entries = registry
        .iter()
        .map(|method| entry(&method.name, &method.summary, &method.parameters));
    entries.collect()
}

fn for_run(registry: &Registry) -> String {
    let experiments = Vec::from_iter(Experiment::built_in_names()).join(", ");
    let catalogue = Catalogue::built_in();
    let common = Parameter::all_of::<SceneConfig>();
    let every_scene = entry("(all)", "Keys of every scene", &common);
    let datasets: String = catalogue
        .iter()
        .chain(catalogue.families())
        .map(|dataset| {
            let mut own = dataset.parameters();
            own.retain(|parameter| !common.contains(parameter));
            entry(&dataset.name, &dataset.about, &own)
        })
        .collect();
    let methods = methods(registry);
    let every_method = entry(
        "(all)",
        "Keys of the label draw",
        &Parameter::all_of::<DrawConfig>(),
    );
    format!(
        "Experiments: {experiments}\n\nDatasets and their keys:\n{every_scene}{datasets}\nMethods and their keys:\n{every_method}{methods}"
    )
}

fn for_bench() -> String {
    let stages: String = STAGES
        .iter()
        .map(|stage| entry(stage.name, stage.about, &[]))
        .collect();
    format!("Stages:\n{stages}")
}

pub(super) fn entry(name: &str, about: &str, parameters: &[Parameter]) -> String {
    let keys: String = parameters
        .iter()
        .map(|parameter| format!("      {:<20} {parameter}\n", parameter.name))
        .collect();
    format!("  {name:<24} {about}\n{keys}")
}
