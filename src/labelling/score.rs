//! Scores the labels of one file against those of another.

use std::path::{Path, PathBuf};

use super::clicks::Clicks;
use super::error::{LabelError, check_class_count};
use super::mapping::{ClassMapping, is_same_class, mapped};
use super::scan::Scan;
use super::snap::snap;
use crate::cloud::Class;
use crate::formats::{Axes, Contents, FormatError, Label, PointFile, Purpose, Transform, is_valid};
use crate::metrics::Confusion;
use crate::support::collections::sorted_unique;
use crate::support::names::abridged;

/// In metres. Another program may have rounded the coordinates of both ends of a distance to centimetres.
const TOLERANCE: f64 = 0.021;

/// How the labels of two files agree, over the points that have a true one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comparison {
    /// The name of each true class.
    pub classes: Vec<String>,
    /// A predicted class that the truth lacks counts as none.
    pub confusion: Confusion,
}

/// How two files are compared.
#[derive(Debug, Clone, Copy)]
pub struct Scoring<'a> {
    /// The fields of the labels: one for whichever file has it, or one for each file.
    pub fields: &'a [String],
    /// The units and the vertical axis.
    pub axes: Axes,
    /// Files of clicks, whose points are left out.
    pub clicks: &'a [PathBuf],
    /// For the predicted classes, and for the true ones. The first that names a class applies.
    pub mappings: [&'a [ClassMapping]; 2],
}

/// Compares two files that have the same points in the same order, in any formats.
pub fn score(
    predicted: &Path,
    truth: &Path,
    scoring: Scoring,
    note: &dyn Fn(&str),
) -> Result<Comparison, LabelError> {
    let Scoring {
        mut fields, axes, ..
    } = scoring;
    let mismatch = |cause| LabelError::Mismatch {
        predicted: predicted.to_owned(),
        truth: truth.to_owned(),
        cause,
    };
    if fields.len() > 2 {
        return Err(mismatch(
            "--label-field may be given once, or once for each file".to_owned(),
        ));
    }
    let click_field = fields
        .first()
        .filter(|field| any_has(scoring.clicks, field));
    if fields.len() == 1 && click_field.is_some_and(|field| !any_has(&[predicted, truth], field)) {
        fields = &[];
    }
    let files = open(predicted, truth, fields)?;
    let [answers, key] = read_pair(files.each_ref(), axes)?;
    for class in sorted_unique(
        scoring
            .mappings
            .into_iter()
            .flatten()
            .flat_map(|mapping| &mapping.from),
    ) {
        if !answers
            .labels
            .iter()
            .chain(&key.labels)
            .any(|label| is_same_class(label, class))
        {
            note(&format!("neither file has a class `{}` to map", class.name));
        }
    }
    let (predicted_labels, as_predicted) = mapped(&answers.labels, scoring.mappings[0]);
    let (true_labels, as_true) = mapped(&key.labels, scoring.mappings[1]);
    check_class_count(truth, true_labels.len())?;

    let mut is_scored = vec![true; key.positions.len()];
    let clicked = clicked_points(predicted, scoring, click_field, note)?;
    let hidden = answers.hidden.iter().map(|&point| point as usize);
    hidden
        .chain(clicked)
        .for_each(|point| is_scored[point] = false);
    let scored = || {
        let points = key.labelled().filter(|&(point, _)| is_scored[point]);
        points.filter_map(|(point, label)| {
            let answer = answers
                .label_of(point)
                .and_then(|label| as_predicted[label]);
            Some((as_true[label]?, answer))
        })
    };
    let mut is_true = vec![false; true_labels.len()];
    let mut is_predicted = vec![false; predicted_labels.len()];
    for (label, answer) in scored() {
        is_true[label] = true;
        answer.inspect(|&answer| is_predicted[answer] = true);
    }
    let classes = (0..true_labels.len()).filter(|&label| is_true[label]);
    let classes = Vec::from_iter(classes.map(|label| true_labels[label].clone()));
    if classes.is_empty() {
        return Err(mismatch(
            "every point that has a true label is left out".to_owned(),
        ));
    }
    let class_of =
        |labels: &[Label]| Vec::from_iter(labels.iter().map(|label| matching(label, &classes)));
    let (answered, actual) = (class_of(&predicted_labels), class_of(&true_labels));
    let unmatched =
        (0..answered.len()).filter(|&label| is_predicted[label] && answered[label].is_none());
    let unmatched = list(unmatched.map(|label| &predicted_labels[label]));
    if answered.iter().all(Option::is_none) {
        let others = list(classes.iter());
        return Err(mismatch(format!(
            "they have no class in common: {unmatched} against {others}; --map renames classes"
        )));
    }
    if !unmatched.is_empty() {
        note(&format!(
            "the truth has no class {unmatched}, so such labels count as wrong"
        ));
    }
    let pairs = scored().filter_map(|(label, answer)| {
        Some((actual[label]?, answer.and_then(|label| answered[label])))
    });
    Ok(Comparison {
        confusion: Confusion::count(classes.len(), pairs),
        classes: classes.iter().map(|class| class.name.to_string()).collect(),
    })
}

