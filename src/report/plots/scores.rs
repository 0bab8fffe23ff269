//! Plots of final scores: by class, and against time.

use indexmap::IndexMap;
use itertools::Itertools;

use super::axis::Axis;
use super::draw::draw;
use super::heat_map::HeatMap;
use super::panel::{MAX_SERIES, MEAN_F, Panel, Plot, Series, Style, draws};
use crate::report::figure::applicable;
use crate::report::legend::{grouped, shared_settings, short_names};
use crate::report::summary::{Block, Row};

const F: &str = "F-score (%)";
/// More would make the plot too tall.
const MAX_MARKERS: usize = 70;
/// A logarithmic axis cannot show 0.
const MIN_SECONDS: f64 = 0.001;

fn by_method<'a>(rows: &[&'a Row]) -> IndexMap<&'a String, Vec<&'a Row>> {
    grouped(rows.iter().copied(), |row| &row.run().key.method)
}

/// Markers if each row has its own method, and so its own marker, and they are few. Otherwise a heat map.
pub(super) fn by_class(block: &Block) -> Option<Plot> {
    block.scored().next()?;
    let (classes, rows) = (&block.scene.classes, block.scored().collect_vec());
    let named = rows.iter().copied().zip(short_names(&rows, ""));
    let subject = format!("F of each class on {}.", block.heading());
    if rows.len() > MAX_SERIES
        || rows.len() * classes.len() > MAX_MARKERS
        || by_method(&rows).len() < rows.len()
    {
        let cells = |row: &Row| {
            (0..classes.len())
                .map(|class| row.class_f(class).map(|f| f.mean).ok_or(""))
                .collect()
        };
        let map = HeatMap {
            scene_mark: block.mark(),
            quantity: F,
            columns: classes
                .iter()
                .map(|class| [class.clone(), String::new()])
                .collect(),
            rows: named.map(|(row, name)| (name, cells(row))).collect(),
        };
        let sentences = [subject, draws(&rows), shared_settings(&rows)];
        let caption = applicable(sentences.iter().map(|sentence| (true, sentence.as_str())));
        return Some(Plot {
            caption,
            parts: map.draw(),
        });
    }
    let dots = |(row, name): (&Row, String)| {
        let ours = |class| Some((class as f64, row.class_f(class)?));
        let printed =
            |class: usize| Some((class as f64, row.published()?.f(&classes[class])?.value()));
        Series {
            printed: (0..classes.len()).filter_map(printed).collect(),
            ..Series::new(row, name, Style::Dots, (0..classes.len()).filter_map(ours))
        }
    };
    let panel = Panel {
        scene_mark: block.mark(),
        x: Axis::of_names("", classes),
        y_label: F,
        series: named.map(dots).collect(),
    };
    Some(Plot {
        caption: panel.caption(&subject, &rows),
        parts: draw(&panel),
    })
}

/// It compares methods, so it needs two.
pub(super) fn against_time(block: &Block) -> Option<Plot> {
    let rows = block.scored().collect_vec();
    let methods = by_method(&rows);
    if methods.len() < 2 {
        return None;
    }
    let (mut series, mut number): (Vec<Series>, _) = (Vec::new(), 0);
    for (row, name) in rows.iter().zip(short_names(&rows, "")) {
        let seconds = row.spread(|draw| draw.seconds)?.mean.max(MIN_SECONDS);
        let (point, method) = ((seconds.log10(), row.mean_f()?), &row.run().key.method);
        // The rows of one method are numbered, unless they are too many to tell apart.
        let (label, style) = match methods[method].len() {
            1 => (name, Style::Dots),
            _ if rows.len() <= MAX_SERIES => {
                number += 1;
                (format!("{number}: {name}"), Style::Numbered(number))
            }
            count => (format!("{method} ({count} settings)"), Style::Dots),
        };
        match series
            .iter_mut()
            .find(|other| other.label == label && other.method == *method)
        {
            Some(other) => other.points.push(point),
            None => series.push(Series::new(row, label, style, [point])),
        }
    }
    let times = series
        .iter()
        .flat_map(|series| &series.points)
        .map(|(time, _)| *time);
    let panel = Panel {
        scene_mark: block.mark(),
        x: Axis::decades("Time of one run (s)", times),
        y_label: MEAN_F,
        series,
    };
    let subject = format!("Mean F against time on {}.", block.heading());
    Some(Plot {
        caption: panel.caption(&subject, &rows),
        parts: draw(&panel),
    })
}
