//! Finds the clicks in a survey, and fits a model to its pieces.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cutter::{Cut, Cutter, Survey};
use super::footprint::{Place, Rectangle, micrometres};
use super::inputs::real;
use super::layout::Layout;
use crate::algorithms::geometry::KdTree;
use crate::cloud::{Class, Point};
use crate::engine::{Context, LabelledPoint, MethodError, Model, Task, TrainingSet, Visitor, fit};
use crate::formats::{Label, Transform};
use crate::labelling::clicks::Clicks;
use crate::labelling::existing::Existing;
use crate::labelling::labeller::Known;
use crate::labelling::snap::{self, Snapped};
use crate::labelling::{LabelError, Request};
use crate::support::progress::Progress;

/// In metres, where there is no model yet to say what it needs.
pub(super) const DEFAULT_MARGIN: f32 = 20.0;
/// Pieces with more points in all are cut again for each pass of the training, rather than kept on the disk.
const MAX_KEPT_POINTS: usize = 100_000_000;

/// The point of a survey that a click has labelled.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Hit {
    pub tile: usize,
    /// In the tile's file.
    pub index: u32,
    /// An index into [`Clicks::list`].
    pub click: usize,
    /// The piece in which it was found.
    pub piece: usize,
}

/// The clicks of a survey, and the pieces in which to look for them.
pub(super) struct Search<'a> {
    survey: &'a Survey<'a>,
    clicks: &'a Clicks<'a>,
    reach: f64,
    /// The clicks near each piece.
    by_piece: BTreeMap<usize, Vec<usize>>,
}

impl<'a> Search<'a> {
    pub fn new(survey: &'a Survey, layout: &Layout, clicks: &'a Clicks) -> Self {
        let corners = survey.tiles.iter().flat_map(|tile| {
            let transform = Transform::new(tile.file.units(), survey.axes);
            tile.summary
                .ranges
                .bounds
                .map(|corner| transform.apply(corner))
        });
        let reach = snap::reach(&Vec::from_iter(corners));
        let mut by_piece = BTreeMap::<_, Vec<_>>::new();
        for (index, click) in clicks.list.iter().enumerate() {
            let plan = Place::of(click.position).plan;
            let is_near = |&tile: &usize| {
                survey.tiles[tile].footprint.gap(&Rectangle::at(plan)) <= micrometres(reach)
            };
            for (group, members) in survey.groups.iter().enumerate() {
                let distance = |&piece: &usize| layout.pieces[piece].extent.core.distance(plan);
                if members.tiles.iter().any(is_near)
                    && let Some(piece) = layout.of_group(group).min_by_key(distance)
                {
                    by_piece.entry(piece).or_default().push(index);
                }
            }
        }
        Self {
            survey,
            clicks,
            reach,
            by_piece,
        }
    }

    pub fn pieces(&self) -> Vec<usize> {
        self.by_piece.keys().copied().collect()
    }

    /// The nearest point to each click in any scan, in order of tile and index. `cutter` has [`Search::pieces`].
    ///
    /// A click that misses is an error, unless there `are_gaps` where tiles could not be read.
    pub fn find(
        &self,
        cutter: &mut Cutter,
        request: &Request,
        are_gaps: bool,
    ) -> Result<Vec<Hit>, LabelError> {
        let (clicks, progress) = (self.clicks, request.context.progress());
        progress.start("finding the clicks", self.by_piece.len());
        let (mut found, mut piece_of) = (vec![None; clicks.list.len()], vec![0; clicks.list.len()]);
        for (step, (&piece, near)) in self.by_piece.iter().enumerate() {
            let cut = cutter.load(step)?;
            let Ok(tree) = KdTree::new(&cut.cloud.points) else {
                continue;
            };
            let mut place_of = vec![(0, 0); cut.cloud.points.len()];
            let mut own_rows = BTreeMap::new();
            for (tile, rows) in cut.sources() {
                rows.iter()
                    .for_each(|row| place_of[row.point as usize] = (tile, row.index));
                let file = real(self.survey.tiles[tile].file.path());
                let own = request.clicks.iter().filter(|path| real(path) == file);
                own_rows.extend(own.map(|path| (&**path, rows)));
            }
            let nearest = |&index: &usize| {
                let click = &clicks.list[index];
                let own = own_rows
                    .get(click.file)
                    .and_then(|rows| rows.get(click.rank));
                snap::nearest(click, own.map(|row| row.point as usize), &cut.cloud, &tree)
            };
            for (&click, nearest) in near
                .iter()
                .zip(near.par_iter().map(nearest).collect::<Vec<_>>())
            {
                if let Some((point, distance)) = nearest
                    && found[click].is_none_or(|(_, best)| distance < best)
                {
                    (found[click], piece_of[click]) = (Some((place_of[point], distance)), piece);
                }
            }
            progress.advance(1);
        }
        let is_hit =
            |found: &Option<(_, f64)>| found.is_some_and(|(_, distance)| distance <= self.reach);
        let found = found
            .into_iter()
            .enumerate()
            .filter(|(_, found)| !are_gaps || is_hit(found));
        let by_point = snap::match_up(clicks, found, self.reach, request.cloud())?;
        let hit = |((tile, index), click): (_, usize)| Hit {
            tile,
            index,
            click,
            piece: piece_of[click],
        };
        Ok(by_point.into_iter().map(hit).collect())
    }
}

