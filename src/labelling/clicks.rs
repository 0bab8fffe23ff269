//! The points that a user has labelled, as their files give them.

use std::path::{Path, PathBuf};

use super::error::{LabelError, check_class_count};
use super::regions::{Ball, Regions};
use crate::formats::{
    Axes, Code, Contents, FormatError, Label, PointFile, Purpose, Transform, Units, asprs,
    describe_units, is_valid,
};

/// In letters.
const MAX_NAME_LENGTH: usize = 100;

#[derive(Clone, Default)]
pub(super) struct Clicks<'a> {
    /// In their natural order, so that the order of the clicks changes nothing.
    pub classes: Vec<Label>,
    pub list: Vec<Click<'a>>,
    /// The rows that have a `fixed_radius`. They are not clicks.
    pub regions: Regions,
}

#[derive(Clone)]
pub(super) struct Click<'a> {
    /// In metres with z up.
    pub position: [f64; 3],
    /// An index into [`Clicks::classes`].
    pub class: usize,
    /// How many valid points come before it in its file.
    pub rank: usize,
    pub file: &'a Path,
    pub line: Option<usize>,
}

impl<'a> Clicks<'a> {
    /// Reads the clicks on a `cloud` with these declared units and these options.
    pub fn read(
        paths: &'a [PathBuf],
        field: Option<&str>,
        cloud: (&Units, Axes),
        note: &dyn Fn(&str),
    ) -> Result<Self, LabelError> {
        let open = |path: &PathBuf| PointFile::open(path, Purpose::Labels(field));
        let files: Vec<_> = paths.iter().map(open).collect::<Result<_, _>>()?;
        PointFile::check_label_field(&Vec::from_iter(&files), field)?;
        Self::of_files(paths, &files, cloud, note)
    }

    /// The same for `files` that are open already.
    pub fn of_files(
        paths: &'a [PathBuf],
        files: &[PointFile],
        cloud: (&Units, Axes),
        note: &dyn Fn(&str),
    ) -> Result<Self, LabelError> {
        let mut clicks = Self::default();
        for (path, file) in paths.iter().zip(files) {
            clicks.add(path, file, transform(file, cloud)?, note)?;
        }
        clicks.check_commented_out()?;
        for (one, other) in lookalikes(&clicks.classes) {
            note(&format!(
                "`{one}` and `{other}` are two classes; is one of them mistyped?"
            ));
        }
        Ok(clicks)
    }

    /// Keeps the clicks that `is_wanted`, and drops the classes that lose all of theirs. Returns how many it dropped.
    pub fn retain(&mut self, is_wanted: impl Fn(&Click) -> bool) -> usize {
        let dropped = Vec::from_iter(self.list.extract_if(.., |click| !is_wanted(click)));
        for class in (0..self.classes.len()).rev() {
            let has_class = |click: &Click| click.class == class;
            if dropped.iter().any(has_class) && !self.list.iter().any(has_class) {
                self.classes.remove(class);
                (self.list.iter_mut())
                    .for_each(|click| click.class -= usize::from(click.class > class));
            }
        }
        dropped.len()
    }

    /// The classes of the output: those of the clicks, and then those that only regions have.
    pub fn all_classes(&self) -> Vec<Label> {
        self.regions.classes_after(&self.classes).0
    }

