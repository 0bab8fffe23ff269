//! `pointbench label`

use std::path::PathBuf;

use crate::support::names::abridged;
use clap::Args;

use super::console::{print, tell};
use super::error::CliError;
use super::options::{Clouds, Labelling, Subject};
use crate::engine::Registry;
use crate::experiment::Shard;
use crate::labelling::{ClassCount, Counts, Destinations, Replaced, Request, label};
use crate::report::aligned;

#[derive(Args)]
pub(super) struct Arguments {
    /// Where to write the labelled cloud: .las, .laz, .ply or .csv, or a folder for several
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    clouds: Clouds,
    /// A model from `pointbench train`, in place of clicks
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["labels", "set"])]
    model: Option<PathBuf>,
    /// Keep the points that have this class, by name or code, and put no others into it; may be repeated
    #[arg(long, value_name = "CLASS")]
    preserve: Vec<String>,
    /// Write only the Ith of N parts of a folder
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    labelling: Labelling,
    /// Draw the classes and the confidences
    #[arg(long, value_name = "PNG")]
    preview: Option<PathBuf>,
    /// Save the method's artifacts, such as the knowledge graph, in DIR
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments, registry: &Registry) -> Result<(), CliError> {
    let destinations = Destinations {
        cloud: &arguments.output,
        preview: arguments.preview.as_deref(),
        keep: arguments.keep.as_deref(),
        shard: arguments.shard,
    };
    let subject = Subject {
        model: arguments.model.as_deref(),
        preserve: &arguments.preserve,
        ..Subject::of(&arguments.clouds)
    };
    let work = |request: Request| label(request, destinations);
    let counts = arguments.labelling.carry_out_on(subject, registry, work)?;
    let Replaced {
        classes,
        points,
        changed,
    } = &counts.replaced;
    if *points > 0 {
        let (count, names) = (classes.len(), abridged(classes));
        let noun = if count == 1 { "class" } else { "classes" };
        tell(&format!(
            "replaced {count} existing {noun} ({names}) on {points} points, of which {changed} now have another; --preserve CLASS keeps one"
        ));
    }
    print(&table(counts))
}

fn table(counts: Counts) -> String {
    let mut classes = counts.classes;
    let has_codes = classes.iter().any(|class| class.code.is_some());
    for (name, points) in [
        ("(no class)", counts.without_class),
        ("(withheld or noise)", counts.hidden),
    ] {
        classes.extend((points > 0).then(|| ClassCount {
            name: name.to_owned(),
            code: None,
            clicks: 0,
            points,
        }));
    }
    let total: usize = classes.iter().map(|class| class.points).sum();
    let row = |class: ClassCount| {
        [
            class.name,
            class.code.map_or(String::new(), |code| code.to_string()),
            class.clicks.to_string(),
            class.points.to_string(),
            format!("{:.1}%", 100.0 * class.points as f64 / total as f64),
        ]
    };
    let header = ["class", "code", "clicks", "points", "share"].map(String::from);
    let mut rows = Vec::from_iter(
        [header]
            .into_iter()
            .chain(classes.into_iter().map(row))
            .map(Vec::from),
    );
    if !has_codes {
        rows.iter_mut().for_each(|row| drop(row.remove(1)));
    }
    aligned(&rows, 1) + "\n"
}
