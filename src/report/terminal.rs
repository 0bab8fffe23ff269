//! Tables in aligned plain text.

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::document::Document;
use super::table::{TEXT_COLUMNS, Table};
use super::text::one_line;

pub(super) fn render(document: &Document) -> String {
    let tables = document.tables.iter().map(table).join("\n\n");
    let notes = document.notes.iter().map(|note| one_line(note)).join("\n");
    format!("{}\n\n{tables}\n\n{notes}\n", one_line(&document.title))
}

fn table(table: &Table) -> String {
    let rows = Vec::from_iter([&table.header].into_iter().chain(&table.rows).cloned());
    one_line(&table.caption) + "\n" + &aligned(&rows, TEXT_COLUMNS)
}

/// A header and its rows. The first `text_columns` are left-aligned, and the others right-aligned.
pub(crate) fn aligned(rows: &[Vec<String>], text_columns: usize) -> String {
    let mut rows: Vec<Vec<_>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| one_line(cell)).collect())
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].width())
            .fold(0, usize::max)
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
    let line = |row: &Vec<String>| row.iter().enumerate().map(pad).join("  ");
    rows.iter()
        .map(|row| line(row).trim_end().to_owned())
        .join("\n")
}
