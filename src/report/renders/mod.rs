//! Labels drawn on their scene: Figures 2 and 3 of Yao et al. (2020). The store has no points, so they are loaded again.

mod preview;
mod sheet;
mod source;
mod view;

use plotters::style::{RGBColor, WHITE};
pub use preview::Preview;
pub use source::Scenes;

use self::sheet::{Picture, Sheet};
use self::view::View;
use super::ReportError;
use super::figure::{Figure, PARTIAL, applicable, encode_png};
use super::summary::{Block, Row, Summary};
use crate::cloud::{Class, class_colour};
use crate::datasets::Scene;
use crate::experiment::store::{Labelled, Measurement, Run, Store};
use crate::experiment::{Draw, LABELS};

/// The names of the renders' files, and their headings.
pub(super) const KINDS: [(&str, &str); 2] = [
    ("labels", "The truth and each row's labels"),
    ("stages", "The labelling at three moments"),
];

/// Further scenes and rows are left to the tables.
const MAX_SCENES: usize = 4;
const MAX_ROWS: usize = 11;
const MAX_TRACED_ROWS: usize = 2;
/// The first two moments are the rounds nearest to these shares of the scene, in per cent. The third is the end.
const MOMENTS: [f64; 2] = [25.0, 75.0];

/// It would hide a room, so it is not drawn.
const CEILING: &str = "ceiling";
const UNLABELLED: RGBColor = RGBColor(0x66, 0x66, 0x66);
const WRONG: RGBColor = RGBColor(0xff, 0x22, 0x22);

#[derive(Default)]
pub(super) struct Renders {
    pub figures: Vec<Figure>,
    /// The scenes that could not be drawn, each with the cause. A cause may name this machine's files.
    pub missed: Vec<(String, String)>,
}

pub(super) fn all(
    summary: &Summary,
    store: &Store,
    scenes: &Scenes,
) -> Result<Renders, ReportError> {
    let manifest = &summary.manifest;
    let (mut renders, mut labels, mut stages) = (Renders::default(), Vec::new(), Vec::new());
    let is_wanted = |row: &Row| manifest.has_renders || row.is_traced(&manifest.traced);
    let blocks = summary
        .blocks
        .iter()
        .filter(|block| block.scored().any(is_wanted));
    for block in blocks.take(MAX_SCENES) {
        let scene = match scenes.load(block.rows[0].run()) {
            Ok(scene) => scene,
            Err(cause) => {
                renders
                    .missed
                    .push((block.scene.name.clone(), cause.to_string()));
                continue;
            }
        };
        let painter = Painter::new(block, &scene, store);
        if manifest.has_renders {
            labels.extend(painter.labels()?);
        }
        let traced = block.scored().filter(|row| row.is_traced(&manifest.traced));
        for row in traced
            .take(MAX_TRACED_ROWS)
            .filter_map(|row| painter.first_draw(row))
        {
            stages.extend(painter.stages(&row)?);
        }
    }
    for (kind, pixels) in KINDS.into_iter().zip([labels, stages]) {
        if !pixels.is_empty() {
            renders.figures.push(Figure::render(
                kind,
                encode_png(&pixels, sheet::WIDTH as u32)?,
            ));
        }
    }
    Ok(renders)
}

struct Painter<'a> {
    block: &'a Block,
    scene: &'a Scene,
    store: &'a Store,
    view: View,
    ceiling: Option<Class>,
}

/// The finished draw of a row that has the lowest seed.
struct Shown<'a> {
    row: &'a Row,
    run: &'a Run,
    measurement: &'a Measurement,
    labelled: Labelled,
    /// The points whose labels were given.
    given: Vec<usize>,
}

