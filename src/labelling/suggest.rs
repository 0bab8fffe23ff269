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
    let loaded = request.check()?.load()?;
    let points = experiment::suggest(
        &loaded.task(),
        &loaded.run(false)?,
        count,
        request.context.seed(),
    )
    .map_err(|error| request.failed(error))?;
    let indices = Vec::from_iter(
        points
            .into_iter()
            .map(|point| loaded.scan.index_in_file(point)),
    );
    csv::write_points(output, &loaded.scan.file, &indices)?;
    Ok(indices)
}
