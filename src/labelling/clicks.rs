//! The points that a user has labelled, as their files give them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::error::{LabelError, check_class_count};
use crate::formats::{Code, Contents, FormatError, Label, PointFile, Purpose, csv, is_valid};

/// In letters.
const MAX_NAME_LENGTH: usize = 100;

#[derive(Default)]
pub(super) struct Clicks<'a> {
    /// In their natural order, so that the order of the clicks changes nothing.
    pub classes: Vec<Label>,
    pub list: Vec<Click<'a>>,
    /// How many are answers in a file that `suggest` wrote.
    pub suggested: usize,
}

pub(super) struct Click<'a> {
    pub position: [f64; 3],
    /// An index into [`Clicks::classes`].
    pub class: usize,
    /// How many valid points come before it in its file.
    pub rank: usize,
    file: &'a Path,
    line: Option<usize>,
}

impl<'a> Clicks<'a> {
    pub fn read(paths: &'a [PathBuf], note: &dyn Fn(&str)) -> Result<Self, LabelError> {
        // At first a click's class is an index into the labels of all the files.
        let (mut list, mut labels, mut numbers) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut answers = Vec::new();
        for path in paths {
            let file = PointFile::open(path, Purpose::Labels(None))?;
            let contents = Contents::read(&file)?;
            let background = background(&file, &contents);
            if let Some(label) = background {
                let (path, code) = (path.display(), &contents.labels[label].name);
                note(&format!(
                    "{path}: most points have class {code}, which is taken to mean no label"
                ));
            }
            let earlier = list.len();
            let points = contents.positions.iter().enumerate();
            for (rank, (point, &position)) in points.filter(|(_, at)| is_valid(at)).enumerate() {
                let Some(label) = contents
                    .label_of(point)
                    .filter(|&label| Some(label) != background)
                else {
                    continue;
                };
                let click = Click {
                    position,
                    class: labels.len() + label,
                    rank,
                    file: path,
                    line: contents.line_of(point),
                };
                let Label { name, number } = &contents.labels[label];
                if matches!(name, Code::Word(name) if name.chars().count() > MAX_NAME_LENGTH) {
                    return Err(
                        click.fault(format!("a class name may have {MAX_NAME_LENGTH} letters"))
                    );
                }
                let known = numbers.entry(name.clone()).or_insert(*number);
                *known = known.or(*number);
                list.push(click);
            }
            if list.len() == earlier {
                return Err(FormatError::content(path, "none of its points has a label").into());
            }
            if csv::has_suggestions(&file) {
                answers.push((path, list.len() - earlier));
            }
            check_class_count(path, numbers.len())?;
            labels.extend(contents.labels);
        }
        let classes = Vec::from_iter(
            numbers
                .into_iter()
                .map(|(name, number)| Label { name, number }),
        );
        for click in &mut list {
            click.class = classes.partition_point(|class| class.name < labels[click.class].name);
        }
        for (one, other) in lookalikes(&classes) {
            note(&format!(
                "`{one}` and `{other}` are two classes; is one of them mistyped?"
            ));
        }
        // `suggest` needs clicks to start from, so without any others these columns are a coincidence.
        if answers.len() == paths.len() {
            answers.clear();
        }
        for (path, _) in &answers {
            note(&format!(
                "{}: its columns are those of `suggest`, so it is taken as answers to that",
                path.display()
            ));
        }
        let suggested = answers.iter().map(|answer| answer.1).sum();
        Ok(Self {
            classes,
            list,
            suggested,
        })
    }
}

impl Click<'_> {
    /// Its file, and its place there.
    pub fn place(&self) -> String {
        match self.line {
            Some(line) => format!("{}, line {line}", self.file.display()),
            None => format!("{}, point {}", self.file.display(), self.rank),
        }
    }

    pub fn fault(&self, cause: String) -> LabelError {
        LabelError::Format(match self.line {
            Some(line) => FormatError::line(self.file, line, cause),
            None => FormatError::content(self.file, format!("point {}: {cause}", self.rank)),
        })
    }
}

/// The label, 0 or 1, that a sparsely classified cloud has for all the points that nobody has looked at.
fn background(file: &PointFile, contents: &Contents) -> Option<usize> {
    let points = contents.positions.len();
    // Text may as well be a list of clicks, most of which are of one class.
    let threshold = if file.is_text() {
        100.max(points * 9 / 10)
    } else {
        points / 2
    };
    (0..contents.labels.len()).find(|&label| {
        matches!(contents.labels[label].name, Code::Number(0 | 1))
            && contents
                .labelled()
                .filter(|&(_, other)| other == label)
                .count()
                > threshold
    })
}

/// The pairs of names that differ by one typing error. Numbered classes are meant to be alike.
fn lookalikes(classes: &[Label]) -> Vec<(&str, &str)> {
    let names = Vec::from_iter(classes.iter().filter_map(|class| match &class.name {
        Code::Word(name) if name.len() > 2 && !name.contains(char::is_numeric) => Some(&name[..]),
        _ => None,
    }));
    let pairs = (0..names.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    pairs
        .map(|(first, second)| (names[first], names[second]))
        .filter(|(one, other)| strsim::osa_distance(one, other) == 1)
        .collect()
}
