//! Tables, plots, renders and the page, from stored runs. It never runs a method.

mod across;
mod compact;
mod csv;
mod document;
mod drawing;
mod error;
mod figure;
mod finished;
mod folder;
mod html;
mod latex;
mod legend;
mod markdown;
mod matrix;
mod notes;
mod paired;
mod per_class;
mod plots;
mod pooling;
mod published;
mod ranks;
mod renders;
mod summary;
mod table;
mod terminal;
mod text;

use std::path::PathBuf;

use across::Across;
use document::Document;
pub use error::ReportError;
use figure::Figure;
pub use finished::{FinishedRun, FinishedScene, finished_scenes};
use folder::Folder;
pub use folder::has_finished_report;
use matrix::Matrix;

pub use renders::{Preview, Scenes, Unavailable};
use summary::Summary;
pub(crate) use terminal::aligned;
pub use text::key_values;

use crate::experiment::store::Store;

/// A report that has been written.
#[derive(Debug, Clone)]
pub struct Written {
    /// The tables, for a terminal.
    pub text: String,
    /// Where its files are.
    pub folder: PathBuf,
    /// Where the files that it replaced were kept, if they had a finished run that it has not.
    pub replaced: Option<PathBuf>,
    /// Whether it went into a folder of its own, because it has "not run" for a row that the earlier report has.
    pub is_set_aside: bool,
    /// Why renders could not be drawn.
    pub warnings: Vec<String>,
}

/// Writes the report of `experiment` from what `store` holds. Its renders are drawn only if there are `scenes`.
pub fn write(
    store: &Store,
    experiment: &str,
    scenes: Option<&Scenes>,
) -> Result<Written, ReportError> {
    // Otherwise a shard that read the store earlier could write its report later.
    let _lock = store.lock();
    let by_scene = Summary::read(store, experiment)?;
    let pooled = by_scene.pooled();
    let summary = pooled.as_ref().unwrap_or(&by_scene);
    let matrix = summary.manifest.has_matrix.then(|| Matrix::new(summary));
    let across = Across::new(summary);
    let mut document = Document::new(summary);
    matrix
        .iter()
        .for_each(|matrix| document.prepend(matrix.document()));
    let folder = Folder::new(store, experiment, csv::scores(summary));

    let (mut figures, missed) = match scenes {
        Some(scenes) => renders::all(&by_scene, store, scenes)?,
        None => (earlier_renders(&folder), Vec::new()),
    };
    let mut notices = Vec::from_iter(missed.iter().map(|(scene, _)| {
        format!(
            "The scene {scene} could not be loaded as it was run, so it was not drawn for this page. \
             Give `pointbench report` its --data-dir and --catalogue."
        )
    }));
    if !missed.is_empty() {
        let earlier = earlier_renders(&folder);
        if !earlier.is_empty() {
            figures = earlier;
            let notice = "The renders above are those of an earlier report of the same runs.";
            notices.push(notice.to_owned());
        }
    }
    figures.splice(..0, plots::all(summary, across.as_ref())?);
    if let Some(matrix) = &matrix {
        figures.splice(..0, matrix.figures()?);
    }

    let opening = across.as_ref().map(Across::document);
    let page = html::render(summary, opening.as_ref(), &document, &figures, &notices);
    opening
        .into_iter()
        .for_each(|opening| document.prepend(opening));
    let texts = [
        ("table.md", markdown::render(&document)),
        (
            "table.tex",
            compact::render(summary, matrix.as_ref(), experiment),
        ),
        ("table-full.tex", latex::render(&document, experiment)),
        ("table.csv", csv::table(summary)),
        ("confusion.csv", csv::confusion(summary)),
        ("class-scores.csv", csv::class_scores(summary)),
        ("differences.csv", csv::differences(summary)),
        ("index.html", page),
    ];
    let optional = [
        (folder::ROUNDS, csv::rounds(summary)),
        (folder::ACROSS, across.as_ref().map(csv::across)),
        (
            folder::RANK_TESTS,
            across.as_ref().and_then(csv::rank_tests),
        ),
        (
            folder::TEST_SCENES,
            pooled.is_some().then(|| csv::scores(&by_scene)),
        ),
        (
            "matrix.md",
            matrix.map(|matrix| markdown::render(&matrix.document())),
        ),
    ];
    let texts = texts.into_iter().chain(
        optional
            .into_iter()
            .filter_map(|(name, text)| Some((name, text?))),
    );
    let files = texts.map(|(name, text)| (name.to_owned(), text.into_bytes()));
    let files = files.chain(figures.iter().flat_map(Figure::files));
    folder.replace(&Vec::from_iter(files))?;
    let warning = |(scene, cause)| format!("cannot draw {scene}: {cause}");
    Ok(Written {
        text: terminal::render(&document),
        is_set_aside: folder.is_set_aside(),
        folder: folder.path,
        replaced: folder.loses_runs.then_some(folder.archive),
        warnings: missed.into_iter().map(warning).collect(),
    })
}

/// The renders in `folder`, if they show the same runs. They are better than none.
fn earlier_renders(folder: &Folder) -> Vec<Figure> {
    let read = |file: &String| {
        let name = file.strip_suffix(".png")?;
        let (heading, png) = (renders::heading(name)?, folder.read_if_current(file)?);
        Some(Figure::render(
            name.to_owned(),
            heading,
            "From an earlier report of the same runs.",
            png,
        ))
    };
    folder.present().iter().filter_map(read).collect()
}
