//! Scores the labels of one file against those of another.

use std::path::Path;

use super::codes;
use super::error::{LabelError, check_class_count};
use crate::cloud::Class;
use crate::formats::{Code, Contents, FormatError, Label, PointFile, Purpose, is_valid};
use crate::metrics::Confusion;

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

/// Compares two files that have the same points in the same order, in any formats.
pub fn score(
    predicted: &Path,
    truth: &Path,
    note: &dyn Fn(&str),
) -> Result<Comparison, LabelError> {
    let mismatch = |cause| LabelError::Mismatch {
        predicted: predicted.to_owned(),
        truth: truth.to_owned(),
        cause,
    };
    let [answers, key] =
        [predicted, truth].map(|path| PointFile::open(path, Purpose::Labels(None)));
    let (answers, key) = (answers?, key?);
    let (answers, key) = (read(&answers)?, read(&key)?);
    check_same_points(&answers.positions, &key.positions).map_err(mismatch)?;
    check_class_count(truth, key.labels.len())?;

    let mut classes = key.labels.clone();
    classes.sort();
    let class_of =
        |file: &Contents| Vec::from_iter(file.labels.iter().map(|label| matching(label, &classes)));
    let (answered, actual) = (class_of(&answers), class_of(&key));
    let unmatched = answers
        .labels
        .iter()
        .zip(&answered)
        .filter(|(_, class)| class.is_none());
    let unmatched = list(unmatched.map(|(label, _)| label));
    if answered.iter().all(Option::is_none) {
        let others = list(classes.iter());
        return Err(mismatch(format!(
            "they have no class in common: {unmatched} against {others}"
        )));
    }
    if !unmatched.is_empty() {
        note(&format!(
            "the truth has no class {unmatched}, so such labels count as wrong"
        ));
    }
    let pairs = key.labelled().filter_map(|(point, label)| {
        Some((
            actual[label]?,
            answers.label_of(point).and_then(|label| answered[label]),
        ))
    });
    Ok(Comparison {
        confusion: Confusion::count(classes.len(), pairs),
        classes: classes.iter().map(|class| class.name.to_string()).collect(),
    })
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

/// The class of the same name. Where either has only a number, the one with the same code.
fn matching(label: &Label, classes: &[Label]) -> Option<Class> {
    let is_bare = |label: &Label| matches!(label.name, Code::Number(_));
    let code = |label: &Label| {
        label
            .number
            .or_else(|| Some(codes::standard(&label.name)?.0))
    };
    let by_code = |class: &Label| (is_bare(label) || is_bare(class)) && code(label) == code(class);
    let by_name = classes.iter().position(|class| class.name == label.name);
    by_name
        .or_else(|| classes.iter().position(by_code))
        .map(|class| class as Class)
}

/// The whole cloud may have been moved, and its coordinates may have been kept as `f32`.
fn check_same_points(ones: &[[f64; 3]], others: &[[f64; 3]]) -> Result<(), String> {
    if ones.len() != others.len() {
        return Err(format!(
            "they have {} and {} points",
            ones.len(),
            others.len()
        ));
    }
    let pairs = ones.iter().zip(others).enumerate();
    let mut pairs = pairs.filter(|(_, (one, other))| is_valid(one) && is_valid(other));
    let Some((_, first)) = pairs.next() else {
        return Ok(());
    };
    let differs = |(one, other): (&[f64; 3], &[f64; 3])| {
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
    const MAX_SHOWN: usize = 20;
    let mut names = Vec::from_iter(
        labels
            .take(MAX_SHOWN + 1)
            .map(|label| format!("`{}`", label.name)),
    );
    if let Some(last) = names.get_mut(MAX_SHOWN) {
        *last = "…".to_owned();
    }
    names.join(", ")
}
