//! The renders of one scene.

use itertools::Itertools;

use super::detail::best_square;
use super::montage::{Montage, Picture, picture_width};
use super::style::{CEILING, CLOSED_GAPS, CORRECT, Palette, UNLABELLED, WRONG, thin_classes};
use super::view::{View, extent};
use crate::cloud::Class;
use crate::datasets::Scene;

use crate::experiment::store::{Labelled, Measurement, Run, Store};
use crate::report::error::ReportError;
use crate::report::figure::{applicable, parts};
use crate::report::legend::{shared_settings, short_names};
use crate::report::summary::{Block, Row};
use crate::support::palette::Colour;

/// A scene with more rows has several renders.
const MAX_ROWS: usize = 11;
/// The first two moments are the rounds nearest to these shares of the scene, in per cent. The third is the end.
const MOMENTS: [f64; 2] = [25.0, 75.0];
/// A scene that covers less of its frame is drawn in part.
const MIN_COVERAGE: f32 = 0.36;
/// Each part that is tried is this much narrower than the one before.
const ZOOM: f32 = 1.4;
const MAX_ZOOMS: i32 = 8;
/// A part with fewer points would be too coarse.
const MIN_POINTS: usize = 20_000;

/// A caption and a PNG.
type Render = (String, Vec<u8>);

pub(super) struct Painter<'a> {
    block: &'a Block,
    scene: &'a Scene,
    store: &'a Store,
    palette: Palette<'a>,
}

/// The finished draw of a row that has the lowest seed.
struct StoredRun<'a> {
    run: &'a Run,
    measurement: &'a Measurement,
    labelled: Labelled,
    /// The points whose labels the method was given, if it used them.
    given: Vec<usize>,
}

/// The whole scene, and a part of it if the whole leaves its frame too empty.
struct Views {
    whole: View,
    part: Option<View>,
    columns: usize,
}

impl Views {
    fn shown(&self) -> &View {
        self.part.as_ref().unwrap_or(&self.whole)
    }
}

impl<'a> Painter<'a> {
    pub fn new(block: &'a Block, scene: &'a Scene, store: &'a Store) -> Self {
        Self {
            block,
            scene,
            store,
            palette: Palette::new(scene.classes()),
        }
    }

    fn views(&self, columns: usize) -> Views {
        let (points, truth) = (&self.scene.cloud().points, self.scene.truth());
        let is_thin = thin_classes(truth.iter().flatten().copied());
        let view = |mut drawn: Vec<usize>| {
            let is_shown = |&point: &usize| {
                truth[point].is_none_or(|class| self.scene.classes()[usize::from(class)] != CEILING)
            };
            if drawn.iter().any(is_shown) {
                drawn.retain(is_shown);
            }
            View::new(
                points,
                drawn,
                |point| truth[point].is_some_and(&is_thin),
                picture_width(columns),
            )
        };
        let (whole, mut part) = (view((0..points.len()).collect()), None);
        let length = extent(points, 0).1.max(extent(points, 1).1);
        for zoom in 1..=MAX_ZOOMS {
            let coverage = part.as_ref().unwrap_or(&whole).coverage;
            if coverage >= MIN_COVERAGE {
                break;
            }
            let square = best_square(points, truth, length / ZOOM.powi(zoom));
            if square.len() < MIN_POINTS {
                break;
            }
            part = Some(view(square))
                .filter(|closer| closer.coverage > coverage)
                .or(part);
        }
        Views {
            whole,
            part,
            columns,
        }
    }

