//! `label` without files, and writing labels that come from elsewhere.

use std::path::Path;

use super::clicks::Clicks;
use super::error::check_class_count;
use super::scan::Scan;
use super::{LabelError, Request, codes};
use crate::cloud::Class;
use crate::formats::{
    Axes, Classified, Code, FormatError, Label, OutputFormat, PointFile, PointLabels, asprs,
};

/// A class and a confidence for each valid point of a cloud.
#[derive(Debug, Clone, PartialEq)]
pub struct Predicted {
    /// The name of each class.
    pub classes: Vec<String>,
    /// An index into them, or -1.
    pub labels: Vec<i32>,
    /// From 0 to 1.
    pub confidences: Vec<f32>,
}

/// What [`label`](super::label) would write for a `cloud` and its `clicks`, which the paths of `request` only name.
pub fn label_in_memory(
    request: Request,
    cloud: PointFile,
    clicks: &[PointFile],
) -> Result<Predicted, LabelError> {
    request.check_clicks()?;
    let frame = (cloud.units(), request.axes);
    let clicks = Clicks::of_files(request.clicks, clicks, frame, request.context.on_note)?;
    let loaded = request.check_with(cloud, clicks)?.load()?;
    let labels = loaded.label(false)?;
    request.note_unfamiliar(labels.unfamiliar);
    Ok(Predicted {
        classes: loaded
            .clicks
            .all_classes()
            .iter()
            .map(|class| class.name.to_string())
            .collect(),
        labels: labels
            .classes
            .iter()
            .map(|class| class.map_or(-1, i32::from))
            .collect(),
        confidences: labels.confidences,
    })
}

/// Writes `source` to `output` with `labels` for its valid points. A label without a confidence has 1.
pub fn write_labels(
    source: PointFile,
    labels: &PointLabels,
    confidences: Option<Vec<f32>>,
    output: &Path,
) -> Result<(), LabelError> {
    let format = OutputFormat::of(output)?;
    let label = |name: &Code| Label {
        name: name.clone(),
        number: None,
    };
    let (classes, merged) = asprs::merge(&Vec::from_iter(labels.names.iter().map(label)));
    check_class_count(output, classes.len())?;
    let codes = codes::for_output(&classes, format, &source, output)?;
    let scan = Scan::read(source, Axes::default(), &|_| ())?;
    let (given, points) = (labels.numbers.len(), scan.cloud.points.len());
    if given != points {
        let cause = format!("there are {given} labels for {points} points");
        return Err(FormatError::content(scan.file.path(), cause).into());
    }
    let class = |&number: &i32| Some(merged[usize::try_from(number).ok()?] as Class);
    let labels = Vec::from_iter(labels.numbers.iter().map(class));
    let certain = || {
        labels
            .iter()
            .map(|label| f32::from(label.is_some()))
            .collect()
    };
    let confidences = confidences.unwrap_or_else(certain);
    let classified = Classified {
        source: &scan.file,
        ranges: &scan.ranges,
        names: &Vec::from_iter(classes.iter().map(|class| class.name.to_string())),
        codes: &codes,
        predictions: &(
            scan.with_gaps(labels, None),
            scan.with_gaps(confidences, 0.0),
        ),
        reference: None,
    };
    Ok(classified.write(output, format)?)
}
