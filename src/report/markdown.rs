//! Tables in GitHub's Markdown.

use super::document::{Document, TEXT_COLUMNS, Table};
use super::one_line;

pub(super) fn render(document: &Document) -> String {
    let tables: String = document.tables.iter().map(table).collect();
    let notes: String = document
        .notes
        .iter()
        .map(|note| format!("- {}\n", escape(note)))
        .collect();
    format!("# {}\n\n{tables}{notes}", escape(&document.title))
}

fn table(table: &Table) -> String {
    let line = |cells: &Vec<String>| {
        format!(
            "| {} |\n",
            cells
                .iter()
                .map(|cell| escape(cell))
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    let rule = "|:--".repeat(TEXT_COLUMNS) + &"|--:".repeat(table.header.len() - TEXT_COLUMNS);
    let rows: String = table.rows.iter().map(line).collect();
    format!(
        "## {}\n\n{}{rule}|\n{rows}\n",
        escape(&table.caption),
        line(&table.header)
    )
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
