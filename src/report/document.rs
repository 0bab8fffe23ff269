//! The tables as plain text cells, which the terminal, Markdown and LaTeX then set alike.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::summary::{Block, Row, Spread, Summary};
use crate::experiment::LABELS;
use crate::metrics::Undefined;

/// The first columns of every table say what was run and are set left. The rest are figures, set right.
pub(super) const TEXT_COLUMNS: usize = 3;

pub(super) struct Document {
    pub title: String,
    pub tables: Vec<Table>,
    pub notes: Vec<String>,
}

pub(super) struct Table {
    pub caption: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Document {
    pub fn new(summary: &Summary) -> Self {
        let mut tables: Vec<_> = summary
            .blocks
            .iter()
            .flat_map(|block| {
                [
                    Some(overall(block)),
                    block.scene.missing.is_none().then(|| by_class(block)),
                ]
            })
            .flatten()
            .collect();
        if summary.manifest.has_class_tables {
            tables.extend(super::per_class::tables(summary));
        }
        Self {
            title: summary.manifest.title.clone(),
            tables,
            notes: notes(summary).into_iter().collect(),
        }
    }
}

fn overall(block: &Block) -> Table {
    let has_paper = block.rows.iter().any(|row| row.published().is_some());
    let paper_columns = if has_paper { 2 } else { 0 };
    let has_views = block.rows.iter().any(|row| row.mean_f_in_view().is_some());
    let cells = |row: &Row| {
        let (finished, planned) = (row.finished().count(), row.draws.len());
        let draws = if finished == planned {
            planned.to_string()
        } else {
            format!("{finished} of {planned}")
        };
        let problems = row.problems();
        let mut kinds = problems
            .iter()
            .filter_map(|problem| problem.split(':').next());
        let absent = kinds.find(|&kind| kind != "not run").unwrap_or("not run");
        let paper = [
            row.published()
                .map(|published| format!("{:.1}", published.figures.mean_f)),
            row.difference()
                .map(|difference| format!("{difference:+.1}")),
        ];
        let mut cells = identity(row);
        cells.extend([
            draws,
            row.mean_f()
                .map_or(absent.to_owned(), |spread| spread.to_string()),
        ]);
        cells.extend(
            paper
                .into_iter()
                .take(paper_columns)
                .map(Option::unwrap_or_default),
        );
        cells.extend(has_views.then(|| cell(row.mean_f_in_view())));
        cells.push(cell(row.spread(|draw| draw.confusion.mean_iou())));
        cells.push(
            row.spread(|draw| draw.seconds)
                .map(|seconds| format!("{:.1}", seconds.mean))
                .unwrap_or_default(),
        );
        cells
    };
    let columns = [
        &["Draws", "Mean F"],
        &["Paper", "Difference"][..paper_columns],
        &["F in view"][..usize::from(has_views)],
        &["Mean IoU", "Seconds"],
    ]
    .concat();
    Table {
        caption: format!("{}: mean scores and time", block.heading()),
        header: header(columns),
        rows: block.rows.iter().map(cells).collect(),
    }
}

fn by_class(block: &Block) -> Table {
    let classes = &block.scene.classes;
    let mut rows = Vec::new();
    for row in &block.rows {
        let class_f = |class| {
            let marks: String = undefined(row, class)
                .into_iter()
                .map(|why| format!(" {}", footnote(why).0))
                .collect();
            cell(row.class_f(class)) + &marks
        };
        let accuracy = cell(row.spread(|draw| draw.confusion.overall_accuracy()));
        rows.push(
            identity(row)
                .into_iter()
                .chain([accuracy])
                .chain((0..classes.len()).map(class_f))
                .collect(),
        );
        if let Some(published) = row.published() {
            let class_f = |class: &String| {
                published
                    .f(class)
                    .map(ToString::to_string)
                    .unwrap_or_default()
            };
            let printed = [format!("{:.1}", published.figures.overall_accuracy)]
                .into_iter()
                .chain(classes.iter().map(class_f));
            rows.push(
                ["", "as printed in the paper", ""]
                    .map(String::from)
                    .into_iter()
                    .chain(printed)
                    .collect(),
            );
        }
    }
    let columns = ["Accuracy"]
        .into_iter()
        .chain(classes.iter().map(String::as_str));
    Table {
        caption: format!("{}: overall accuracy and F of each class", block.heading()),
        header: header(columns),
        rows,
    }
}

fn header<'a>(figures: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let text: [_; TEXT_COLUMNS] = ["Method", "Settings", "Device"];
    text.into_iter().chain(figures).map(String::from).collect()
}

fn identity(row: &Row) -> Vec<String> {
    vec![
        row.run().key.method.clone(),
        row.settings(),
        row.run().key.device.clone(),
    ]
}

