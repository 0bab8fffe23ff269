//! Drawing labels by suggestion: the method asks, and the truth answers.

use super::measure::Failure;
use super::plan::Job;
use crate::datasets::Draw;
use crate::methods::{Context, suggest};

/// A round adds at least this many labels for each class.
const MIN_PER_CLASS: usize = 2;
/// Otherwise it adds one for so many given, which keeps the rounds of a large draw few.
const GIVEN_PER_QUESTION: usize = 8;

/// Starts from a few random labels, and adds suggested ones until there are as many as a random draw has.
pub(super) fn suggested_draw<'a>(job: &'a Job, context: &Context) -> Result<Draw<'a>, Failure> {
    let classes = job.scene.classes().len();
    let mut draw = Draw::before_suggestions(&job.scene, job.labels, context.seed())?;
    loop {
        let task = draw.task();
        let count = (MIN_PER_CLASS * classes)
            .max(task.labelled.len() / GIVEN_PER_QUESTION)
            .min(job.labels * classes - task.labelled.len());
        if count == 0 {
            return Ok(draw);
        }
        let output = (job.method).run(&task, &job.params, &context.for_another_draw())?;
        super::measure::check(&output.labels, &task)?;
        draw.answer(&suggest(&task, &output, count, context.seed())?);
    }
}