/// The points of `cloud` that `label` takes the clicks to be on.
fn clicked_points(
    cloud: &Path,
    Scoring { clicks, axes, .. }: Scoring,
    field: Option<&String>,
    note: &dyn Fn(&str),
) -> Result<Vec<usize>, LabelError> {
    if clicks.is_empty() {
        return Ok(Vec::new());
    }
    let file = PointFile::open(cloud, Purpose::Points)?;
    let clicks = Clicks::read(
        clicks,
        field.map(String::as_str),
        (file.units(), axes),
        note,
    )?;
    let scan = Scan::read(file, axes, &|_| ())?;
    let points = snap(&clicks, &scan)?;
    note(&format!("{} clicked points are left out", points.len()));
    Ok(points
        .iter()
        .map(|click| scan.index_in_file(click.point.index))
        .collect())
}

fn any_has(paths: &[impl AsRef<Path>], field: &str) -> bool {
    let open = |path: &Path| PointFile::open(path, Purpose::Labels(Some(field)));
    paths
        .iter()
        .any(|path| open(path.as_ref()).is_ok_and(|file| file.has_label_field()))
}

/// The labels of two `files`, which must have the same points.
pub(super) fn read_pair(files: [&PointFile; 2], axes: Axes) -> Result<[Contents; 2], LabelError> {
    let (answers, key) = (read(files[0])?, read(files[1])?);
    // Output in a format without units has the same numbers as its input, and a converted copy the same metres.
    let positions = [&answers.positions[..], &key.positions];
    let in_metres = files.map(|file| Transform::new(file.units(), axes));
    let [predicted, truth] = files.map(|file| file.path().to_owned());
    check_same_points(positions, [Transform::IDENTITY; 2])
        .or_else(|cause| check_same_points(positions, in_metres).map_err(|_| cause))
        .map_err(|cause| LabelError::Mismatch {
            predicted,
            truth,
            cause,
        })?;
    Ok([answers, key])
}

pub(super) fn open(
    predicted: &Path,
    truth: &Path,
    fields: &[String],
) -> Result<[PointFile; 2], FormatError> {
    let open = |path, field| PointFile::open(path, Purpose::Labels(field));
    let [first, last] = [fields.first(), fields.last()].map(|field| field.map(String::as_str));
    let (answers, key) = (open(predicted, first)?, open(truth, last)?);
    if fields.len() > 1 {
        PointFile::check_label_field(&[&answers], first)?;
        PointFile::check_label_field(&[&key], last)?;
        return Ok([answers, key]);
    }
    PointFile::check_label_field(&[&key, &answers], first)?;
    // Our output keeps the fields of its input, and the truth must not be scored against its own copy.
    if first.is_some() && answers.is_own_output() && key.has_label_field() {
        return Ok([open(predicted, None)?, key]);
    }
    Ok([answers, key])
}

fn read(file: &PointFile) -> Result<Contents, FormatError> {
    let mut contents = Contents::read(file)?;
    if contents.labels.is_empty() {
        return Err(FormatError::content(
            file.path(),
            "none of its points has a label",
        ));
    }
    (contents.colours, contents.intensities) = (None, None);
    Ok(contents)
}

/// A class of the same name comes before one that only has the same code.
pub(super) fn matching(label: &Label, classes: &[Label]) -> Option<Class> {
    let by_name = classes.iter().position(|class| class.name == label.name);
    by_name
        .or_else(|| classes.iter().position(|class| is_same_class(label, class)))
        .map(|class| class as Class)
}

/// The whole cloud may have been moved, and its coordinates may have been kept as `f32`.
fn check_same_points(
    [ones, others]: [&[[f64; 3]]; 2],
    transforms: [Transform; 2],
) -> Result<(), String> {
    if ones.len() != others.len() {
        return Err(format!(
            "they have {} and {} points",
            ones.len(),
            others.len()
        ));
    }
    let convert = |(&one, &other)| (transforms[0].apply(one), transforms[1].apply(other));
    let pairs = ones.iter().zip(others).map(convert).enumerate();
    let mut pairs = pairs.filter(|(_, (one, other))| is_valid(one) && is_valid(other));
    let Some((_, first)) = pairs.next() else {
        return Ok(());
    };
    let differs = |(one, other): ([f64; 3], [f64; 3])| {
        (0..3).any(|axis| {
            let rounding = f64::from(f32::EPSILON) * one[axis].abs().max(other[axis].abs());
            let error = (one[axis] - first.0[axis]) - (other[axis] - first.1[axis]);
            error.abs() > TOLERANCE + rounding
        })
    };
    pairs.find(|&(_, pair)| differs(pair)).map_or(Ok(()), |(point, (one, other))| {
        Err(format!("point {point} is at {one:.3?} and at {other:.3?}; the points must be in the same order"))
    })
}

fn list<'a>(labels: impl Iterator<Item = &'a Label>) -> String {
    abridged(labels.map(|label| format!("`{}`", label.name)))
}
