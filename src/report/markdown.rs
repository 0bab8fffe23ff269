//! Tables in GitHub's Markdown.

use itertools::Itertools;

use super::document::Document;
use super::table::{TEXT_COLUMNS, Table};
use super::text::one_line;

pub(super) fn render(document: &Document) -> String {
    let tables: String = document.tables.iter().map(table).collect();
    let note = |note: &String| format!("- {}\n", escape(note));
    let notes: String = document.notes.iter().map(note).collect();
    format!("# {}\n\n{tables}{notes}", escape(&document.title))
}

fn table(table: &Table) -> String {
    let line = |cells: &Vec<String>| {
        format!(
            "| {} |\n",
            cells.iter().map(|cell| escape(cell)).join(" | ")
        )
    };
    let rule = "|:--".repeat(TEXT_COLUMNS) + &"|--:".repeat(table.header.len() - TEXT_COLUMNS);
    let rows: String = table.rows.iter().map(line).collect();
    let (caption, header) = (escape(&table.caption), line(&table.header));
    format!("## {caption}\n\n{header}{rule}|\n{rows}\n")
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in one_line(text).chars() {
        if "\\`*_[]<>|&~$#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
