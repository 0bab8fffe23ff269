//! Labels the pieces of a survey one after the other, and writes each file as soon as its last piece is done.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::mpsc::sync_channel;
use std::thread;

use super::cutter::{Cut, Cutter, Row, Survey};
use super::layout::Layout;
use super::learning::{self, Hit};
use super::preview::Sample;
use super::results::{self, Answer, OnWritten};
use super::targets::Target;
use crate::cloud::Camera;
use crate::engine::{Cache, Context, Prepared};
use crate::labelling::existing::Existing;
use crate::labelling::labeller::Labeller;
use crate::labelling::{Counts, LabelError, Request};
use crate::support::progress::Progress;

/// What has become of the files so far.
pub(super) struct Outcome<'a> {
    request: Request<'a>,
    /// Whether the output is a folder. If not, the first error is the command's.
    is_folder: bool,
    total: usize,
    pub counts: Counts,
    pub written: usize,
    failed: usize,
}

impl<'a> Outcome<'a> {
    pub fn new(request: Request<'a>, is_folder: bool, total: usize) -> Self {
        Self {
            request,
            is_folder,
            total,
            counts: Counts::default(),
            written: 0,
            failed: 0,
        }
    }

    /// Reports that these `inputs` get no output.
    pub fn fail(&mut self, inputs: &[&Path], error: LabelError) -> Result<(), LabelError> {
        if !self.is_folder {
            return Err(error);
        }
        for input in inputs {
            let (input, error) = (input.display().to_string(), error.to_string());
            let line = if error.contains(&input) {
                format!("error: {error}")
            } else {
                format!("error: {input}: {error}")
            };
            self.request.context.note(&line);
        }
        self.failed += inputs.len();
        Ok(())
    }

    pub fn add(&mut self, counts: Counts) {
        self.counts.add(counts);
        self.written += 1;
    }

    pub fn finish(self) -> Result<Counts, LabelError> {
        match (self.failed, self.total) {
            (0, _) => Ok(self.counts),
            (failed, total) => Err(LabelError::Tiles { failed, total }),
        }
    }
}

pub(super) struct Work<'a> {
    pub survey: &'a Survey<'a>,
    pub layout: &'a Layout,
    /// Its method does not check that a cloud is plausible.
    pub labeller: Labeller<'a>,
    /// The same method with its checks.
    pub checker: &'a Prepared,
    pub hits: &'a [Hit],
    pub cameras: &'a [Camera],
    /// By tile: each file that is still to be written, and the pieces that it waits for.
    pub waiting: BTreeMap<usize, (Target<'a>, BTreeSet<usize>)>,
    pub preview: Option<&'a mut Sample>,
    pub on_written: OnWritten<'a>,
}

