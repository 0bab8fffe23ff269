//! Labels drawn on their scene: Figures 2 and 3 of Yao et al. (2020). The store has no points, so they are loaded again.

mod montage;
mod preview;
mod source;
mod style;
mod view;

use plotters::style::{RGBColor, WHITE};
pub use preview::Preview;
pub use source::Scenes;

use self::montage::{Montage, Picture};
use self::style::{CEILING, CLOSED_GAPS, GIVEN_LABELS, UNLABELLED, WIDTH, WRONG, colour, legend};
use self::view::View;
use super::error::ReportError;
use super::figure::{Figure, TRUNCATED, applicable, encode_png};
use super::summary::{Block, Row, Summary};
use crate::cloud::Class;
use crate::datasets::Scene;
use crate::experiment::store::{Labelled, Measurement, Run, Store};
use crate::experiment::{Draw, LABELS};

/// The names of the renders' files, and their headings.
pub(super) const KINDS: [(&str, &str); 2] = [
    ("labels", "The truth and each row's labels"),
    ("stages", "The labelling at three moments"),
];

/// Further scenes and rows appear only in the tables.
const MAX_SCENES: usize = 4;
const MAX_ROWS: usize = 11;
const MAX_TRACED_ROWS: usize = 2;
/// The first two moments are the rounds nearest to these shares of the scene, in per cent. The third is the end.
const MOMENTS: [f64; 2] = [25.0, 75.0];

/// A scene that could not be drawn, and the cause, which may name this machine's files.
type Missed = (String, String);

pub(super) fn all(
    summary: &Summary,
    store: &Store,
    scenes: &Scenes,
) -> Result<(Vec<Figure>, Vec<Missed>), ReportError> {
    let manifest = &summary.manifest;
    let (mut missed, mut labels, mut stages) = (Vec::new(), Vec::new(), Vec::new());
    let is_wanted = |row: &Row| manifest.has_renders || row.is_traced(&manifest.traced);
    let blocks = summary
        .blocks
        .iter()
        .filter(|block| block.scored().any(is_wanted));
    for block in blocks.take(MAX_SCENES) {
        let scene = match scenes.load(block.rows[0].run()) {
            Ok(scene) => scene,
            Err(cause) => {
                missed.push((block.scene.name.clone(), cause.to_string()));
                continue;
            }
        };
        let painter = Painter::new(block, &scene, store);
        if manifest.has_renders {
            labels.extend(painter.labels()?);
        }
        let traced = block.scored().filter(|row| row.is_traced(&manifest.traced));
        let traced = traced.take(MAX_TRACED_ROWS);
        for row in traced.filter_map(|row| painter.first_draw(row)) {
            stages.extend(painter.stages(&row)?);
        }
    }
    let mut figures = Vec::new();
    for (kind, pixels) in KINDS.into_iter().zip([labels, stages]) {
        if !pixels.is_empty() {
            figures.push(Figure::render(kind, encode_png(&pixels, WIDTH as u32)?));
        }
    }
    Ok((figures, missed))
}

struct Painter<'a> {
    block: &'a Block,
    scene: &'a Scene,
    store: &'a Store,
    view: View,
    ceiling: Option<Class>,
}

/// The finished draw of a row that has the lowest seed.
struct StoredRun<'a> {
    row: &'a Row,
    run: &'a Run,
    measurement: &'a Measurement,
    labelled: Labelled,
    /// The points whose labels were given.
    given: Vec<usize>,
}

impl<'a> Painter<'a> {
    fn new(block: &'a Block, scene: &'a Scene, store: &'a Store) -> Self {
        let ceiling = scene.classes().iter().position(|class| class == CEILING);
        let ceiling = ceiling.map(|class| class as Class);
        let view = View::new(&scene.cloud().points, |point| {
            Some(scene.truth()[point]) != ceiling
        });
        Self {
            block,
            scene,
            store,
            view,
            ceiling,
        }
    }