impl<'a> Painter<'a> {
    fn new(block: &'a Block, scene: &'a Scene, store: &'a Store) -> Self {
        let ceiling = scene
            .classes()
            .iter()
            .position(|class| class == CEILING)
            .map(|class| class as Class);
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

    fn first_draw(&self, row: &'a Row) -> Option<Shown<'a>> {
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
        Some(Shown {
            row,
            run,
            measurement,
            labelled: self.store.run(&run.key).ok()??.1,
            given,
        })
    }

    /// Figure 2.
    fn labels(&self) -> Result<Vec<u8>, ReportError> {
        let truth = Picture {
            caption: ["Truth".to_owned(), String::new()],
            colours: self
                .scene
                .truth()
                .iter()
                .map(|&class| colour(Some(class)))
                .collect(),
            dots: Vec::new(),
        };
        let picture = |shown: Shown| Picture {
            caption: [
                shown.row.caption(),
                format!(
                    "seed {}: mean F {:.1}",
                    shown.run.key.seed,
                    shown.measurement.confusion.mean_f()
                ),
            ],
            colours: shown.labelled.labels.into_iter().map(colour).collect(),
            dots: shown.given,
        };
        let rows = self
            .block
            .scored()
            .take(MAX_ROWS)
            .filter_map(|row| self.first_draw(row));
        let pictures = [truth].into_iter().chain(rows.map(picture)).collect();
        self.sheet(format!("Labels on {}", self.block.heading()), pictures, &[])
    }

    /// Figure 3. Accepted labels are never revised, so those of a round are among the final ones.
    fn stages(&self, shown: &Shown) -> Result<Vec<u8>, ReportError> {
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
            let when = format!(
                "After round {} of {}: {share:.0}% labelled",
                round + 1,
                rounds.len()
            );
            (when, &rounds[round].accepted, accepted.collect())
        };
        let end = ("At the end".to_owned(), confusion, labels.clone());

        let mut pictures = Vec::new();
        for (when, scores, accepted) in chosen.into_iter().map(moment).chain([end]) {
            let accepted: Vec<Option<Class>> = accepted;
            let verdict = |(label, truth): (&Option<Class>, &Class)| match label {
                Some(label) if label == truth => WHITE,
                Some(_) => WRONG,
                None => UNLABELLED,
            };
            pictures.push(Picture {
                caption: [
                    when,
                    format!("mean F of these labels {:.1}", scores.mean_f()),
                ],
                colours: accepted.iter().copied().map(colour).collect(),
                dots: shown.given.clone(),
            });
            pictures.push(Picture {
                caption: [
                    "Errors".to_owned(),
                    format!("{:.1}% of these labels", 100.0 - scores.overall_accuracy()),
                ],
                colours: accepted
                    .iter()
                    .zip(self.scene.truth())
                    .map(verdict)
                    .collect(),
                dots: Vec::new(),
            });
        }
        let title = format!(
            "{}, seed {}, on {}",
            shown.row.label(),
            shown.run.key.seed,
            self.block.heading()
        );
        self.sheet(title, pictures, &[("correct", WHITE), ("wrong", WRONG)])
    }

    fn sheet(
        &self,
        title: String,
        pictures: Vec<Picture>,
        others: &[(&str, RGBColor)],
    ) -> Result<Vec<u8>, ReportError> {
        let classes = self
            .scene
            .classes()
            .iter()
            .zip(0..)
            .map(|(name, class)| (name.as_str(), colour(Some(class))));
        let legend = classes
            .chain([("no label", UNLABELLED)])
            .chain(others.iter().copied());
        let remarks = [
            (true, "White dots are the given labels."),
            (self.ceiling.is_some(), "The true ceiling is not drawn."),
            (
                self.view.has_closed_gaps,
                "Separate parts of the scene are moved closer together.",
            ),
            (self.block.scored().count() > MAX_ROWS, PARTIAL),
        ];
        let sheet = Sheet {
            title,
            remark: applicable(remarks).join(" "),
            legend: legend
                .map(|(name, colour)| (name.to_owned(), colour))
                .collect(),
            view: &self.view,
            pictures,
        };
        sheet.draw()
    }
}

fn colour(label: Option<Class>) -> RGBColor {
    label.map_or(UNLABELLED, |class| {
        let [red, green, blue] = class_colour(class);
        RGBColor(red, green, blue)
    })
}
