//! Names the points of a file that are most worth labelling next.

use std::path::Path;

use super::{LabelError, Request};
use crate::experiment;
use crate::formats::{FormatError, OutputFormat, csv};
use crate::support::files::check_output;

/// Writes up to `count` points to `output` as `index,x,y,z`, the most useful first, and returns their indices.
pub fn suggest(request: Request, count: usize, output: &Path) -> Result<Vec<usize>, LabelError> {
    check_output(output, &request.inputs())?;
    if OutputFormat::of(output).is_ok_and(|format| format != OutputFormat::Csv) {
        return Err(
            FormatError::content(output, "suggestions are CSV, so end the name in .csv").into(),
        );
    }
    check_no_answers(output)?;
    let loaded = request.check()?.load()?;
    let points = experiment::suggest(
        &loaded.task(),
        &loaded.run()?,
        count,
        request.context.seed(),
    )
    .map_err(|error| request.failed(error))?;
    let indices = Vec::from_iter(
        points
            .into_iter()
            .map(|point| loaded.scan.index_in_file(point)),
    );
    // The user may have saved answers while the method ran.
    check_no_answers(output)?;
    csv::write_points(output, &loaded.scan.file, &indices)?;
    Ok(indices)
}

/// Only unanswered suggestions may be replaced: anything else in the file is the user's work.
fn check_no_answers(output: &Path) -> Result<(), FormatError> {
    let has_content = output.metadata().is_ok_and(|found| found.len() > 0);
    if has_content && !csv::is_unanswered(output) {
        let cause = "it holds answers or other data, which new suggestions would overwrite; give the answers as a further --labels, and choose another name for -o";
        return Err(FormatError::content(output, cause));
    }
    Ok(())
}
