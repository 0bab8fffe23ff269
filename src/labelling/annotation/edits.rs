//! The edits of a file of clicks. Each is on the disk when it returns.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::marks::{Annotation, Marks};
use crate::cloud::Point;
use crate::formats::{Changes, Code, FormatError, Label, asprs};
use crate::labelling::LabelError;
use crate::labelling::regions::cover;

/// More would make each later click slow, as the whole file is written and read again.
const MAX_ROWS: usize = 500_000;

/// Why the file has not changed.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    /// It cannot be written at present.
    #[error(transparent)]
    Unsaved(LabelError),
    /// It would not have been read back as it was meant.
    #[error("{0}")]
    Invalid(String),
}

type Edited<'a> = Result<Marks<'a>, EditError>;

/// Whether a file takes two names for one class, as it does `2` and `ground`.
pub fn would_merge(one: &str, other: &str) -> bool {
    let labels = [one, other].map(|name| Label {
        name: Code::parse(name),
        number: None,
    });
    asprs::merge(&labels).0.len() == 1
}

impl<'a> Annotation<'a> {
    /// Clicks the points nearest to `positions`, or changes the class of their clicks.
    pub fn click(&self, marks: &Marks, positions: &[Point], class: &str) -> Edited<'a> {
        let points = IndexSet::<_>::from_iter(positions.iter().filter_map(|&at| self.place(at)));
        let (mut relabelled, mut clicked) = (BTreeSet::new(), HashSet::new());
        for (line, place, old) in self.rows(marks).filter(|row| points.contains(&row.1)) {
            clicked.insert(place);
            relabelled.extend((marks.classes[old] != class).then_some(line));
        }
        let new = points.into_iter().filter(|place| !clicked.contains(place));
        let added = new.map(|place| (self.coordinates(marks, place.map(f32::from_bits)), None));
        self.apply(
            marks,
            Changes {
                relabelled,
                added: added.collect(),
                label: class.to_owned(),
                ..Changes::default()
            },
        )
    }

    /// Deletes the clicks on the point at `position`.
    pub fn delete_click(&self, marks: &Marks, position: Point) -> Edited<'a> {
        let place = self.place(position);
        let rows = self.rows(marks).filter(|row| Some(row.1) == place);
        self.remove(marks, rows.map(|row| row.0).collect())
    }

    /// Fixes the class of the points that are inside, and of no other.
    pub fn fix(&self, marks: &Marks, is_inside: &[bool], class: &str) -> Edited<'a> {
        let (points, unit) = (&self.cloud().points, marks.transform.scales[0]);
        let ball = |(point, radius): (usize, f32)| {
            // Three digits, rounded down.
            let scale = 10_f64.powf(2.0 - (f64::from(radius) / unit).log10().floor());
            (
                self.coordinates(marks, points[point]),
                Some((f64::from(radius) / unit * scale).floor() / scale),
            )
        };
        let balls = cover(&self.tree, points, is_inside);
        let last_click = marks.clicks.list.last().and_then(|click| click.line);
        let follows_its_like = marks.regions.last().is_some_and(|last| {
            marks.classes[last.class] == class && last.lines.last().copied() > last_click
        });
        self.apply(
            marks,
            Changes {
                added: balls.into_iter().map(ball).collect(),
                is_set_apart: follows_its_like,
                label: class.to_owned(),
                ..Changes::default()
            },
        )
    }

    /// Deletes the region with this `key`.
    pub fn release(&self, marks: &Marks, key: &str) -> Edited<'a> {
        let region = marks.regions.iter().rfind(|region| region.key == key);
        self.remove(
            marks,
            region
                .iter()
                .flat_map(|region| &region.lines)
                .copied()
                .collect(),
        )
    }

    /// Gives the clicks and regions of a class another `name`.
    pub fn rename_class(&self, marks: &Marks, class: &str, name: &str) -> Edited<'a> {
        self.apply(
            marks,
            Changes {
                relabelled: lines_of(marks, class),
                label: name.to_owned(),
                ..Changes::default()
            },
        )
    }

    /// Deletes the clicks and regions of a class.
    pub fn delete_class(&self, marks: &Marks, class: &str) -> Edited<'a> {
        self.remove(marks, lines_of(marks, class))
    }

    fn remove(&self, marks: &Marks, removed: BTreeSet<usize>) -> Edited<'a> {
        self.apply(
            marks,
            Changes {
                removed,
                ..Changes::default()
            },
        )
    }

    fn apply(&self, marks: &Marks, changes: Changes) -> Edited<'a> {
        let count = |marks: &Marks| marks.clicks.list.len() + marks.clicks.regions.balls.len();
        let rows = count(marks) + changes.added.len() - changes.removed.len();
        let refuse =
            |cause: &str| EditError::Invalid(FormatError::content(self.path, cause).to_string());
        if rows > MAX_ROWS.max(count(marks)) {
            return Err(refuse(&format!(
                "it would have over {MAX_ROWS} rows; fix a smaller region"
            )));
        }
        let invalid = |error: LabelError| EditError::Invalid(error.to_string());
        let content = changes.apply(&marks.content, self.path, self.label_field);
        let content = Arc::from(content.map_err(|error| invalid(error.into()))?);
        let write = |content| {
            self.write(content)
                .map_err(|error| EditError::Unsaved(error.into()))
        };
        write(&content)?;
        let failure = match self.marks(content.clone(), &|_| ()) {
            Ok(edited) if count(&edited) == rows => return Ok(edited),
            Ok(_) => refuse("the class would be read back as no label; give it another name"),
            Err(error) => invalid(error),
        };
        write(&marks.content)?;
        Err(failure)
    }

    /// The line, the place and the class of each click.
    fn rows(&self, marks: &Marks) -> impl Iterator<Item = (usize, [u32; 3], usize)> {
        let clicks = marks.clicks.list.iter();
        clicks.filter_map(|click| {
            Some((
                click.line?,
                self.place(self.local(click.position))?,
                click.class,
            ))
        })
    }

    /// The bits of the point nearest to `position`. A click cannot tell apart the points in one place.
    fn place(&self, position: Point) -> Option<[u32; 3]> {
        let point = self.tree.nearest_within(position, f32::INFINITY)?;
        Some(self.cloud().points[point].map(f32::to_bits))
    }

    /// The coordinates of a `point` in the file, with the fewest decimals that lead back to it.
    fn coordinates(&self, marks: &Marks, point: Point) -> [f64; 3] {
        let origin = self.cloud().origin;
        let exact = marks.transform.undo(std::array::from_fn(|axis| {
            origin[axis] + f64::from(point[axis])
        }));
        let rounded = |decimals| {
            exact.map(|at| (at * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals) + 0.0)
        };
        let leads_back = |coordinates: &[f64; 3]| {
            let back = self.local(marks.transform.apply(*coordinates));
            (0..3).all(|axis| (back[axis] - point[axis]).abs() <= 1e-6)
        };
        (0..10).map(rounded).find(leads_back).unwrap_or(exact)
    }
}

fn lines_of(marks: &Marks, name: &str) -> BTreeSet<usize> {
    let is_named = |class: usize| marks.classes[class] == name;
    let clicks = marks
        .clicks
        .list
        .iter()
        .filter(|click| is_named(click.class));
    let regions = marks.regions.iter().filter(|region| is_named(region.class));
    let fixed = regions.flat_map(|region| region.lines.iter().copied());
    clicks.filter_map(|click| click.line).chain(fixed).collect()
}
