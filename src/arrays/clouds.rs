//! Reading and writing clouds, and checking those that come as arrays.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::error::{ArrayError, ensure};
use super::geometry::check_positions;
use crate::datasets::load_cloud;
use crate::formats::{Axes, Code, PointArrays, PointFile, PointLabels, Purpose, is_valid};
use crate::labelling::write_labels;
use crate::support::collections::gather;
use crate::support::files::check_output;
use crate::support::names::UnknownName;

/// Points in metres with z up, and their attributes.
#[derive(Debug, Clone, PartialEq)]
pub struct PointCloud {
    /// All are finite.
    pub positions: Vec<[f64; 3]>,
    /// As [`Cloud::colours`](crate::Cloud::colours).
    pub colours: Option<Vec<[u8; 3]>>,
    /// As [`Cloud::intensities`](crate::Cloud::intensities).
    pub intensities: Option<Vec<f32>>,
    /// As [`Cloud::returns`](crate::Cloud::returns).
    pub returns: Option<Vec<[u8; 2]>>,
    /// The name of each class.
    pub classes: Vec<String>,
    /// An index into them, or -1.
    pub labels: Option<Vec<i32>>,
    /// The place of each point in its file.
    pub indices: Vec<i64>,
}

/// Distinct names, and for each point an index into them, or -1.
pub type Names = (Vec<String>, Vec<i32>);

/// The points that [`write`] gives labels to.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    /// Those that [`read`] gives for this file. The output has all its points and fields.
    File(PathBuf),
    /// New ones.
    Arrays(PointArrays),
}

/// The values of `--units` and `--up`, if they are given.
pub type AxisNames = (Option<String>, Option<String>);

pub(super) fn axes((units, up): &AxisNames) -> Result<Axes, UnknownName> {
    Ok(Axes {
        units: units
            .as_deref()
            .map(|name| choice("units", name))
            .transpose()?,
        up: up.as_deref().map(|name| choice("up", name)).transpose()?,
    })
}

/// The value that an option of the command line has for this `name`.
fn choice<T: ValueEnum>(kind: &str, name: &str) -> Result<T, UnknownName> {
    let valid = T::value_variants().iter().filter_map(T::to_possible_value);
    T::from_str(name, true)
        .map_err(|_| UnknownName::new(kind, name, valid.map(|value| value.get_name().to_owned())))
}

/// The points of a file that a method would get. Its labels are in `label_field`, or else in the usual field if it has that.
pub fn read(
    path: &Path,
    label_field: Option<&str>,
    axis_names: &AxisNames,
) -> Result<PointCloud, ArrayError> {
    let file = PointFile::open(
        path,
        label_field.map_or(Purpose::AnyLabels(None), |_| Purpose::Labels(label_field)),
    )?;
    PointFile::check_label_field(&[&file], label_field)?;
    let contents = load_cloud(&file, axes(axis_names)?, &|_| ())?;
    let valid = (0..)
        .zip(&contents.positions)
        .filter(|(_, position)| is_valid(position));
    let valid: Vec<u32> = valid.map(|(index, _)| index).collect();
    let label = |&point: &u32| {
        contents
            .label_of(point as usize)
            .map_or(-1, |label| label as i32)
    };
    Ok(PointCloud {
        positions: gather(&contents.positions, &valid),
        colours: contents
            .colours
            .as_ref()
            .map(|values| gather(values, &valid)),
        intensities: contents
            .intensities
            .as_ref()
            .map(|values| gather(values, &valid)),
        returns: contents
            .returns
            .as_ref()
            .map(|values| gather(values, &valid)),
        classes: contents
            .labels
            .iter()
            .map(|label| label.name.to_string())
            .collect(),
        labels: (!contents.labels.is_empty()).then(|| valid.iter().map(label).collect()),
        indices: valid.iter().map(|&point| point.into()).collect(),
    })
}

/// Writes points with their labels, in the format that the extension of `path` names.
pub fn write(
    path: &Path,
    source: Source,
    labels: Names,
    confidences: Option<Vec<f32>>,
) -> Result<(), ArrayError> {
    let labels = point_labels(labels)?;
    let is_score = |value: &f32| (0.0..=1.0).contains(value);
    check_each(
        "confidence",
        confidences.as_deref(),
        labels.numbers.len(),
        is_score,
        "from 0 to 1",
    )?;
    let source = match source {
        Source::File(source) => {
            check_output(path, &[&source])?;
            PointFile::open(&source, Purpose::Points)?
        }
        Source::Arrays(points) => {
            check_output(path, &[])?;
            as_file(Path::new("xyz"), points, None)?
        }
    };
    Ok(write_labels(source, &labels, confidences, path)?)
}

/// Checks `points` and their `labels`. Errors about the result call it `name`.
pub(super) fn as_file(
    name: &Path,
    points: PointArrays,
    labels: Option<Names>,
) -> Result<PointFile, ArrayError> {
    let PointArrays {
        positions,
        colours,
        intensities,
        returns,
    } = &points;
    check_positions(positions)?;
    let (count, labels) = (positions.len(), labels.map(point_labels).transpose()?);
    // Filtering can leave a float colour slightly below 0.
    let is_colour = |colour: &[f32; 3]| {
        colour
            .iter()
            .all(|&value| value > -0.5 && value.is_finite())
    };
    check_each(
        "rgb",
        colours.as_deref(),
        count,
        is_colour,
        "finite and not negative",
    )?;
    check_each(
        "intensity",
        intensities.as_deref(),
        count,
        |value| value.is_finite(),
        "finite",
    )?;
    check_each("returns", returns.as_deref(), count, |_| true, "")?;
    check_each(
        "labels",
        labels.as_ref().map(|labels| &labels.numbers[..]),
        count,
        |_| true,
        "",
    )?;
    Ok(PointFile::in_memory(name, points, labels))
}

fn point_labels((names, numbers): Names) -> Result<PointLabels, ArrayError> {
    for name in &names {
        ensure(
            !name.trim().is_empty() && !name.contains(char::is_control),
            || format!("{name:?} is not the name of a class"),
        )?;
    }
    let is_known = |number: &i32| (-1..names.len() as i32).contains(number);
    check_each(
        "labels",
        Some(&numbers),
        numbers.len(),
        is_known,
        "the number of a class",
    )?;
    let names = names.iter().map(|name| Code::parse(name.trim())).collect();
    Ok(PointLabels { names, numbers })
}

/// Checks that any `values` are `count` many, and that each `is_valid`, which `rule` puts in words.
pub(super) fn check_each<T: std::fmt::Debug>(
    name: &str,
    values: Option<&[T]>,
    count: usize,
    is_valid: impl Fn(&T) -> bool,
    rule: &str,
) -> Result<(), ArrayError> {
    let Some(values) = values else {
        return Ok(());
    };
    ensure(values.len() == count, || {
        format!("{name} has {} rows, and needs {count}", values.len())
    })?;
    match values.iter().position(|value| !is_valid(value)) {
        None => Ok(()),
        Some(row) => Err(ArrayError::Invalid(format!(
            "{name}[{row}] is {:?}, and must be {rule}",
            values[row]
        ))),
    }
}
