//! `pointbench score`

use std::path::PathBuf;

use clap::Args;

use super::console::{print, tell};
use super::error::CliError;
use super::options::{Coordinates, Threads};
use crate::labelling::{ClassMapping, Comparison, Scoring, score};
use crate::report::aligned;

#[derive(Args)]
pub(super) struct Arguments {
    /// A labelled cloud
    predicted: PathBuf,
    /// The same points in the same order, with their true labels; those without one are left out
    truth: PathBuf,
    /// The column or property of the labels, in each file that has it; if given twice, of PREDICTED and then of TRUTH
    #[arg(long, value_name = "NAME")]
    label_field: Vec<String>,
    /// Leave out the points of these clicks, as `run` does; may be repeated
    #[arg(long, value_name = "CLICKS")]
    leave_out: Vec<PathBuf>,
    /// Count classes as another in both files, as in 3,4,5=vegetation, or as none, as in 1=; may be repeated
    #[arg(long, value_name = "FROM=TO")]
    map: Vec<ClassMapping>,
    /// The same in PREDICTED alone
    #[arg(long, value_name = "FROM=TO")]
    map_predicted: Vec<ClassMapping>,
    /// The same in TRUTH alone
    #[arg(long, value_name = "FROM=TO")]
    map_truth: Vec<ClassMapping>,
    #[command(flatten)]
    coordinates: Coordinates,
    #[command(flatten)]
    threads: Threads,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    arguments.threads.start()?;
    let mappings = [&arguments.map_predicted, &arguments.map_truth]
        .map(|own| [&own[..], &arguments.map].concat());
    let scoring = Scoring {
        fields: &arguments.label_field,
        axes: arguments.coordinates.axes(),
        clicks: &arguments.leave_out,
        mappings: [&mappings[0], &mappings[1]],
    };
    let Comparison { classes, confusion } =
        score(&arguments.predicted, &arguments.truth, scoring, &tell)?;
    let row = |(class, name): (usize, String)| {
        let (scores, points) = (
            confusion.class(class),
            confusion.row(class).iter().sum::<u64>(),
        );
        let scores = [scores.precision, scores.recall, scores.f, scores.iou];
        let cells = [name, points.to_string()].into_iter();
        cells
            .chain(scores.map(|score| format!("{score:.2}")))
            .collect()
    };
    let mut rows = vec![
        ["class", "points", "precision", "recall", "f", "iou"]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(classes.into_iter().enumerate().map(row));
    print(&format!(
        "{}\n\nmean_f {:.2}\noverall_accuracy {:.2}\nmean_iou {:.2}\n",
        aligned(&rows, 1),
        confusion.mean_f(),
        confusion.overall_accuracy(),
        confusion.mean_iou()
    ))
}
