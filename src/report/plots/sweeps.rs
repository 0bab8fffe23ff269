//! Mean F against each key that was swept. The other keys of a grid tell the lines apart.

use indexmap::{IndexMap, IndexSet};

use super::axis::{Axis, min_max};
use super::panel::{MAX_SERIES, MEAN_F, Panel, Series, Style};
use crate::experiment::store::Settings;
use crate::report::summary::{Row, Summary};
use crate::report::text::key_values;

/// Lines are shifted against each other by this share of the axis, so that their deviations do not overlap.
const SHIFT: f64 = 0.006;

/// The keys for which two rows differ in that key alone.
pub(super) fn keys(summary: &Summary) -> IndexSet<&str> {
    let shown = summary.rows().flat_map(|row| row.run().shown.keys());
    let mut keys: IndexSet<_> = shown.map(String::as_str).collect();
    keys.retain(|key| lines(summary.rows(), key).iter().any(|line| line.len() > 1));
    keys
}

/// A panel for each scene. If `key` shapes the scene, one panel spans its blocks.
pub(super) fn panels(summary: &Summary, key: &str) -> Vec<Panel> {
    let mut scenes: IndexMap<_, Vec<_>> = IndexMap::new();
    for block in &summary.blocks {
        let heading = block.heading_without(key);
        scenes.entry(heading).or_default().extend(block.scored());
    }
    scenes
        .iter()
        .filter_map(|(heading, rows)| panel(heading, rows, key))
        .collect()
}

fn panel(heading: &str, rows: &[&Row], key: &str) -> Option<Panel> {
    let values: IndexSet<_> = rows.iter().filter_map(|row| value(row, key)).collect();
    if values.len() < 2 {
        return None;
    }
    let (x, positions) = Axis::of_values(key, &Vec::from_iter(values.iter().copied()));
    let position = |row| Some(positions[values.get_index_of(value(row, key)?)?]);
    let series = |line: Vec<_>| {
        let mut line: Vec<(f64, &Row)> = line
            .into_iter()
            .filter_map(|row| Some((position(row)?, row)))
            .collect();
        line.sort_by(|one, other| one.0.total_cmp(&other.0));
        let run = line[0].1.run();
        let settings = run
            .shown
            .iter()
            .filter(|(name, _)| *name != key && !run.scene.params.contains_key(*name));
        let label = line[0].1.method_with(&key_values(settings));
        let (min, max) = min_max(line.iter().map(|(_, row)| row.finished().count() as f64));
        let draws = if min == max {
            max.to_string()
        } else {
            format!("{min} to {max}")
        };
        let label = format!("{label} ({}, draws: {draws})", run.key.device);
        let ours = line.iter().filter_map(|&(x, row)| Some((x, row.mean_f()?)));
        let printed = line
            .iter()
            .filter_map(|&(x, row)| Some((x, row.published()?.figures.mean_f)));
        Series {
            printed: printed.collect(),
            ..Series::new(label, Style::Dots, ours)
        }
    };
    // A variant of some other key would be a lone dot at the default.
    let is_swept = |line: &Vec<&Row>| line.len() > 1 || line[0].run().shown.contains_key(key);
    let swept = lines(rows.iter().copied(), key)
        .into_iter()
        .filter(is_swept)
        .map(series);
    let others = rows.iter().copied().filter(|row| value(row, key).is_none());
    let mut series: Vec<_> = swept.collect();
    dodge(&mut series, SHIFT * (x.range.end - x.range.start));
    series.extend(others.map(Series::level));
    Some(Panel {
        title: format!("Mean F against {key} on {heading}"),
        x,
        y_label: MEAN_F,
        y_range: None,
        series,
    })
}

fn dodge(series: &mut [Series], shift: f64) {
    let middle = (series.len().min(MAX_SERIES) - 1) as f64 / 2.0;
    for (position, series) in series.iter_mut().enumerate() {
        let ours = series.points.iter_mut().map(|(x, _)| x);
        let printed = series.printed.iter_mut().map(|(x, _)| x);
        ours.chain(printed)
            .for_each(|x| *x += shift * (position as f64 - middle));
    }
}

/// The rows that have `key`, grouped so that those of a line differ in nothing else.
fn lines<'a>(rows: impl Iterator<Item = &'a Row>, key: &str) -> Vec<Vec<&'a Row>> {
    let mut lines: IndexMap<_, Vec<_>> = IndexMap::new();
    for row in rows {
        let run = row.run();
        let mut others: Settings = run.key.params.clone();
        if others.remove(key).is_some() {
            lines
                .entry((&run.scene.name, &run.key.method, others))
                .or_default()
                .push(row);
        }
    }
    lines.into_values().collect()
}

fn value<'a>(row: &'a Row, key: &str) -> Option<&'a str> {
    row.run().key.params.get(key).map(String::as_str)
}
