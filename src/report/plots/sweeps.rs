//! Mean F against each key that was swept. The other keys of a grid tell the lines apart.

use indexmap::{IndexMap, IndexSet};

use itertools::Itertools;

use super::axis::Axis;
use super::draw::draw;
use super::panel::{MEAN_F, Panel, Plot, Series, Style};
use crate::datasets::UNLABELLED;
use crate::experiment::store::Settings;
use crate::experiment::{LABELS, TRAINING_SCENES};
use crate::report::across::Across;
use crate::report::legend::short_names;
use crate::report::summary::{Block, Row, Spread, Summary};

/// What the axis of a key says. Any other key stands for itself.
const AXIS_LABELS: [(&str, &str); 15] = [
    ("label_spread", "Share of each class that labels come from"),
    ("label_noise", "Share of wrong labels"),
    ("suggest_rounds", "Rounds of suggestions"),
    ("labels", "Labelled points per class"),
    ("radius", "Neighbourhood radius (m)"),
    ("voxel", "Voxel side (m)"),
    ("threshold", "Confidence threshold"),
    ("cutoff", "Cut-off (share of the scene)"),
    ("calibration_error", "Calibration error (degrees)"),
    ("colour_radius", "Colour radius (levels of 255)"),
    ("epoch", "Epoch (pseudo-labels)"),
    ("fallback", "Fallback (points)"),
    ("scene_points", "Size of the scene (points)"),
    ("sightings", "Views per point"),
    ("vote_smoothing", "Vote smoothing (rounds)"),
];
/// Its values have no order or meaning.
const SCENE_SEED: &str = "scene_seed";
/// With fewer choices, a plot says no more than the table.
const MIN_CHOICES: usize = 3;

/// The keys for which two rows differ in that key alone.
pub(super) fn keys(summary: &Summary) -> IndexSet<&str> {
    let shown = summary.rows().flat_map(|row| row.run().shown.keys());
    let mut keys: IndexSet<_> = shown.map(String::as_str).collect();
    keys.retain(|key| {
        *key != SCENE_SEED && lines(summary.rows(), key).iter().any(|line| line.len() > 1)
    });
    keys
}

/// A plot for each scene, with its first block. If `key` shapes the scene, one plot spans its blocks.
pub(super) fn plots<'a>(summary: &'a Summary, key: &str) -> Vec<(&'a Block, Plot)> {
    let mut scenes: IndexMap<_, (_, Vec<_>)> = IndexMap::new();
    for block in &summary.blocks {
        let scene = scenes.entry(block.heading_without(key));
        scene
            .or_insert((block, Vec::new()))
            .1
            .extend(block.scored());
    }
    let plots = scenes.into_values();
    let plot = |(block, rows): (&'a Block, Vec<_>)| {
        let scores = Scores {
            place: block.heading_without(key),
            mark: block.mark(),
            ours: &Row::mean_f,
            has_printed: true,
        };
        Some((block, plot(&scores, &rows, key)?))
    };
    plots.filter_map(plot).collect()
}

/// One plot of the means over the scenes. The rows of the first scene stand for their lines.
pub(super) fn over_scenes(across: &Across, key: &str) -> Option<Plot> {
    // Other values of `unlabelled` would repeat every line.
    let own = across.scenes[0].rows[0].run().value(UNLABELLED);
    let rows = across.complete().map(|line| line.rows[0]);
    let rows = rows.filter(|row| key == UNLABELLED || row.run().value(UNLABELLED) == own);
    let scores = Scores {
        place: format!("{} scenes, as the mean over them", across.scenes.len()),
        mark: Some(across.mark()),
        ours: &|row| {
            across
                .complete()
                .find(|line| std::ptr::eq(line.rows[0], row))?
                .mean_f
        },
        has_printed: false,
    };
    plot(&scores, &rows.collect_vec(), key)
}

/// Where the scores of a plot come from.
struct Scores<'a> {
    /// For the caption.
    place: String,
    mark: Option<String>,
    ours: &'a dyn Fn(&Row) -> Option<Spread>,
    /// Whether a paper's figures are comparable.
    has_printed: bool,
}