impl Work<'_> {
    pub fn run(mut self, outcome: &mut Outcome) -> Result<(), LabelError> {
        let (layout, request) = (self.layout, self.labeller.request);
        self.write_complete(&Vec::from_iter(self.waiting.keys().copied()), outcome)?;
        let order = &self.order();
        let progress = request.context.progress();
        progress.start(
            "labelling",
            order.iter().map(|&piece| layout.pieces[piece].points).sum(),
        );
        // A method says the same of every piece.
        let said = RefCell::new(HashSet::new());
        let on_note = |line: &str| {
            if said
                .borrow_mut()
                .insert(line.replace(|c: char| c.is_ascii_digit(), ""))
            {
                request.context.note(line);
            }
        };
        let context = Context {
            progress: if order.len() == 1 {
                progress.clone()
            } else {
                Progress::default()
            },
            on_note: &on_note,
            ..request.context.clone()
        };
        let mut cutter = Cutter::new(self.survey, layout, order, false)?;
        let (mut unfamiliar, mut points) = (0.0, 0.0);
        thread::scope(|scope| {
            // The next piece is read while the method works on this one.
            let (sender, cuts) = sync_channel(0);
            scope.spawn(move || {
                (0..order.len()).try_for_each(|step| sender.send(cutter.load(step)).ok())
            });
            for (&piece, cut) in order.iter().zip(cuts) {
                let (group, owners) = (layout.pieces[piece].group, &layout.pieces[piece].owners);
                let checked = |cut: Cut| match layout.typical(group) {
                    typical if typical == piece => self.checker.check(&cut.cloud).map(|()| cut),
                    _ => Ok(cut),
                };
                match cut.map(checked) {
                    Err(error) => self.fail(owners, error.into(), outcome)?,
                    Ok(Err(error)) => self.fail(
                        &self.survey.groups[group].tiles,
                        request.failed(error),
                        outcome,
                    )?,
                    Ok(Ok(cut)) => match self.label(piece, cut, &context) {
                        Ok(share) => {
                            let weight = layout.pieces[piece].points as f32;
                            (unfamiliar, points) = share.map_or((unfamiliar, points), |share| {
                                (unfamiliar + share * weight, points + weight)
                            });
                        }
                        Err(error) => self.fail(owners, error, outcome)?,
                    },
                }
                progress.advance(layout.pieces[piece].points);
                self.write_complete(owners, outcome)?;
                if self.waiting.is_empty() {
                    break;
                }
            }
            Ok::<_, LabelError>(())
        })?;
        request.note_unfamiliar((points > 0.0).then(|| unfamiliar / points));
        Ok(())
    }

    /// The pieces that files wait for. Those of each scan follow the one on which it is checked.
    fn order(&self) -> Vec<usize> {
        let wanted = BTreeSet::from_iter(self.waiting.values().flat_map(|(_, pieces)| pieces));
        let wanted = Vec::from_iter(wanted.into_iter().copied());
        let group = |&piece: &usize| self.layout.pieces[piece].group;
        let mut order = Vec::new();
        for pieces in wanted.chunk_by(|one, other| group(one) == group(other)) {
            let typical = self.layout.typical(group(&pieces[0]));
            order.push(typical);
            order.extend(pieces.iter().filter(|&&piece| piece != typical));
        }
        order
    }

    /// Stores the answers of `piece` for the files that wait for them. Returns the share of its points that is unfamiliar.
    fn label(
        &mut self,
        piece: usize,
        mut cut: Cut,
        context: &Context,
    ) -> Result<Option<f32>, LabelError> {
        let Labeller {
            request, clicks, ..
        } = self.labeller;
        let waits = |tile: usize| {
            self.waiting
                .get(&tile)
                .is_some_and(|(_, pieces)| pieces.contains(&piece))
        };
        let (mut labels, closed) = (None, request.preserved(&clicks.classes));
        if cut
            .sources()
            .any(|(tile, rows)| waits(tile) && rows.iter().any(|row| row.is_own))
        {
            let origin = cut.cloud.origin;
            cut.cloud.cameras = (self.cameras.iter())
                .map(|camera| camera.clone().in_cloud_at(origin))
                .collect();
            let known = learning::known(&cut, self.hits, self.survey, clicks, &closed);
            let context = Context {
                scene_cache: Cache::default(),
                draw_cache: Cache::default(),
                ..context.clone()
            };
            let labels = labels.insert(self.labeller.label(&cut.cloud, &known, &context)?);
            self.preview
                .iter_mut()
                .for_each(|sample| sample.add(&cut, &known, labels));
        }
        let classes = clicks.all_classes();
        for (tile, rows) in cut.sources() {
            let Some((target, pieces)) = self
                .waiting
                .get_mut(&tile)
                .filter(|(_, pieces)| pieces.contains(&piece))
            else {
                continue;
            };
            let existing =
                Existing::new(&self.survey.tiles[tile].summary.labels, &classes, &closed);
            let answer = |row: &Row| {
                let (labels, point) = (labels.as_ref()?, row.point as usize);
                let class = labels.classes[point];
                Some(Answer::new(
                    row.index,
                    class,
                    labels.confidences[point],
                    existing.is_changed(row.label, class),
                ))
            };
            let answers = rows.iter().filter(|row| row.is_own).filter_map(answer);
            results::write(&target.answers(piece), &Vec::from_iter(answers))?;
            pieces.remove(&piece);
        }
        Ok(labels.and_then(|labels| labels.unfamiliar))
    }

    /// Writes those of `tiles` that wait for nothing more.
    fn write_complete(&mut self, tiles: &[usize], outcome: &mut Outcome) -> Result<(), LabelError> {
        let Labeller {
            request, clicks, ..
        } = self.labeller;
        for &index in tiles {
            let Some((target, _)) = self
                .waiting
                .get(&index)
                .filter(|(_, pieces)| pieces.is_empty())
            else {
                continue;
            };
            let tile = &self.survey.tiles[index];
            // Until the last file, the bar is that of the labelling.
            let progress = match self.waiting.len() {
                1 => request.context.progress().clone(),
                _ => Progress::default(),
            };
            progress.start("writing", tile.summary.count);
            let on_written = self.on_written;
            let on_written = |points: &[_]| {
                progress.advance(points.len());
                on_written(points);
            };
            match target.write(
                tile,
                clicks,
                &request.preserved(&clicks.classes),
                &on_written,
            ) {
                Ok(counts) => {
                    outcome.add(counts);
                    if outcome.is_folder {
                        let (written, total, output) =
                            (outcome.written, outcome.total, target.output.display());
                        request
                            .context
                            .note(&format!("wrote {output} ({written} of {total})"));
                    }
                    self.waiting.remove(&index);
                }
                Err(error) => self.fail(&[index], error, outcome)?,
            }
        }
        Ok(())
    }

    /// Gives up those of `tiles` that are still to be written.
    fn fail(
        &mut self,
        tiles: &[usize],
        error: LabelError,
        outcome: &mut Outcome,
    ) -> Result<(), LabelError> {
        let failed = tiles
            .iter()
            .filter(|tile| self.waiting.remove(tile).is_some());
        let paths = failed.map(|&tile| self.survey.tiles[tile].file.path());
        outcome.fail(&Vec::from_iter(paths), error)
    }
}
