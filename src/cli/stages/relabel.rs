//! The stages of `multiscale`, at its default settings.

use super::{Input, Timing};
use crate::engine::{
    Context, LabelledPoint, MethodEntry, MethodError, Prepared, Resources, SceneInfo, Task, execute,
};
use crate::experiment::suggest;
use crate::methods::multiscale::Multiscale;

pub(super) fn whole_run(input: &Input, context: &Context) -> Result<Timing, MethodError> {
    let task = input.draw.task();
    let method = prepare(&task)?;
    Timing::of(task.cloud.points.len(), || {
        execute(&method, &task, &Context::new(context.seed()))
    })
}

/// The click confirms the class of the point that `suggest` asks about.
pub(super) fn one_more_click(input: &Input, context: &Context) -> Result<Timing, MethodError> {
    let task = input.draw.task();
    let method = prepare(&task)?;
    let output = execute(&method, &task, context)?.output;
    let asked = suggest(&task, &output, 1, context.seed())?.into_iter();
    let click = asked.filter_map(|index| {
        Some(LabelledPoint {
            index,
            class: output.labels[index]?,
        })
    });
    let labelled = Vec::from_iter(task.labelled.iter().copied().chain(click));
    let task = Task {
        labelled: &labelled,
        ..task
    };
    Timing::of(task.cloud.points.len(), || execute(&method, &task, context))
}

fn prepare(task: &Task) -> Result<Prepared, MethodError> {
    let entry = MethodEntry::of::<Multiscale>();
    entry.prepare(
        &entry.defaults(),
        SceneInfo::new(task.classes),
        &Resources::default(),
    )
}
