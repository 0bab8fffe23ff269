//! What a plot shows, apart from how it is drawn.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::axis::Axis;
use crate::report::drawing::Drawing;
use crate::report::figure::applicable;
use crate::report::legend::{grouped, shared_settings};
use crate::report::summary::{Row, Spread};

/// A panel with more series is drawn in parts.
pub const MAX_SERIES: usize = 12;

pub const MEAN_F: &str = "Mean F (%)";

/// One plot, in as many parts as it needs.
pub struct Plot {
    pub caption: String,
    pub parts: Vec<Drawing>,
}

pub struct Panel {
    /// Names a simulated or stand-in scene as such.
    pub scene_mark: Option<String>,
    pub x: Axis,
    pub y_label: &'static str,
    pub series: Vec<Series>,
}

#[derive(Clone)]
pub struct Series {
    pub method: String,
    pub label: String,
    pub style: Style,
    /// In the order of x.
    pub points: Vec<(f64, Spread)>,
    /// The figures that a paper prints.
    pub printed: Vec<(f64, f64)>,
    /// Where a round was flagged.
    pub crosses: Vec<(f64, f64)>,
    /// The names of those flags.
    pub flags: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Markers alone.
    Dots,
    /// A marker with this number beside it.
    Numbered(usize),
    /// Markers joined by a line.
    Line,
    /// A line in a band of one standard deviation.
    Curve,
    /// A thin line across the panel, for a row that does not depend on x.
    Level,
}

impl Style {
    pub fn has_line(self) -> bool {
        !matches!(self, Self::Dots | Self::Numbered(_))
    }
}

impl Series {
    pub fn new(
        row: &Row,
        label: String,
        style: Style,
        points: impl IntoIterator<Item = (f64, Spread)>,
    ) -> Self {
        Self {
            method: row.run().key.method.clone(),
            label,
            style,
            points: points.into_iter().collect(),
            printed: Vec::new(),
            crosses: Vec::new(),
            flags: BTreeSet::new(),
        }
    }

    pub fn level(row: &Row, label: String) -> Self {
        Self::new(row, label, Style::Level, row.mean_f().map(|f| (0.0, f)))
    }
}

impl Panel {
    /// The sentence `subject`, and then how to read the plot of these `rows`.
    pub fn caption(&self, subject: &str, rows: &[&Row]) -> String {
        let any = |has: fn(&Series) -> bool| self.series.iter().any(has);
        let has_spread = any(|series| series.points.iter().any(|(_, f)| f.deviation.is_some()));
        applicable([
            (true, subject),
            (true, &draws(rows)),
            (has_spread, "Bars and bands are ± one standard deviation."),
            (
                any(|series| series.style == Style::Level),
                "A thin straight line is the final score of a row that does not depend on the other axis.",
            ),
            (
                any(|series| !series.printed.is_empty()),
                "Hollow markers are the figures that the paper prints.",
            ),
            (
                any(|series| !series.crosses.is_empty()),
                "A cross marks where the event that the legend names happened in one of the draws.",
            ),
            (true, &shared_settings(rows)),
        ])
    }
}

/// A sentence on how many draws `rows` have, and on which devices.
pub fn draws(rows: &[&Row]) -> String {
    let devices = grouped(rows, |row| &row.run().key.device);
    let device = |(device, rows): (&&String, &Vec<&&Row>)| match devices.len() {
        1 => device.to_string(),
        _ => format!(
            "{device} ({})",
            grouped(rows, |row| row.name()).keys().join(", ")
        ),
    };
    let devices = devices.iter().map(device).join(" and ");
    let counts = rows.iter().map(|row| row.finished().count());
    match counts.minmax().into_option().unwrap_or_default() {
        (1, 1) => format!("One draw, on {devices}."),
        (min, max) if min == max => format!("Means of {max} draws, on {devices}."),
        (min, max) => format!("Means of {min} to {max} draws, on {devices}."),
    }
}
