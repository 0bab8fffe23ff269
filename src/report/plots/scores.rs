//! Plots of final scores: by class, and against time.

use super::axis::Axis;
use super::panel::{MAX_SERIES, MEAN_F, Panel, Series, Style};
use crate::report::summary::{Block, Row};

/// The share of a class's width that its bars fill.
const GROUP: f64 = 0.84;
/// A logarithmic axis cannot show 0.
const MIN_SECONDS: f64 = 0.001;

pub(super) fn by_class(block: &Block) -> Option<Panel> {
    let classes = &block.scene.classes;
    let width = GROUP / block.scored().count().min(MAX_SERIES) as f64;
    let bars = |(position, row): (usize, &Row)| {
        let middle = |class| class as f64 + (1.0 - GROUP) / 2.0 + (position as f64 + 0.5) * width;
        let ours = |class| Some((middle(class), row.class_f(class)?));
        let printed = |class| Some((middle(class), row.published()?.f(&classes[class])?.value()));
        let points = (0..classes.len()).filter_map(ours);
        Series {
            printed: (0..classes.len()).filter_map(printed).collect(),
            ..Series::new(row.legend(), Style::Bars(0.9 * width), points)
        }
    };
    block.scored().next().map(|_| Panel {
        title: format!("F of each class on {}", block.heading()),
        x: Axis::of_names(classes),
        y_label: "F (%)",
        y_range: Some(0.0..100.0),
        series: block.scored().enumerate().map(bars).collect(),
    })
}

pub(super) fn against_time(block: &Block) -> Option<Panel> {
    let dot = |row: &Row| {
        let seconds = row.spread(|draw| draw.seconds)?.mean.max(MIN_SECONDS);
        let point = (seconds.log10(), row.mean_f()?);
        Some(Series::new(row.legend(), Style::Dots, [point]))
    };
    let series: Vec<_> = block.rows.iter().filter_map(dot).collect();
    (!series.is_empty()).then(|| Panel {
        title: format!("F against time on {}", block.heading()),
        x: Axis::decades(
            "Seconds for one run",
            series.iter().map(|series| series.points[0].0),
        ),
        y_label: MEAN_F,
        y_range: None,
        series,
    })
}
