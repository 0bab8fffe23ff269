//! Tables, plots, renders and the page, from stored runs. It never runs a method.

mod document;
mod figure;
mod folder;
mod html;
mod latex;
mod markdown;
mod matrix;
mod paired;
mod per_class;
mod plots;
mod published;
mod renders;
mod sheets;
mod summary;
mod terminal;

use std::path::PathBuf;

use document::Document;
use figure::Figure;
use folder::Folder;
use matrix::Matrix;
use renders::Renders;
pub use renders::{Preview, Scenes};
use summary::Summary;
pub(crate) use terminal::aligned;

use crate::experiment::store::{Store, StoreError};
use crate::support::files::FileError;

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
    #[error("cannot draw a figure: {0}")]
    Drawing(String),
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
    /// Why renders could not be drawn.
    pub warnings: Vec<String>,
}

/// Writes the report of `experiment` from what `store` holds. Only its renders need the `scenes`.
pub fn write(store: &Store, experiment: &str, scenes: &Scenes) -> Result<Written, ReportError> {
    // Otherwise a shard that read the store earlier could write its report later.
    let _turn = store.lock();
    let summary = Summary::read(store, experiment)?;
    let matrix = summary.manifest.has_matrix.then(|| Matrix::new(&summary));
    let mut document = Document::new(&summary);
    if let Some(Document { tables, notes, .. }) = matrix.as_ref().map(Matrix::document) {
        document.tables.splice(..0, tables);
        document.notes.splice(..0, notes);
    }
    let folder = Folder::new(store, experiment, sheets::scores(&summary));

    let Renders {
        mut figures,
        missed,
    } = renders::all(&summary, store, scenes)?;
    let mut lacking = Vec::from_iter(missed.iter().map(|(scene, _)| {
        format!("The scene {scene} could not be loaded as it was run, so it was not drawn for this page. Give `pointbench report` its --data-dir and --catalogue.")
    }));
    if !missed.is_empty() {
        let earlier = earlier_renders(&folder);
        if !earlier.is_empty() {
            figures = earlier;
            lacking.push(
                "The renders above are those of an earlier report of the same runs.".to_owned(),
            );
        }
    }
    figures.splice(..0, plots::all(&summary)?);
    figures.splice(..0, matrix.as_ref().map(Matrix::figure).transpose()?);

    let texts = [
        ("table.md", markdown::render(&document)),
        ("table.tex", latex::render(&document)),
        ("table.csv", sheets::table(&summary)),
        ("class-scores.csv", sheets::class_scores(&summary)),
        ("differences.csv", sheets::differences(&summary)),
        (
            "index.html",
            html::render(&summary, &document, &figures, &lacking),
        ),
    ];
    let texts = texts
        .into_iter()
        .chain(sheets::rounds(&summary).map(|rounds| (folder::ROUNDS, rounds)))
        .chain(matrix.map(|matrix| ("matrix.md", markdown::render(&matrix.document()))));
    let files = texts.map(|(name, text)| (name.to_owned(), text.into_bytes()));
    folder.replace(&Vec::from_iter(
        files.chain(figures.iter().flat_map(Figure::files)),
    ))?;
    let warning = |(scene, cause)| format!("cannot draw {scene}: {cause}");
    Ok(Written {
        text: terminal::render(&document),
        folder: folder.path,
        replaced: folder.loses_runs.then_some(folder.archive),
        warnings: missed.into_iter().map(warning).collect(),
    })
}

/// The renders in `folder`, if they show the same runs. They are better than none.
fn earlier_renders(folder: &Folder) -> Vec<Figure> {
    let read = |kind: (&str, _)| {
        Some(Figure::render(
            kind,
            folder.still_true(&format!("{}.png", kind.0))?,
        ))
    };
    renders::KINDS.into_iter().filter_map(read).collect()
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