pub(super) fn cell(spread: Option<Spread>) -> String {
    spread.map(|spread| spread.to_string()).unwrap_or_default()
}

fn undefined(row: &Row, class: usize) -> BTreeSet<Undefined> {
    row.finished()
        .filter_map(|draw| draw.confusion.class(class).undefined)
        .collect()
}

/// A mark as in Yao's Tables 3 and 4, and what it means.
fn footnote(why: Undefined) -> (&'static str, &'static str) {
    match why {
        Undefined::NoneCorrect => ("*1", "no point of the class was predicted correctly"),
        Undefined::NonePredicted => ("*2", "the class was not predicted at all"),
    }
}

fn notes(summary: &Summary) -> IndexSet<String> {
    let mut notes = IndexSet::from(["Scores are in per cent, as mean ± standard deviation over the draws. The drawn points are not scored.".to_owned()]);
    for row in summary
        .rows()
        .filter(|row| !row.run().shown.contains_key(LABELS))
    {
        let (scene, labels) = (&row.run().scene.name, &row.run().key.params[LABELS]);
        notes.insert(format!(
            "Settings not shown are at their defaults, which include {labels} labels a class on {scene}."
        ));
    }
    if summary.rows().any(|row| row.mean_f_in_view().is_some()) {
        notes.insert("F in view is the mean F over the points that fall inside some photograph, hidden or not.".to_owned());
    }
    notes.insert("Seconds are the mean for one run, with the whole cost of any work that it shared with others.".to_owned());
    for (attempt, draw) in summary
        .attempts()
        .filter_map(|attempt| Some((attempt, attempt.result.as_ref().ok()?)))
    {
        notes.insert(format!(
            "Times on {}: threads={}, build {}.",
            draw.device_name, draw.threads, attempt.run.key.build
        ));
    }
    let own_build = &summary.manifest.build;
    for row in summary.rows().filter(|row| row.builds() != *own_build) {
        notes.insert(format!(
            "{} on {}: runs of another build than {own_build} were accepted on request. Its builds: {}.",
            row.label(),
            row.run().scene.name,
            row.builds()
        ));
    }
    for block in &summary.blocks {
        let scene = &block.scene;
        notes.extend(
            scene
                .stand_in
                .iter()
                .map(|note| format!("{} is a stand-in: {note}.", scene.name)),
        );
        match &scene.missing {
            Some(reason) => notes.extend([format!("Not run: {reason}")]),
            None => notes.extend(block.rows.iter().flat_map(|row| row_notes(block, row))),
        }
        notes.extend(block.rows.iter().filter_map(|row| {
            let note = row.published()?.figures.note.as_ref()?;
            Some(format!(
                "{} on {}: in the paper, {note}.",
                row.label(),
                scene.name
            ))
        }));
        notes.extend(
            block
                .scene
                .credit
                .iter()
                .map(|credit| format!("Data of {}: {credit}.", block.scene.name)),
        );
    }
    notes.extend(
        summary
            .rows()
            .filter_map(Row::published)
            .map(|published| format!("Paper: {}.", published.table.source)),
    );
    notes
}

fn row_notes(block: &Block, row: &Row) -> Vec<String> {
    let reasons = (0..block.scene.classes.len()).flat_map(|class| undefined(row, class));
    let printed = |class: &String| Some(row.published()?.f(class)?.to_string());
    let printed: String = block.scene.classes.iter().filter_map(printed).collect();
    let in_print = [Undefined::NoneCorrect, Undefined::NonePredicted]
        .into_iter()
        .filter(|&why| printed.contains(footnote(why).0));
    let mut notes: Vec<_> = reasons
        .chain(in_print)
        .map(footnote)
        .map(|(mark, meaning)| {
            format!("{mark} In some draw {meaning}, so its F is undefined and counts 0.")
        })
        .collect();
    let concurrency = row
        .finished()
        .map(|draw| draw.concurrent_runs)
        .max()
        .filter(|&runs| runs > 1);
    let concurrency = concurrency.map(|runs| {
        format!("timed with up to {runs} runs going at once, so a run alone may be faster")
    });
    let unclassified = row
        .spread(|draw| draw.confusion.unclassified())
        .filter(|share| share.mean > 0.0);
    let unclassified = unclassified.map(|share| {
        format!(
            "{:.2}% of the points got no class, and count as misses",
            share.mean
        )
    });
    let remarks = row
        .problems()
        .into_iter()
        .chain(row.run().caveat.as_deref())
        .chain(unclassified.as_deref())
        .chain(concurrency.as_deref());
    notes.extend(remarks.map(|remark| {
        format!(
            "{} on {}: {}.",
            row.label(),
            block.scene.name,
            remark.trim_end_matches('.')
        )
    }));
    notes
}