/// The clicked and the preserved points of a piece. `hits` are in order of tile.
pub(super) fn known(
    cut: &Cut,
    hits: &[Hit],
    survey: &Survey,
    clicks: &Clicks,
    closed: &[Class],
) -> Known {
    let (mut clicked, mut preserved) = (Vec::new(), Vec::new());
    for (tile, rows) in cut.sources() {
        let first = hits.partition_point(|hit| hit.tile < tile);
        for hit in hits[first..].iter().take_while(|hit| hit.tile == tile) {
            if let Ok(row) = rows.binary_search_by_key(&hit.index, |row| row.index) {
                let point = LabelledPoint {
                    index: rows[row].point as usize,
                    class: clicks.list[hit.click].class as Class,
                };
                clicked.push(Snapped {
                    point,
                    click: hit.click,
                });
            }
        }
        let existing = Existing::new(&survey.tiles[tile].summary.labels, &clicks.classes, closed);
        preserved.extend(rows.iter().filter_map(|row| {
            Some(LabelledPoint {
                index: row.point as usize,
                class: existing.kept(row.label)?,
            })
        }));
    }
    clicked.sort_by_key(|click| click.point.index);
    Known::new(clicked, distinct(preserved), closed)
}

/// In the order of the cloud, and once each: several tiles may have a copy of one point.
pub(super) fn distinct(mut points: Vec<LabelledPoint>) -> Vec<LabelledPoint> {
    points.sort_by_key(|point| point.index);
    points.dedup_by_key(|point| point.index);
    points
}

/// Some pieces of a survey, from which a method learns.
pub(super) struct Learner<'a> {
    pub request: &'a Request<'a>,
    pub survey: &'a Survey<'a>,
    pub layout: &'a Layout,
    pub pieces: &'a [usize],
}

impl<'a> Learner<'a> {
    pub fn cutter(&self) -> Result<Cutter<'a>, LabelError> {
        let points = self
            .pieces
            .iter()
            .map(|&piece| self.layout.pieces[piece].points);
        let keeps = points.sum::<usize>() <= MAX_KEPT_POINTS;
        Ok(Cutter::new(self.survey, self.layout, self.pieces, keeps)?)
    }

    /// Finds the clicks of `search`, whose pieces it has, learns from them and from any preserved classes, and lists the suspects.
    pub fn fit_clicks(
        &self,
        search: &Search,
        are_gaps: bool,
    ) -> Result<(Model, Vec<Hit>), LabelError> {
        let (clicks, mut cutter) = (search.clicks, self.cutter()?);
        let hits = search.find(&mut cutter, self.request, are_gaps)?;
        let closed = self.request.preserved(&clicks.classes);
        // The method sees a shuffled piece, so it names a click by its position there.
        let click_at = RefCell::new(HashMap::new());
        let examples = |piece: usize, cut: &Cut| {
            let own = Vec::from_iter(hits.iter().copied().filter(|hit| hit.piece == piece));
            if own.is_empty() {
                return Vec::new();
            }
            let known = known(cut, &own, self.survey, clicks, &closed);
            let placed =
                |at: &Snapped| (cut.cloud.points[at.point.index].map(f32::to_bits), at.click);
            click_at.replace(known.clicked.iter().map(placed).collect());
            known.examples(&cut.cloud)
        };
        let suspects = RefCell::new(BTreeMap::new());
        let on_suspect = |position: Point, likelier| {
            if let Some(&click) = click_at.borrow().get(&position.map(f32::to_bits)) {
                suspects.borrow_mut().insert(click, likelier);
            }
        };
        let model = self.fit(cutter, &clicks.classes, &examples, &on_suspect)?;
        self.request.note_suspects(clicks, suspects.take());
        Ok((model, hits))
    }

    /// `examples` gives the labelled points of a piece.
    pub fn fit(
        &self,
        cutter: Cutter,
        classes: &[Label],
        examples: &dyn Fn(usize, &Cut) -> Vec<LabelledPoint>,
        on_suspect: &dyn Fn(Point, Class),
    ) -> Result<Model, LabelError> {
        let Self {
            request,
            layout,
            pieces,
            ..
        } = *self;
        let checker = request.prepare_for(classes)?;
        let (progress, cutter) = (request.context.progress(), RefCell::new(cutter));
        let load = |step: usize, visit: Visitor| {
            let (piece, cut) = (pieces[step], cutter.borrow_mut().load(step)?);
            let labelled = examples(piece, &cut);
            let group = layout.pieces[piece].group;
            if !labelled.is_empty() && layout.typical(group) == piece {
                checker.check(&cut.cloud).map_err(|error| {
                    let file = self.survey.tiles[layout.pieces[piece].owners[0]]
                        .file
                        .path();
                    MethodError::Unsuitable(format!("{}: {error}", file.display()))
                })?;
            }
            if pieces.len() > 1 {
                progress.set(step);
            }
            let (cloud, classes) = (&cut.cloud, &checker.classes);
            visit(&Task {
                cloud,
                classes,
                labelled: &labelled,
                suggested: 0,
            })
        };
        progress.start("training", pieces.len());
        let context = Context {
            progress: if pieces.len() > 1 {
                Progress::default()
            } else {
                progress.clone()
            },
            on_suspect,
            ..request.context.clone()
        };
        let method = request.prepare_for(classes)?.for_pieces();
        fit(&method, &Loader(pieces.len(), &load), &context).map_err(|error| request.failed(error))
    }
}

struct Loader<'a>(usize, &'a dyn Fn(usize, Visitor) -> Result<(), MethodError>);

impl TrainingSet for Loader<'_> {
    fn len(&self) -> usize {
        self.0
    }

    fn visit(&self, index: usize, visit: Visitor) -> Result<(), MethodError> {
        (self.1)(index, visit)
    }
}