fn plot(scores: &Scores, rows: &[&Row], key: &str) -> Option<Plot> {
    let mut lines = lines(rows.iter().copied(), key);
    lines.iter().find(|line| line.len() > 1)?;
    // A variant of some other key would be a lone dot at the default, on top of its method's line.
    let swept = lines.iter().filter(|line| line.len() > 1);
    let swept = swept.map(|line| &line[0].run().key.method).collect_vec();
    // Every row has the keys of the protocol, so there only whole lines are drawn.
    let is_of_protocol =
        key == UNLABELLED || rows.iter().any(|row| row.run().implied.contains_key(key));
    lines.retain(|line| {
        let run = line[0].run();
        let is_news = run.changed.contains_key(key) || !swept.contains(&&run.key.method);
        line.len() > 1 || is_news && !is_of_protocol
    });
    let values: IndexSet<_> = lines
        .iter()
        .flatten()
        .filter_map(|row| value(row, key))
        .collect();
    let label = AXIS_LABELS
        .iter()
        .find(|(known, _)| *known == key)
        .map_or(key, |(_, label)| label);
    let is_per_class = values.iter().all(|value| value.parse::<usize>().is_ok());
    let label = if key == LABELS && !is_per_class {
        "Labels: a number per class, or a share"
    } else {
        label
    };
    let (mut x, positions) = Axis::of_values(label, &Vec::from_iter(values.iter().copied()));
    if key == UNLABELLED {
        // Two names leave no room for a label beside them.
        x = Axis::of_names(
            "",
            &values
                .iter()
                .map(|value| format!("{key}={value}"))
                .collect_vec(),
        );
    } else if x.has_names && values.len() < MIN_CHOICES {
        return None;
    }
    let levels = rows.iter().filter(|row| value(row, key).is_none());
    lines.extend(levels.map(|&row| vec![row]));

    let position = |row| Some(positions[values.get_index_of(value(row, key)?)?]);
    let style = if x.has_names {
        Style::Dots
    } else {
        Style::Line
    };
    let series = |(line, label): (&Vec<_>, String)| {
        let mut placed: Vec<(f64, &Row)> = line
            .iter()
            .filter_map(|&row| Some((position(row)?, row)))
            .collect();
        if placed.is_empty() {
            return Series::new(
                line[0],
                label,
                Style::Level,
                (scores.ours)(line[0]).map(|f| (0.0, f)),
            );
        }
        placed.sort_by(|one, other| one.0.total_cmp(&other.0));
        let ours = placed
            .iter()
            .filter_map(|&(x, row)| Some((x, (scores.ours)(row)?)));
        let printed = placed
            .iter()
            .filter(|_| scores.has_printed)
            .filter_map(|&(x, row)| Some((x, row.published()?.figures.mean_f)));
        Series {
            printed: printed.collect(),
            ..Series::new(line[0], label, style, ours)
        }
    };
    // A variant that joins a line has a name for its own rows only.
    let first = |line: &Vec<_>| {
        *line
            .iter()
            .min_by_key(|row: &&&Row| row.run().changed.len())
            .unwrap_or(&line[0])
    };
    let names = short_names(&lines.iter().map(first).collect_vec(), key);
    let series = lines.iter().zip(names).map(series).collect();
    let panel = Panel {
        scene_mark: scores.mark.clone(),
        x,
        y_label: MEAN_F,
        series,
    };
    let subject = format!("Mean F against {key} on {}.", scores.place);
    Some(Plot {
        caption: panel.caption(&subject, &lines.concat()),
        parts: draw(&panel),
    })
}

/// The rows that have `key`, grouped so that those of a line differ in nothing else.
fn lines<'a>(rows: impl Iterator<Item = &'a Row>, key: &str) -> Vec<Vec<&'a Row>> {
    let mut lines: IndexMap<_, Vec<_>> = IndexMap::new();
    for row in rows {
        let run = row.run();
        let mut others: Settings = run.key.params.clone();
        // The key may shape the training scenes, and so their hash.
        others.remove(TRAINING_SCENES);
        others.remove(key);
        if run.value(key).is_some() {
            lines
                .entry((&run.scene.name, &run.scene.split, &run.key.method, others))
                .or_default()
                .push(row);
        }
    }
    lines.into_values().collect()
}

fn value<'a>(row: &'a Row, key: &str) -> Option<&'a str> {
    row.run().value(key).map(String::as_str)
}
