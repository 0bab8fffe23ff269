//! Precision, recall, F and IoU of each class, as in Ponciano et al. 2021, Tables 1 and 2.

use itertools::{Itertools, chain};

use super::published::{self, Elsewhere};
use super::summary::{Block, Row, Summary};
use super::table::Table;
use super::text::or_empty;
use crate::metrics::ClassScores;

const SCORES: [fn(ClassScores) -> f64; 4] = [
    |scores| scores.precision,
    |scores| scores.recall,
    |scores| scores.f,
    |scores| scores.iou,
];

/// A table for each scene, and then, apart, what papers print for the same methods on scenes that we do not have.
pub(super) fn tables(summary: &Summary) -> impl Iterator<Item = Table> {
    let blocks = summary.blocks.iter();
    let present = blocks.filter(|block| block.scene.missing.is_none());
    let methods = || summary.rows().map(|row| &row.run().key.method);
    let relevant = published::elsewhere().filter(move |paper| methods().contains(&paper.method));
    present.map(measured).chain(relevant.map(printed))
}

fn measured(block: &Block) -> Table {
    let line = |row: &Row, class: usize| {
        let scores =
            SCORES.map(|score| or_empty(row.spread(|draw| score(draw.confusion.class(class)))));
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
    let caption = format!("{}: scores of each class", block.heading());
    table(caption, lines.collect())
}

fn printed(printed: &Elsewhere) -> Table {
    let line = |(class, scores): (&String, &[f64; 4])| {
        let names = [printed.method.as_str(), "as printed", class].map(String::from);
        chain(names, scores.map(|score| format!("{score:.2}"))).collect()
    };
    let caption = format!("{}: from another scene, so not comparable", printed.source);
    table(caption, printed.classes.iter().map(line).collect())
}

fn table(caption: String, rows: Vec<Vec<String>>) -> Table {
    let header = chain(
        ["Method", "Settings", "Class"],
        ["Precision", "Recall", "F", "IoU"],
    );
    Table {
        caption,
        header: header.map(String::from).collect(),
        rows,
    }
}
