//! Reads a cloud with its labels, and the true ones, to look at.

use std::path::Path;

use super::error::{LabelError, check_class_count};
use super::scan::Scan;
use super::score::{matching, open, read_pair};
use crate::cloud::{Class, Cloud};

use crate::formats::{Axes, Code, Contents, Label, PointFile, Purpose, asprs, extension};

/// The valid points of a file, with their labels.
pub struct Inspection {
    /// The points.
    pub cloud: Cloud,
    /// The true classes, and then those that only the labels have. A code of LAS is followed by its standard name.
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
        (None, field) => {
            let field = field.map(String::as_str);
            let file = PointFile::open(path, Purpose::AnyLabels(field))?;
            PointFile::check_label_field(&[&file], field)?;
            (file, None)
        }
    };
    let scan = Scan::read(file, axes, note)?;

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
    let class_of = Vec::from_iter(scan.labels.iter().map(class_of));
    check_class_count(path, classes.len())?;

    let is_las = matches!(&*extension(truth.unwrap_or(path)), "las" | "laz");
    let points = || 0..scan.cloud.points.len();
    let own = |point| {
        scan.label_of(point)
            .map(|label| class_of[usize::from(label)] as Class)
    };
    let truth = |key: &Contents, point| {
        key.label_of(scan.index_in_file(point))
            .map(|label| label as Class)
    };

    let name = |class: &Label| match class.name {
        Code::Number(code) if is_las && let [standard, ..] = asprs::names(code) => {
            format!("{code} {standard}")
        }
        _ => class.name.to_string(),
    };
    Ok(Inspection {
        classes: classes.iter().map(name).collect(),
        true_classes,
        labels: (!scan.labels.is_empty()).then(|| points().map(own).collect()),
        truth: key.map(|key| points().map(|point| truth(&key, point)).collect()),
        cloud: scan.cloud,
    })
}
