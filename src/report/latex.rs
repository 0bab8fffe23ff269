//! Tables in LaTeX, to `\input` into a document. They need no package.

use std::collections::BTreeSet;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::document::Document;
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

pub(super) fn render(document: &Document) -> String {
    let table = |one| table(&document.title, one);
    let note = |note: &String| format!("\\noindent {}\\par\n", escape(note));
    let tables: String = document.tables.iter().map(table).collect();
    let notes: String = document.notes.iter().map(note).collect();
    let body = format!("{tables}{{\\footnotesize\\raggedright\n{notes}}}\n");
    fallbacks(&body) + &body
}

/// pdfLaTeX stops at a character that it cannot typeset. These definitions print its code point instead, unless the
/// document already defines the character.
fn fallbacks(body: &str) -> String {
    let characters = BTreeSet::from_iter(body.chars().filter(|character| !character.is_ascii()));
    if characters.is_empty() {
        return String::new();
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
}

fn table(title: &str, table: &Table) -> String {
    let line = |cells: &Vec<String>| cells.iter().map(|cell| escape(cell)).join(" & ") + " \\\\\n";
    let columns = "l".repeat(TEXT_COLUMNS) + &"r".repeat(table.header.len() - TEXT_COLUMNS);
    let caption = escape(&format!("{title}. {}", table.caption));
    let header = line(&table.header);
    let rows: String = table.rows.iter().map(line).collect();
    format!(
        "\\begin{{table}}[htbp]\n\\centering\\scriptsize\\setlength{{\\tabcolsep}}{{3pt}}\n\\caption{{{caption}}}\n\
         \\sbox0{{\\begin{{tabular}}{{{columns}}}\n\\hline\n{header}\\hline\n{rows}\\hline\n\\end{{tabular}}}}\n{FIT}\n\\end{{table}}\n\n"
    )
}

fn escape(text: &str) -> String {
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
        '±' => "$\\pm$".to_owned(),
        other => other.to_string(),
    };
    let escaped: String = one_line(text).nfc().map(escape).collect();
    // Two hyphens, as in an option, would be set as a dash.
    escaped.replace("--", "-{}-{}")
}
