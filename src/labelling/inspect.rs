//! Reads a cloud with its labels, and the true ones, to look at.

use std::path::Path;

use super::error::{LabelError, check_class_count};
use super::scan::Scan;
use super::score::{matching, open, read_pair};
use crate::cloud::{Class, Cloud};
use crate::datasets::load_cloud;
use crate::formats::{Axes, Label, PointFile, Purpose, is_valid};

/// The valid points of a file, with their labels.
pub struct Inspection {
    /// The points.
    pub cloud: Cloud,
    /// The true classes, and then those that only the labels have.
    pub classes: Vec<String>,
    /// How many of them are true classes.
    pub true_classes: usize,
    /// The file's own labels, if it has any.
    pub labels: Option<Vec<Option<Class>>>,
    /// Those of the other file.
    pub truth: Option<Vec<Option<Class>>>,
}

/// Reads `path`, and the `truth` of its points. Classes are matched and `fields` are read as `score` does.
pub fn inspect(
    path: &Path,
    truth: Option<&Path>,
    fields: &[String],
    axes: Axes,
    note: &dyn Fn(&str),
) -> Result<Inspection, LabelError> {
    let (file, key) = match (truth, fields.first()) {
        (Some(truth), _) => {
            let [file, key] = open(path, truth, fields)?;
            let [_, key] = read_pair([&file, &key], axes)?;
            (file, Some(key))
        }
        (None, field) => (open_alone(path, field, note)?, None),
    };
    let contents = load_cloud(&file, axes, note)?;

    let mut classes = key.as_ref().map_or(Vec::new(), |key| key.labels.clone());
    let true_classes = classes.len();
    check_class_count(truth.unwrap_or(path), true_classes)?;
    let class_of = |label: &Label| {
        matching(label, &classes[..true_classes]).map_or_else(
            || {
                classes.push(label.clone());
                classes.len() - 1
            },
            usize::from,
        )
    };
    let class_of = Vec::from_iter(contents.labels.iter().map(class_of));
    check_class_count(path, classes.len())?;

    let points =
        || (0..contents.positions.len()).filter(|&point| is_valid(&contents.positions[point]));
    let own = |point| {
        contents
            .label_of(point)
            .map(|label| class_of[label] as Class)
    };
    Ok(Inspection {
        classes: classes.iter().map(|class| class.name.to_string()).collect(),
        true_classes,
        labels: (!contents.labels.is_empty()).then(|| points().map(own).collect()),
        truth: key.map(|key| {
            points()
                .map(|point| key.label_of(point).map(|label| label as Class))
                .collect()
        }),
        cloud: Scan::of(file, axes, contents).cloud,
    })
}

/// A cloud need not have labels, unless the user has named their `field`.
fn open_alone(
    path: &Path,
    field: Option<&String>,
    note: &dyn Fn(&str),
) -> Result<PointFile, LabelError> {
    let field = field.map(String::as_str);
    match PointFile::open(path, Purpose::Labels(field)) {
        Err(cause) if field.is_none() => {
            let file = PointFile::open(path, Purpose::Points)?;
            note(&format!("no labels are shown: {cause}"));
            Ok(file)
        }
        file => {
            let file = file?;
            PointFile::check_label_field(&[&file], field)?;
            Ok(file)
        }
    }
}
