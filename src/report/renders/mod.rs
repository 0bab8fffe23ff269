//! Labels drawn on their scene: Figures 2 and 3 of Yao et al. (2020). The store has no points, so they are loaded again.

mod detail;
mod montage;
mod painter;
mod preview;
mod source;
mod style;
mod view;

pub use preview::Preview;
pub use source::{Scenes, Unavailable};

use self::painter::Painter;
use super::error::ReportError;
use super::figure::{Figure, Names, is_of_kind};
use super::summary::{Row, Summary};
use crate::experiment::store::Store;

/// The names of the renders' files, and their headings.
const LABELS: (&str, &str) = ("labels", "The truth and each row's labels");
const STAGES: (&str, &str) = ("stages", "The labelling at three moments");

/// A scene that could not be drawn, and the cause, which may name this machine's files.
type Missed = (String, String);

/// The heading of the render with this name, if there is one.
pub(super) fn heading(name: &str) -> Option<&'static str> {
    let kind = [LABELS, STAGES]
        .into_iter()
        .find(|(kind, _)| is_of_kind(name, kind));
    kind.map(|(_, heading)| heading)
}

pub(super) fn all(
    summary: &Summary,
    store: &Store,
    scenes: &Scenes,
) -> Result<(Vec<Figure>, Vec<Missed>), ReportError> {
    let manifest = &summary.manifest;
    let (mut missed, mut figures, mut names) = (Vec::new(), Vec::new(), Names::default());
    let is_wanted = |row: &Row| manifest.has_renders || row.is_traced(&manifest.traced);
    for block in summary
        .blocks
        .iter()
        .filter(|block| block.scored().any(is_wanted))
    {
        let scene = match scenes.load(block.rows[0].run()) {
            Ok(scene) => scene,
            Err(cause) => {
                missed.push((block.scene.name.clone(), cause.to_string()));
                continue;
            }
        };
        let (painter, distinction) = (
            Painter::new(block, &scene, store),
            summary.distinction(block, ""),
        );
        let mut add = |(kind, heading), (caption, png): (String, _)| {
            figures.push(Figure::render(
                names.next(kind, distinction.as_deref()),
                heading,
                &caption,
                png,
            ));
        };
        if manifest.has_renders {
            painter
                .labels()?
                .into_iter()
                .for_each(|render| add(LABELS, render));
        }
        for row in block.scored().filter(|row| row.is_traced(&manifest.traced)) {
            painter
                .stages(row)?
                .into_iter()
                .for_each(|render| add(STAGES, render));
        }
    }
    figures.sort_by_key(|figure| figure.heading == STAGES.1);
    Ok((figures, missed))
}
