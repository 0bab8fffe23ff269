//! Short names for rows, and the layout of a legend.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::drawing::font::{self, LINE};
use super::drawing::{Anchor, Drawing, Position};
use super::summary::Row;
use super::text::key_values;

/// If rows of one name differ in more keys, each shows only those that are not at their defaults.
const MAX_KEYS: usize = 2;
const GAP: f64 = 7.0;

/// `items` by their `key`, in the order in which the keys first appear.
pub(super) fn grouped<T: Copy, Key: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(T) -> Key,
) -> IndexMap<Key, Vec<T>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for item in items {
        groups.entry(key(item)).or_default().push(item);
    }
    groups
}

/// For each row: its name or method, and only the settings that tell it from the others. The key `except` is left out.
pub(super) fn short_names(rows: &[&Row], except: &str) -> Vec<String> {
    let groups = grouped(rows.iter().copied(), |row| row.name());
    let differences = |peers: &[&Row]| {
        let keys: IndexSet<_> = peers
            .iter()
            .flat_map(|row| row.run().key.params.keys())
            .collect();
        let differs = |key: &&String| {
            !peers
                .iter()
                .map(|row| row.run().key.params.get(*key))
                .all_equal()
        };
        let keys = keys
            .into_iter()
            .filter(|key| *key != except)
            .filter(differs)
            .cloned()
            .collect_vec();
        let all_equal = |of: fn(&Row) -> &String| peers.iter().map(|row| of(row)).all_equal();
        (
            keys,
            all_equal(|row| &row.run().key.method),
            all_equal(|row| &row.run().key.device),
        )
    };
    let groups: IndexMap<_, _> = groups
        .iter()
        .map(|(name, peers)| (*name, differences(peers)))
        .collect();
    let short = |row: &&Row| {
        let (run, (keys, has_one_method, has_one_device)) = (row.run(), &groups[row.name()]);
        let tells = |key: &String| {
            keys.contains(key) && (keys.len() <= MAX_KEYS || run.changed.contains_key(key))
        };
        let settings = key_values(run.key.params.iter().filter(|(key, _)| tells(key)));
        let words = [
            (
                groups.len() > 1 || settings.is_empty() || run.name.is_some(),
                row.name(),
            ),
            (!has_one_method, &run.key.method),
            (!settings.is_empty(), &settings),
            (!has_one_device, &run.key.device),
        ];
        words
            .iter()
            .filter(|(is_shown, _)| *is_shown)
            .map(|(_, word)| word)
            .join(" ")
    };
    rows.iter().map(short).collect()
}

/// A sentence with what the short names leave out: each name's method, and the shown settings that its rows share.
pub(super) fn shared_settings(rows: &[&Row]) -> String {
    let groups = grouped(rows.iter().map(|row| row.run()), |run| {
        (
            run.name.as_ref().unwrap_or(&run.key.method).as_str(),
            &run.key.method,
        )
    });
    let mut names: IndexMap<_, Vec<_>> = IndexMap::new();
    for ((name, method), runs) in &groups {
        let is_shared = |(key, value): &(&String, &String)| {
            !runs[0].scene.params.contains_key(*key)
                && runs.iter().all(|run| run.value(key) == Some(value))
        };
        let settings = key_values(runs[0].shown.iter().filter(is_shared));
        let method = if name != method || groups.len() == 1 {
            method
        } else {
            ""
        };
        names
            .entry(format!("{method} {settings}").trim().to_owned())
            .or_default()
            .push(name);
    }
    names.shift_remove("");
    let entry = |(settings, names): (&String, &Vec<&&str>)| match names[..] {
        [name] if settings.split(' ').next() == Some(name) => settings.clone(),
        _ => format!("{} ({settings})", names.iter().join(", ")),
    };
    match names.iter().map(entry).join("; ") {
        list if list.is_empty() => list,
        list => format!("Settings: {list}."),
    }
}

/// Adds `labels` at the bottom of `drawing`, in as many columns as fit. Returns the middle of the room for each symbol.
pub(super) fn lay_out(drawing: &mut Drawing, labels: &[&str], symbol_width: f64) -> Vec<Position> {
    let indent = symbol_width + 3.0;
    let room = drawing.width - 4.0;
    let labels = labels
        .iter()
        .map(|label| font::wrap(label, room - indent))
        .collect_vec();
    let widths = |columns: usize| {
        let width = |first| {
            indent + font::max_width(labels.iter().skip(first).step_by(columns).flatten()) + GAP
        };
        (0..columns).map(width).collect_vec()
    };
    let total = |widths: &[f64]| widths.iter().sum::<f64>() - GAP;
    let fitting = (1..=labels.len())
        .rev()
        .map(widths)
        .find(|widths| total(widths) <= room);
    let widths = fitting.unwrap_or(vec![room + GAP]);
    let mut symbols = Vec::new();
    for line in labels.chunks(widths.len()) {
        let height = LINE * line.iter().map(Vec::len).fold(1, usize::max) as f64 + 1.0;
        let (mut left, middle) = (
            (drawing.width - total(&widths)) / 2.0,
            drawing.height + height / 2.0,
        );
        for (label, width) in line.iter().zip(&widths) {
            symbols.push([left + symbol_width / 2.0, middle]);
            drawing.lines(label, [left + indent, middle], Anchor::Start);
            left += width;
        }
        drawing.height += height;
    }
    drawing.height += 2.0;
    symbols
}
