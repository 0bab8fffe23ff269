//! The tables as plain text cells, which are then rendered for the terminal, Markdown, LaTeX and HTML.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use itertools::{Itertools, chain};

use super::summary::{Block, Row, Summary};
use super::table::{TEXT_COLUMNS, Table};
use super::text::or_empty;
use crate::experiment::LABELS;
use crate::metrics::Undefined;

pub(super) struct Document {
    pub title: String,
    pub tables: Vec<Table>,
    pub notes: Vec<String>,
}

impl Document {
    pub fn new(summary: &Summary) -> Self {
        let mut tables = Vec::new();
        for block in &summary.blocks {
            tables.push(overall(block));
            tables.extend(block.scene.missing.is_none().then(|| by_class(block)));
        }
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
        let mean_f = row.mean_f().map_or(absent.to_owned(), |f| f.to_string());
        let mut cells = identity(row);
        cells.extend([draws, mean_f]);
        if has_paper {
            let paper = row.published().map(|paper| paper.figures.mean_f);
            cells.push(or_empty(paper.map(|f| format!("{f:.1}"))));
            cells.push(or_empty(row.difference().map(|f| format!("{f:+.1}"))));
        }
        cells.extend(has_views.then(|| or_empty(row.mean_f_in_view())));
        cells.push(or_empty(row.spread(|draw| draw.confusion.mean_iou())));
        let seconds = row.spread(|draw| draw.seconds);
        cells.push(or_empty(seconds.map(|time| format!("{:.1}", time.mean))));
        cells
    };
    let columns = chain!(
        ["Draws", "Mean F"],
        has_paper
            .then_some(["Paper", "Difference"])
            .into_iter()
            .flatten(),
        has_views.then_some("F in view"),
        ["Mean IoU", "Seconds"]
    );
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
            let marks = undefined(row, class)
                .into_iter()
                .map(|why| format!(" {}", footnote(why).0));
            or_empty(row.class_f(class)) + &String::from_iter(marks)
        };
        let accuracy = or_empty(row.spread(|draw| draw.confusion.overall_accuracy()));
        rows.push(chain!(identity(row), [accuracy], (0..classes.len()).map(class_f)).collect());
        if let Some(published) = row.published() {
            let names = ["", "as printed in the paper", ""].map(String::from);
            let accuracy = format!("{:.1}", published.figures.overall_accuracy);
            let class_f = classes.iter().map(|class| or_empty(published.f(class)));
            rows.push(chain!(names, [accuracy], class_f).collect());
        }
    }
    let columns = chain(["Accuracy"], classes.iter().map(String::as_str));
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
    let key = &row.run().key;
    vec![key.method.clone(), row.settings(), key.device.clone()]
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
    for run in summary.rows().map(Row::run) {
        if !run.shown.contains_key(LABELS) {
            let (scene, labels) = (&run.scene.name, &run.key.params[LABELS]);
            notes.insert(format!(
                "Settings not shown are at their defaults, which include {labels} labels per class on {scene}."
            ));
        }
    }
    if summary.rows().any(|row| row.mean_f_in_view().is_some()) {
        notes.insert("F in view is the mean F over the points that fall inside some photograph, hidden or not.".to_owned());
    }
    notes.insert("Seconds are the mean for one run, with the whole cost of any work that it shared with others.".to_owned());
    for draw in summary.rows().flat_map(Row::finished) {
        notes.insert(format!(
            "Times on {}: threads={}. scores.csv has the build of each run.",
            draw.device_name, draw.threads
        ));
    }
    for row in summary.rows() {
        if row
            .finished_runs()
            .any(|(run, _)| summary.manifest.is_from_another_build(run))
        {
            notes.insert(format!("{} on {}: some runs were made by other code than the latest command's. Its builds: {}.", row.label(), row.run().scene.name, row.builds()));
        }
    }
    for block in &summary.blocks {
        let (scene, name) = (&block.scene, &block.scene.name);
        let stand_in = scene.stand_in.as_ref();
        notes.extend(stand_in.map(|note| format!("{name} is a stand-in: {note}.")));
        notes.extend(scene.note.as_ref().map(|note| format!("{name}: {note}.")));
        match &scene.missing {
            Some(reason) => notes.extend([format!("Not run: {reason}")]),
            None => notes.extend(block.rows.iter().flat_map(|row| row_notes(block, row))),
        }
        notes.extend(block.rows.iter().filter_map(|row| {
            let note = row.published()?.figures.note.as_ref()?;
            Some(format!("{} on {name}: in the paper, {note}.", row.label()))
        }));
        let credit = scene.credit.as_ref();
        notes.extend(credit.map(|credit| format!("Data of {name}: {credit}.")));
    }
    let papers = summary.rows().filter_map(Row::published);
    notes.extend(papers.map(|paper| format!("Paper: {}.", paper.table.source)));
    notes
}

fn row_notes(block: &Block, row: &Row) -> Vec<String> {
    let reasons = (0..block.scene.classes.len()).flat_map(|class| undefined(row, class));
    let printed = |class: &String| row.published()?.f(class);
    let printed = block.scene.classes.iter().filter_map(printed).join("");
    let in_print = [Undefined::NoneCorrect, Undefined::NonePredicted]
        .into_iter()
        .filter(|&why| printed.contains(footnote(why).0));
    let footnotes = reasons
        .chain(in_print)
        .map(footnote)
        .map(|(mark, meaning)| {
            format!("{mark} In some draw {meaning}, so its F is undefined and counts 0.")
        });

    let mut remarks = Vec::from_iter(row.problems().into_iter().map(String::from));
    remarks.extend(row.run().caveat.clone());
    let unclassified = row.spread(|draw| draw.confusion.unclassified());
    if let Some(share) = unclassified
        .map(|share| share.mean)
        .filter(|&share| share > 0.0)
    {
        remarks.push(format!(
            "{share:.2}% of the points got no class, and count as misses"
        ));
    }
    if let Some(runs @ 2..) = row.max_concurrent_runs() {
        remarks.push(format!(
            "timed with up to {runs} runs going at once, so a run alone may be faster"
        ));
    }
    let subject = format!("{} on {}", row.label(), block.scene.name);
    let note = |remark: &String| format!("{subject}: {}.", remark.trim_end_matches('.'));
    footnotes.chain(remarks.iter().map(note)).collect()
}
