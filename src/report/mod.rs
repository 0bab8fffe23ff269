//! Tables and charts from stored runs. It never runs a method.

mod chart;
mod document;
mod latex;
mod markdown;
mod published;
mod sheets;
mod summary;
mod terminal;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use document::Document;
use summary::Summary;

use crate::files::{FileError, write_atomically};
use crate::store::{Store, StoreError};

const SCORES: &str = "scores.csv";

/// Why a report cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    /// The experiment is not in the store.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A file cannot be written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The plotting library failed.
    #[error("cannot draw the chart: {0}")]
    Chart(String),
}

/// A report that has been written.
#[derive(Debug, Clone)]
pub struct Written {
    /// The tables, for a terminal.
    pub text: String,
    /// Where its files are.
    pub folder: PathBuf,
    /// Where the files that it replaced were kept, if they had a finished run that it has not.
    pub replaced: Option<PathBuf>,
}

/// Writes the tables and charts of `experiment` from what `store` holds.
pub fn write(store: &Store, experiment: &str) -> Result<Written, ReportError> {
    let summary = Summary::read(store, experiment)?;
    let document = Document::new(&summary);
    let scores = sheets::scores(&summary);
    // The scores come last, so that they vouch for the other files.
    let files = [
        ("table.md", markdown::render(&document).into_bytes()),
        ("table.tex", latex::render(&document).into_bytes()),
        ("table.csv", sheets::table(&summary).into_bytes()),
        ("class-f.svg", chart::svg(&summary)?.into_bytes()),
        ("class-f.png", chart::png(&summary)?),
        (
            "class-scores.csv",
            sheets::class_scores(&summary).into_bytes(),
        ),
        (SCORES, scores.clone().into_bytes()),
    ];

    let folder = store.tables_folder(experiment);
    let earlier = fs::read_to_string(folder.join(SCORES))
        .ok()
        .filter(|earlier| loses_runs(earlier, &scores));
    let replaced = earlier.map(|earlier| store.replaced_folder(experiment, earlier.as_bytes()));
    if let Some(replaced) = &replaced {
        for (name, _) in &files {
            // Copied only once, because after an interruption some files here are already new.
            if let (Ok(content), false) =
                (fs::read(folder.join(name)), replaced.join(name).exists())
            {
                write_atomically(&replaced.join(name), &content)?;
            }
        }
    }
    for (name, content) in &files {
        write_atomically(&folder.join(name), content)?;
    }
    Ok(Written {
        text: terminal::render(&document),
        folder,
        replaced,
    })
}

fn loses_runs(earlier_scores: &str, scores: &str) -> bool {
    let lines: HashSet<_> = scores.lines().collect();
    earlier_scores
        .lines()
        .any(|line| line.contains(",ok,") && !lines.contains(line))
}

/// As `key=value key=value`.
pub fn spell<'a>(settings: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    settings
        .into_iter()
        .map(|(key, value)| format!("{key}={value}"))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Line breaks and other control characters would break a table's row, or a terminal.
fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
