//! Tables in aligned plain text.

use unicode_width::UnicodeWidthStr;

use super::document::{Document, TEXT_COLUMNS, Table};
use super::one_line;

pub(super) fn render(document: &Document) -> String {
    let tables: Vec<_> = document.tables.iter().map(table).collect();
    let notes: Vec<_> = document.notes.iter().map(|note| one_line(note)).collect();
    format!(
        "{}\n\n{}\n\n{}\n",
        one_line(&document.title),
        tables.join("\n\n"),
        notes.join("\n")
    )
}

fn table(table: &Table) -> String {
    let rows = Vec::from_iter([&table.header].into_iter().chain(&table.rows).cloned());
    format!(
        "{}\n{}",
        one_line(&table.caption),
        aligned(&rows, TEXT_COLUMNS)
    )
}

/// A header and its rows. The first `text_columns` are flush left, and the others flush right.
pub(crate) fn aligned(rows: &[Vec<String>], text_columns: usize) -> String {
    let mut rows: Vec<Vec<_>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| one_line(cell)).collect())
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let pad = |(column, cell): (usize, &String)| {
        let space = " ".repeat(widths[column] - cell.width());
        if column < text_columns {
            format!("{cell}{space}")
        } else {
            format!("{space}{cell}")
        }
    };
    let lines = rows.iter().map(|row| {
        row.iter()
            .enumerate()
            .map(pad)
            .collect::<Vec<_>>()
            .join("  ")
            .trim_end()
            .to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
