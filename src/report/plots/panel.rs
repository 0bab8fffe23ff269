//! What a plot shows, apart from how it is drawn.

use std::ops::Range;

use super::axis::Axis;
use crate::report::summary::{Row, Spread};

/// Further panels and series appear only in the tables.
pub const MAX_PANELS: usize = 12;
pub const MAX_SERIES: usize = 10;

pub const MEAN_F: &str = "Mean F (%)";

pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub y_label: &'static str,
    /// None fits the axis to the series.
    pub y_range: Option<Range<f64>>,
    pub series: Vec<Series>,
}

pub struct Series {
    pub label: String,
    pub style: Style,
    /// In the order of x.
    pub points: Vec<(f64, Spread)>,
    /// The figures that a paper prints.
    pub printed: Vec<(f64, f64)>,
    /// Where a round was flagged.
    pub crosses: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Bars of this width.
    Bars(f64),
    /// Dots joined by a line.
    Dots,
    /// A line in a band of one standard deviation.
    Curve,
    /// A dashed line across the panel, for a row that does not depend on x.
    Level,
}

impl Series {
    pub fn new(
        label: String,
        style: Style,
        points: impl IntoIterator<Item = (f64, Spread)>,
    ) -> Self {
        Self {
            label,
            style,
            points: points.into_iter().collect(),
            printed: Vec::new(),
            crosses: Vec::new(),
        }
    }

    pub fn level(row: &Row) -> Self {
        Self::new(row.legend(), Style::Level, row.mean_f().map(|f| (0.0, f)))
    }
}