    fn first_draw(&self, row: &'a Row) -> Option<StoredRun<'a>> {
        let (run, measurement) = row.finished_runs().next()?;
        let labels = run.key.params.get(LABELS)?.parse().ok()?;
        let draw = Draw::new(self.scene, labels, run.key.seed).ok()?;
        let random = || {
            draw.task()
                .labelled
                .iter()
                .map(|point| point.index)
                .collect()
        };
        let mut given: Vec<_> = measurement.suggested_draw.clone().unwrap_or_else(random);
        given.retain(|&point| Some(self.scene.truth()[point]) != self.ceiling);
        Some(StoredRun {
            row,
            run,
            measurement,
            labelled: self.store.run(&run.key).ok()??.1,
            given,
        })
    }

    /// Figure 2.
    fn labels(&self) -> Result<Vec<u8>, ReportError> {
        let truth = self.scene.truth().iter().map(|&class| colour(Some(class)));
        let truth = Picture {
            caption: ["Truth".to_owned(), String::new()],
            colours: truth.collect(),
            dots: Vec::new(),
        };
        let picture = |shown: StoredRun| {
            let (seed, f) = (shown.run.key.seed, shown.measurement.confusion.mean_f());
            Picture {
                caption: [shown.row.caption(), format!("seed {seed}: mean F {f:.1}")],
                colours: shown.labelled.labels.into_iter().map(colour).collect(),
                dots: shown.given,
            }
        };
        let rows = self.block.scored().take(MAX_ROWS);
        let rows = rows.filter_map(|row| self.first_draw(row));
        let pictures = [truth].into_iter().chain(rows.map(picture)).collect();
        self.montage(format!("Labels on {}", self.block.heading()), pictures, &[])
    }

    /// Figure 3. Accepted labels are never revised, so those of a round are among the final ones.
    fn stages(&self, shown: &StoredRun) -> Result<Vec<u8>, ReportError> {
        let Measurement {
            rounds, confusion, ..
        } = shown.measurement;
        let Labelled { labels, waited } = &shown.labelled;
        let nearest = |share: f64| {
            let distance = |round: &usize| (self.block.share(&rounds[*round]) - share).abs();
            (0..rounds.len()).min_by(|one, other| distance(one).total_cmp(&distance(other)))
        };
        let mut chosen: Vec<_> = MOMENTS.into_iter().filter_map(nearest).collect();
        chosen.dedup();
        let moment = |round: usize| {
            let accepted = labels
                .iter()
                .zip(waited)
                .map(|(label, &waited)| label.filter(|_| usize::from(waited) <= round));
            let share = self.block.share(&rounds[round]);
            let (number, count) = (round + 1, rounds.len());
            let when = format!("After round {number} of {count}: {share:.0}% labelled");
            (when, &rounds[round].accepted, accepted.collect())
        };
        let end = ("At the end".to_owned(), confusion, labels.clone());

        let mut pictures = Vec::new();
        for (when, scores, accepted) in chosen.into_iter().map(moment).chain([end]) {
            let accepted: Vec<Option<Class>> = accepted;
            let error_colour = |(label, truth): (&Option<Class>, &Class)| match label {
                Some(label) if label == truth => WHITE,
                Some(_) => WRONG,
                None => UNLABELLED,
            };
            let score = format!("mean F of these labels {:.1}", scores.mean_f());
            pictures.push(Picture {
                caption: [when, score],
                colours: accepted.iter().copied().map(colour).collect(),
                dots: shown.given.clone(),
            });
            let errors = format!("{:.1}% of these labels", 100.0 - scores.overall_accuracy());
            let pairs = accepted.iter().zip(self.scene.truth());
            pictures.push(Picture {
                caption: ["Errors".to_owned(), errors],
                colours: pairs.map(error_colour).collect(),
                dots: Vec::new(),
            });
        }
        let (label, seed) = (shown.row.label(), shown.run.key.seed);
        let title = format!("{label}, seed {seed}, on {}", self.block.heading());
        self.montage(title, pictures, &[("correct", WHITE), ("wrong", WRONG)])
    }

    fn montage(
        &self,
        title: String,
        pictures: Vec<Picture>,
        others: &[(&str, RGBColor)],
    ) -> Result<Vec<u8>, ReportError> {
        let mut legend = legend(self.scene.classes());
        legend.push(("no label", UNLABELLED));
        legend.extend(others);
        let remarks = [
            (true, GIVEN_LABELS),
            (self.ceiling.is_some(), "The true ceiling is not drawn."),
            (self.view.has_closed_gaps, CLOSED_GAPS),
            (self.block.scored().count() > MAX_ROWS, TRUNCATED),
        ];
        let montage = Montage {
            title,
            remark: applicable(remarks).join(" "),
            legend,
            view: &self.view,
            pictures,
        };
        montage.draw()
    }
}
