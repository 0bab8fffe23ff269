//! The tables as plain text cells, which are then rendered for the terminal, Markdown, LaTeX and HTML.

use itertools::chain;

use super::notes::{Detail, footnote, notes, undefined};
use super::summary::{Block, Row, Summary};
use super::table::{TEXT_COLUMNS, Table};
use super::text::or_empty;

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
            notes: notes(
                &summary.manifest,
                &Vec::from_iter(&summary.blocks),
                Detail::Times,
            ),
        }
    }

    /// Puts the tables and notes of `other` before its own.
    pub fn prepend(&mut self, other: Self) {
        self.tables.splice(..0, other.tables);
        self.notes.splice(..0, other.notes);
    }
}

fn overall(block: &Block) -> Table {
    let has_paper = block.rows.iter().any(|row| row.published().is_some());

    let has_labels = block.rows.iter().any(|row| row.run().labels.is_some());
    let has_views = block.rows.iter().any(|row| row.mean_f_in_view().is_some());
    let cells = |row: &Row| {
        let (finished, planned) = (row.finished().count(), row.draws.len());
        let draws = if finished == planned {
            planned.to_string()
        } else {
            format!("{finished} of {planned}")
        };
        let mean_f = row
            .mean_f()
            .map_or(row.absence().to_owned(), |f| f.to_string());
        let mut cells = identity(row);
        let labels = row.run().labels.filter(|_| !row.run().ignores_labels);
        cells.extend(has_labels.then(|| or_empty(labels)));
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
        has_labels.then_some("Labels"),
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
    vec![row.title(), row.settings(), key.device.clone()]
}
