//! Precision, recall, F and IoU of each class, as in Ponciano et al. 2021, Tables 1 and 2.

use super::document::{Table, cell};
use super::published::{self, Elsewhere};
use super::summary::{Block, Row, Summary};
use crate::metrics::ClassScores;

const SCORES: [fn(ClassScores) -> f64; 4] = [
    |scores| scores.precision,
    |scores| scores.recall,
    |scores| scores.f,
    |scores| scores.iou,
];

/// A table for each scene, and then, apart, what papers print for the same methods on scenes that we do not have.
pub(super) fn tables(summary: &Summary) -> impl Iterator<Item = Table> {
    let present = summary
        .blocks
        .iter()
        .filter(|block| block.scene.missing.is_none());
    let is_relevant = |printed: &&Elsewhere| {
        summary
            .rows()
            .any(|row| row.run().key.method == printed.method)
    };
    present
        .map(measured)
        .chain(published::elsewhere().filter(is_relevant).map(printed))
}

fn measured(block: &Block) -> Table {
    let line = |row: &Row, class: usize| {
        let scores =
            SCORES.map(|score| cell(row.spread(|draw| score(draw.confusion.class(class)))));
        let names = [
            row.run().key.method.clone(),
            row.settings(),
            block.scene.classes[class].clone(),
        ];
        names.into_iter().chain(scores).collect()
    };
    let classes = || 0..block.scene.classes.len();
    let lines = block
        .scored()
        .flat_map(|row| classes().map(move |class| line(row, class)));
    table(
        format!("{}: scores of each class", block.heading()),
        lines.collect(),
    )
}

fn printed(printed: &Elsewhere) -> Table {
    let line = |(class, scores): (&String, &[f64; 4])| {
        let names = [printed.method.as_str(), "as printed", class].map(String::from);
        names
            .into_iter()
            .chain(scores.map(|score| format!("{score:.2}")))
            .collect()
    };
    let caption = format!("{}: from another scene, so not comparable", printed.source);
    table(caption, printed.classes.iter().map(line).collect())
}

fn table(caption: String, rows: Vec<Vec<String>>) -> Table {
    let header = [
        "Method",
        "Settings",
        "Class",
        "Precision",
        "Recall",
        "F",
        "IoU",
    ];
    Table {
        caption,
        header: header.map(String::from).to_vec(),
        rows,
    }
}
