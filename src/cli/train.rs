//! `pointbench train`

use std::path::PathBuf;

use clap::Args;

use super::console::{print, tell};
use super::error::CliError;
use super::options::{Clouds, Labelling, Subject};
use crate::engine::Registry;
use crate::labelling::{ClassCount, train};
use crate::report::aligned;

#[derive(Args)]
#[command(
    mut_arg("labels", |labels| labels.help("Clicks to learn from, as for `label`; may be repeated [default: the clouds' own classes]")),
    mut_arg("label_field", |field| field.help("The column or property of the labels, in CLICKS or else in the clouds [default: label, class or classification]"))
)]
pub(super) struct Arguments {
    /// Where to write the model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    clouds: Clouds,
    #[command(flatten)]
    labelling: Labelling,
}

pub(super) fn run(arguments: &Arguments, registry: &Registry) -> Result<(), CliError> {
    let (labelling, output) = (&arguments.labelling, &arguments.output);
    let subject = Subject::of(&arguments.clouds);
    let classes = labelling.carry_out_on(subject, registry, |request| train(request, output))?;
    let row = |class: ClassCount| {
        let code = class.code.map_or(String::new(), |code| code.to_string());
        vec![class.name, code, class.points.to_string()]
    };
    let header = ["class", "code", "labelled points"]
        .map(String::from)
        .into();
    let rows = Vec::from_iter([header].into_iter().chain(classes.into_iter().map(row)));
    print(&(aligned(&rows, 1) + "\n"))?;
    tell(&format!(
        "wrote {}; apply it with `pointbench label --model`",
        output.display()
    ));
    Ok(())
}
