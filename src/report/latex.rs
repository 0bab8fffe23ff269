//! Tables in LaTeX, to `\input` into a document. They need no package.

use std::collections::BTreeSet;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::document::Document;
use super::figure::parts;
use super::table::{TEXT_COLUMNS, Table};
use super::text::one_line;

/// Sets box 0, and shrinks it to the line if it is wider and the document has loaded graphicx.
const FIT: &str = r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\makebox[\linewidth]{\usebox0}";

/// Letters that pdfLaTeX knows, but that its default font encoding lacks.
const T1_SYMBOLS: [&str; 14] = [
    "DH",
    "dh",
    "DJ",
    "dj",
    "NG",
    "ng",
    "TH",
    "th",
    "guillemetleft",
    "guillemetright",
    "guilsinglleft",
    "guilsinglright",
    "quotedblbase",
    "quotesinglbase",
];

/// A longer table continues in another float, so that it fits a page.
const MAX_ROWS: usize = 40;

/// A table with its caption and notes. The header and the rows are LaTeX, and the rest is plain text.
pub(super) struct Float {
    pub caption: String,
    pub label: String,
    /// The argument of `tabular`.
    pub columns: String,
    /// Whole lines, with their ends.
    pub header: String,
    pub rows: Vec<String>,
    pub notes: Vec<String>,
}

/// Every table of `document`, and then its notes.
pub(super) fn render(document: &Document, experiment: &str) -> String {
    let cells = |cells: &Vec<String>| line(cells.iter().map(|cell| escape(cell)));
    let float = |(table, number): (&Table, usize)| Float {
        caption: format!("{}. {}", document.title, table.caption),
        label: format!("{experiment}:full-{number}"),
        columns: "l".repeat(TEXT_COLUMNS) + &"r".repeat(table.header.len() - TEXT_COLUMNS),
        header: cells(&table.header),
        rows: table.rows.iter().map(cells).collect(),
        notes: Vec::new(),
    };
    let tables = document
        .tables
        .iter()
        .zip(1..)
        .map(float)
        .map(|float| float.render())
        .join("");
    // These notes are of all the tables, and can be longer than a page.
    let notes = document
        .notes
        .iter()
        .map(|note| format!("\\noindent {}\\par\n", escape(note)))
        .join("");
    with_fallbacks(&format!(
        "{tables}{{\\footnotesize\\raggedright\n{notes}}}\n"
    ))
}

impl Float {
    pub fn render(&self) -> String {
        let Self {
            columns, header, ..
        } = self;
        let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "-:".contains(letter);
        let label = self.label.replace(|letter| !is_safe(letter), "-");
        let notes = match self
            .notes
            .iter()
            .filter(|note| !note.is_empty())
            .map(|note| escape(note))
            .join("\n")
        {
            notes if notes.is_empty() => notes,
            notes => format!(
                "\\par\\smallskip\\parbox{{\\linewidth}}{{\\scriptsize\\raggedright\n{notes}}}\n"
            ),
        };
        let part = |(rows, number): (&[String], usize)| {
            let (caption, label) = match number {
                1 => (escape(&self.caption), label.clone()),
                _ => (
                    escape(&self.caption) + " (continued)",
                    format!("{label}:part-{number}"),
                ),
            };
            format!(
                "\\begin{{table*}}[tp]\n\\caption{{{caption}}}\n\\label{{tab:{label}}}\n\
                 \\centering\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\\renewcommand{{\\arraystretch}}{{1.15}}\\smallskip\n\
                 \\sbox0{{\\begin{{tabular}}{{{columns}}}\n\\hline\n{header}\\hline\n{}\\hline\n\\end{{tabular}}}}\n\
                 {FIT}\n{notes}\\end{{table*}}\n\n",
                rows.concat()
            )
        };
        parts(&self.rows, MAX_ROWS).zip(1..).map(part).collect()
    }
}

/// A line of a table, from cells that are LaTeX.
pub(super) fn line(cells: impl IntoIterator<Item = String>) -> String {
    cells.into_iter().join(" & ") + " \\\\\n"
}

/// pdfLaTeX stops at a character that it cannot typeset. These definitions print its code point instead, unless the
/// document already defines the character.
pub(super) fn with_fallbacks(body: &str) -> String {
    let characters = BTreeSet::from_iter(body.chars().filter(|character| !character.is_ascii()));
    if characters.is_empty() {
        return body.to_owned();
    }
    let from_t1 = |name: &str| {
        format!("\\ProvideTextCommandDefault\\{name}{{\\UseTextSymbol{{T1}}\\{name}}}%\n")
    };
    let fallback = |character: char| {
        let name = format!("u8:\\detokenize{{{character}}}\\endcsname");
        let code = u32::from(character);
        format!("\\ifcsname {name}\\else\\expandafter\\def\\csname {name}{{(U+{code:04X})}}\\fi\n")
    };
    "\\ProvideTextCommandDefault\\k{\\UseTextAccent{T1}\\k}%\n".to_owned()
        + &T1_SYMBOLS.map(from_t1).concat()
        + &characters.into_iter().map(fallback).join("")
        + body
}

pub(super) fn escape(text: &str) -> String {
    let escape = |character| match character {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{character}"),
        // At the start of a row these would be read as arguments of the `\\` before it.
        '[' | '*' => format!("{{{character}}}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        '"' => "\\texttt{\"}".to_owned(),
        '†' => "$\\dagger$".to_owned(),
        '±' => "$\\pm$".to_owned(),
        other => other.to_string(),
    };
    let escaped: String = one_line(text).nfc().map(escape).collect();
    // Two hyphens, as in an option, would be set as a dash.
    escaped.replace("--", "-{}-{}")
}