    /// Adds the clicks of `file`.
    fn add(
        &mut self,
        path: &'a Path,
        file: &PointFile,
        transform: Transform,
        note: &dyn Fn(&str),
    ) -> Result<(), LabelError> {
        let contents = Contents::read(file)?;
        let radii = file.fixed_radii()?;
        let radius_of = |point: usize| radii.get(point).copied().filter(|&radius| radius > 0.0);
        let background = background(file, &contents, |point| radius_of(point).is_none());
        if let Some(label) = background {
            let (path, code) = (path.display(), &contents.labels[label].name);
            note(&format!(
                "{path}: most points have class {code}, which is taken to mean no label"
            ));
        }
        // The classes so far are followed by those of this file that have clicks, and then all are merged.
        let (earlier, mut class_of) = (self.list.len(), vec![None; contents.labels.len()]);
        let (earlier_balls, mut label_of) = (self.regions.balls.len(), class_of.clone());
        let points = contents.positions.iter().enumerate();
        for (rank, (point, &position)) in points.filter(|(_, at)| is_valid(at)).enumerate() {
            let Some(label) = contents
                .label_of(point)
                .filter(|&label| Some(label) != background || radius_of(point).is_some())
            else {
                continue;
            };
            if let Some(radius) = radius_of(point) {
                let Regions { labels, balls } = &mut self.regions;
                balls.push(Ball {
                    centre: transform.apply(position),
                    radius: radius * transform.scales[0],
                    line: contents.line_of(point).unwrap_or_default(),
                    label: *label_of[label].get_or_insert_with(|| {
                        labels.push(contents.labels[label].clone());
                        labels.len() - 1
                    }),
                });
                continue;
            }
            let class = *class_of[label].get_or_insert_with(|| {
                self.classes.push(contents.labels[label].clone());
                self.classes.len() - 1
            });
            let click = self.list.push_mut(Click {
                position: transform.apply(position),
                class,
                rank,
                file: path,
                line: contents.line_of(point),
            });
            if matches!(&self.classes[class].name, Code::Word(name) if name.chars().count() > MAX_NAME_LENGTH)
            {
                return Err(click.fault(format!("a class name may have {MAX_NAME_LENGTH} letters")));
            }
        }
        if (self.list.len(), self.regions.balls.len()) == (earlier, earlier_balls) {
            return Err(FormatError::content(path, "none of its points has a label").into());
        }
        let merged;
        (self.classes, merged) = asprs::merge(&self.classes);
        self.list
            .iter_mut()
            .for_each(|click| click.class = merged[click.class]);
        check_class_count(path, self.classes.len())?;
        check_class_count(path, self.regions.labels.len())?;
        check_class_count(path, self.all_classes().len())?;
        Ok(())
    }

    /// `#ground` beside `ground` is more likely a row that was commented out than a class.
    fn check_commented_out(&self) -> Result<(), LabelError> {
        for (index, class) in self.classes.iter().enumerate() {
            let name = class.name.to_string();
            if let Some(plain) = name.strip_prefix('#').map(Code::parse)
                && self.classes.iter().any(|other| other.name == plain)
                && let Some(click) = self.list.iter().find(|click| click.class == index)
            {
                return Err(click.fault(format!(
                    "`{name}` is either a class or a click on `{plain}` that was commented out; delete the line, or rename the class"
                )));
            }
        }
        Ok(())
    }
}

/// Clicks are in the coordinates of their cloud, unless their `file` declares other units.
pub(super) fn transform(
    file: &PointFile,
    (declared, axes): (&Units, Axes),
) -> Result<Transform, FormatError> {
    let cloud = Transform::new(declared, axes);
    // People write `ft` for both kinds of foot, whose difference would move map coordinates by metres.
    let agree =
        |a: [f64; 3], b: [f64; 3]| (0..3).all(|axis| (a[axis] / b[axis] - 1.0).abs() < 1e-4);
    let is_other = |own: &[f64; 3]| {
        !agree(*own, cloud.scales) && !declared.scales().is_some_and(|scales| agree(*own, scales))
    };
    match file.units().scales().filter(is_other) {
        None => Ok(cloud),
        Some(scales) if axes.units.is_some() || declared.scales().is_some() => {
            Ok(Transform { scales, ..cloud })
        }
        Some(scales) => {
            let units = describe_units(scales);
            let cause = format!(
                "it is in {units}, and the cloud declares no unit; give the cloud's with --units"
            );
            Err(FormatError::content(file.path(), cause))
        }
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

    /// The same as `FILE:LINE`, which editors can follow. A file that is not text has the number of the point.
    pub fn reference(&self) -> String {
        format!("{}:{}", self.file.display(), self.line.unwrap_or(self.rank))
    }

    pub fn fault(&self, cause: String) -> LabelError {
        LabelError::Format(match self.line {
            Some(line) => FormatError::line(self.file, line, cause),
            None => FormatError::content(self.file, format!("point {}: {cause}", self.rank)),
        })
    }
}

/// The label, 0 or 1, that a sparsely classified cloud has for all the points that nobody has looked at.
fn background(
    file: &PointFile,
    contents: &Contents,
    is_click: impl Fn(usize) -> bool,
) -> Option<usize> {
    let points = (0..contents.positions.len())
        .filter(|&point| is_click(point))
        .count();
    // Text may as well be a list of clicks, most of which are of one class.
    let threshold = if file.is_in_memory() {
        points
    } else if file.is_text() {
        100.max(points * 9 / 10)
    } else {
        points / 2
    };
    (0..contents.labels.len()).find(|&label| {
        matches!(contents.labels[label].name, Code::Number(0 | 1))
            && contents
                .labelled()
                .filter(|&(point, other)| other == label && is_click(point))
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
