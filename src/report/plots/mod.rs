//! The plots. Each is described as series on axes, with a panel for each scene, and `draw` sets them all alike.

mod axis;
mod draw;
mod rounds;
mod scores;
mod sweeps;

use std::ops::Range;

use self::axis::Axis;
use super::ReportError;
use super::figure::Figure;
use super::summary::{Row, Spread, Summary};

/// The names of the plots' files. That of a sweep goes on with its key.
const SWEEP: &str = "sweep-";
const ACCEPTED: &str = "accepted-f";
const CUTOFF: &str = "cutoff-f";
const CLASSES: &str = "class-f";
const TIME: &str = "time-f";

/// Further panels and series are left to the tables.
const MAX_PANELS: usize = 12;
const MAX_SERIES: usize = 10;

const MEAN_F: &str = "Mean F (%)";

struct Panel {
    title: String,
    x: Axis,
    y_label: &'static str,
    /// None fits the axis to the series.
    y_range: Option<Range<f64>>,
    series: Vec<Series>,
}

struct Series {
    label: String,
    shape: Shape,
    /// In the order of x.
    points: Vec<(f64, Spread)>,
    /// The figures that a paper prints.
    printed: Vec<(f64, f64)>,
    /// Where k_dist was dropped.
    crosses: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Of this width.
    Bars(f64),
    /// Joined by a line.
    Dots,
    /// A line in the band of its deviation.
    Curve,
    /// A dashed line across the panel, for a row that does not depend on x.
    Level,
}

impl Series {
    fn new(label: String, shape: Shape, points: impl IntoIterator<Item = (f64, Spread)>) -> Self {
        Self {
            label,
            shape,
            points: points.into_iter().collect(),
            printed: Vec::new(),
            crosses: Vec::new(),
        }
    }

    fn level(row: &Row) -> Self {
        Self::new(row.legend(), Shape::Level, row.mean_f().map(|f| (0.0, f)))
    }
}

/// Whether some plot has this name.
pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(SWEEP) || [ACCEPTED, CUTOFF, CLASSES, TIME].contains(&name)
}

/// Every plot that has something to show.
pub(super) fn all(summary: &Summary) -> Result<Vec<Figure>, ReportError> {
    let blocks = || summary.blocks.iter();
    let sweeps = sweeps::keys(summary).into_iter().map(|key| {
        // A library user's method may have any text as a key.
        let name = key.replace(|letter: char| !letter.is_alphanumeric(), "_");
        (
            format!("{SWEEP}{name}"),
            format!("Mean F against {key}"),
            sweeps::panels(summary, key),
        )
    });
    let traced = |block| rounds::cutoff(block, &summary.manifest.traced);
    let others: [(_, _, Vec<_>); 4] = [
        (
            ACCEPTED,
            "F of the accepted labels",
            blocks().filter_map(rounds::accepted).collect(),
        ),
        (
            CUTOFF,
            "F against the cut-off",
            blocks().filter_map(traced).collect(),
        ),
        (
            CLASSES,
            "F of each class",
            blocks().filter_map(scores::by_class).collect(),
        ),
        (
            TIME,
            "F against time",
            blocks().filter_map(scores::against_time).collect(),
        ),
    ];
    let others =
        others.map(|(name, heading, panels)| (name.to_owned(), heading.to_owned(), panels));
    sweeps
        .chain(others)
        .filter(|(_, _, panels)| !panels.is_empty())
        .map(|(name, heading, panels)| {
            Ok(Figure {
                name,
                heading,
                svg: Some(draw::svg(&panels)?),
                png: draw::png(&panels)?,
            })
        })
        .collect()
}