    fn first_draw(&self, row: &'a Row) -> Option<StoredRun<'a>> {
        let (run, measurement) = row.finished_runs().next()?;
        let given = match run.ignores_labels {
            true => Vec::new(),
            false => run.given(self.scene, measurement).ok()?,
        };
        let labelled = self.store.run(&run.key).ok()??.1;
        Some(StoredRun {
            run,
            measurement,
            labelled,
            given,
        })
    }

    /// Figure 2.
    pub fn labels(&self) -> Result<Vec<Render>, ReportError> {
        let rows = self.block.scored().collect_vec();
        let named = rows
            .iter()
            .copied()
            .zip(short_names(&rows, ""))
            .collect_vec();
        let mut views = self.views(3);
        // Two or four pictures fill a grid of two columns.
        if [2, 4].contains(&(rows.len() + 1 + usize::from(views.part.is_some()))) {
            views = self.views(2);
        }
        let truth = |point: usize| self.palette.colour(self.scene.truth()[point]);
        let render = |named: &[(&'a Row, String)]| {
            let mut pictures = Vec::new();
            if let Some(part) = &views.part {
                let is_inside = |point| part.drawn().binary_search(&point).is_ok();
                let colour = |point| {
                    if is_inside(point) {
                        truth(point)
                    } else {
                        UNLABELLED
                    }
                };
                pictures.push(Picture::new(
                    "Whole scene, with the part shown".to_owned(),
                    &views.whole,
                    colour,
                    &[],
                ));
            }
            pictures.push(Picture::new(
                "Ground truth".to_owned(),
                views.shown(),
                truth,
                &[],
            ));
            let (mut seeds, mut has_gaps) = (Vec::new(), self.scene.truth().contains(&None));
            for (name, shown) in named
                .iter()
                .filter_map(|(row, name)| Some((name, self.first_draw(row)?)))
            {
                let caption = format!(
                    "{name} (mean F {:.1})",
                    shown.measurement.confusion.mean_f()
                );
                let colour = |point: usize| self.palette.colour(shown.labelled.labels[point]);
                pictures.push(Picture::new(caption, views.shown(), colour, &shown.given));
                seeds.push(shown.run.key.seed);
                has_gaps |= shown.labelled.labels.contains(&None);
            }
            let seeds = seeds.iter().sorted().dedup().join(" or ");
            let settings = shared_settings(&named.iter().map(|(row, _)| *row).collect_vec());
            let subject = format!(
                "Labels on {}, from seed {seeds}. {settings}",
                self.block.heading()
            );
            let others = Vec::from_iter(has_gaps.then_some(("no label", UNLABELLED)));
            self.montage(&subject, &views, pictures, &others)
        };
        parts(&named, MAX_ROWS).map(render).collect()
    }

    /// Figure 3. Accepted labels are never revised, so those of a round are among the final ones.
    pub fn stages(&self, row: &'a Row) -> Result<Option<Render>, ReportError> {
        let Some(shown) = self.first_draw(row) else {
            return Ok(None);
        };
        let Measurement {
            rounds, confusion, ..
        } = shown.measurement;
        let Labelled { labels, waited } = &shown.labelled;
        let nearest = |share: f64| {
            let distance = |round: &usize| (self.block.share(&rounds[*round]) - share).abs();
            (0..rounds.len()).min_by(|one, other| distance(one).total_cmp(&distance(other)))
        };
        let chosen = MOMENTS
            .into_iter()
            .filter_map(nearest)
            .dedup()
            .collect_vec();
        let moment = |round: usize| {
            let accepted = labels
                .iter()
                .zip(waited)
                .map(|(label, &waited)| label.filter(|_| usize::from(waited) <= round));
            let when = format!(
                "Round {}, {:.0}% labelled",
                round + 1,
                self.block.share(&rounds[round])
            );
            (when, &rounds[round].accepted, accepted.collect())
        };
        let end = ("At the end".to_owned(), confusion, labels.clone());

        let views = self.views(chosen.len() + 1);
        let (mut pictures, mut errors) = (Vec::new(), Vec::new());
        for (when, scores, accepted) in chosen.into_iter().map(moment).chain([end]) {
            let accepted: Vec<Option<Class>> = accepted;
            let caption = format!("{when} (mean F {:.1})", scores.mean_f());
            let colour = |point: usize| self.palette.colour(accepted[point]);
            pictures.push(Picture::new(caption, views.shown(), colour, &shown.given));
            let caption = format!(
                "Errors: {:.1}% of these labels",
                100.0 - scores.overall_accuracy()
            );
            let colour = |point: usize| match accepted[point].zip(self.scene.truth()[point]) {
                Some((label, truth)) if label == truth => CORRECT,
                Some(_) => WRONG,
                None => UNLABELLED,
            };
            errors.push(Picture::new(caption, views.shown(), colour, &[]));
        }
        pictures.append(&mut errors);
        let (label, seed, count) = (row.label(), shown.run.key.seed, rounds.len());
        let subject = format!(
            "The labels that {label} has accepted on {}, from seed {seed}, which took {count} rounds.",
            self.block.heading()
        );
        let others = [
            ("no label", UNLABELLED),
            ("correct", CORRECT),
            ("wrong", WRONG),
        ];
        self.montage(&subject, &views, pictures, &others).map(Some)
    }

    fn montage(
        &self,
        subject: &str,
        views: &Views,
        pictures: Vec<Picture>,
        others: &[(&str, Colour)],
    ) -> Result<Render, ReportError> {
        let caption = applicable([
            (true, subject.trim_end()),
            (
                views.part.is_some(),
                "The part shown is the one with most of every true class. The scores are of the whole scene.",
            ),
            (
                self.scene.classes().iter().any(|class| class == CEILING),
                "The true ceiling is not drawn.",
            ),
            (views.whole.has_closed_gaps, CLOSED_GAPS),
            (true, "Points of rare classes are drawn larger."),
        ]);
        let montage = Montage {
            remarks: Vec::from_iter(self.block.mark()),
            legend: [&self.palette.0, others].concat(),
            columns: views.columns,
            pictures,
        };
        Ok((caption, montage.draw()?))
    }
}
