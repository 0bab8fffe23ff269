//! `label` on a survey: which files to write, with which method or model.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cutter::Survey;
use super::footprint::{Place, Rectangle};
use super::layout::{Layout, Limits};
use super::learning::{DEFAULT_MARGIN, Hit, Learner, Search};
use super::pieces::{Outcome, Work};
use super::preview::Sample;
use super::results::OnWritten;
use super::state::{self, State};
use super::targets::{Target, piece_keys};
use super::tile::{Reading, Tile};
use super::{inputs, outputs, scans};
use crate::engine::{Model, Prepared};
use crate::formats::{OutputFormat, PointFile};
use crate::labelling::clicks::Clicks;
use crate::labelling::labeller::Labeller;
use crate::labelling::{Counts, Destinations, LabelError, Request, codes};
use crate::support::files::{folder_of, lock};

/// In micrometres: a click may be this far outside the tile that it is on.
const CLICK_TOLERANCE: i64 = 10_000;

/// A request with the files that could be read.
struct Job<'a> {
    request: Request<'a>,
    survey: Survey<'a>,
    /// For each tile.
    outputs: Vec<&'a Path>,
    clicks: Clicks<'a>,
    state: &'a State,
    /// Whether some files could not be read.
    has_gaps: bool,
}

/// How the pieces are labelled.
struct Plan {
    layout: Layout,
    model: Option<Arc<Model>>,
    /// None if the clicks have not been looked for yet.
    hits: Option<Vec<Hit>>,
    /// A hash of all that the labels depend on, but for the points of the piece.
    key: String,
}

/// Labels a folder, several files, or one that may be too large for memory.
pub(in crate::labelling) fn label(
    request: Request,
    destinations: Destinations,
    on_written: OnWritten,
) -> Result<Counts, LabelError> {
    request.params()?;
    request.check_clicks()?;
    let paths = inputs::list(&request)?;
    let (output, shard) = (destinations.cloud, destinations.shard);
    let part = |files: usize| shard.map_or(0..files, |shard| shard.part(files));
    let is_folder = outputs::is_folder_output(&request, output);
    let mut outcome = Outcome::new(request, is_folder, part(paths.len()).len());

    let open = |path: &PathBuf| PointFile::open(path, request.purpose());
    let first = paths
        .iter()
        .map(open)
        .find(Result::is_ok)
        .unwrap_or_else(|| open(&paths[0]))?;
    let (mut clicks, cameras) = (request.read_clicks(&first)?, request.read_cameras(&first)?);
    request.prepare(&mut clicks)?;
    let (outputs, state, scratch) = if is_folder {
        (
            outputs::in_folder(&paths, output, &request)?,
            State::in_folder(output),
            output,
        )
    } else {
        codes::for_output(
            &clicks.all_classes(),
            OutputFormat::of(output)?,
            &first,
            output,
        )?;
        (
            vec![output.to_owned()],
            State::beside(output),
            folder_of(output),
        )
    };
    destinations.check(&request, &[])?;

    let reading = Reading {
        request: &request,
        purpose: request.purpose(),
        scratch,
        state: Some(&state),
    };
    let (mut tiles, mut written_to, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    for ((tile, path), output) in reading
        .all(&paths, part(paths.len()).start)
        .into_iter()
        .zip(&paths)
        .zip(&outputs)
    {
        match tile {
            Ok(tile) => {
                tiles.push(tile);
                written_to.push(&**output);
            }
            Err(error) => unread.push((path, error)),
        }
    }
    // The files that cannot be read come last among those that shards share out.
    let (own, has_gaps) = (part(paths.len()), !unread.is_empty());
    for ((path, error), _) in unread
        .into_iter()
        .zip(tiles.len()..)
        .filter(|(_, place)| own.contains(place))
    {
        outcome.fail(&[path], error.into())?;
    }
    if tiles.is_empty() {
        return outcome.finish();
    }
    if has_gaps {
        drop_clicks_in_gaps(&request, &tiles, &mut clicks)?;
    }
    let labels = Vec::from_iter(tiles.iter().map(|tile| &tile.summary.labels[..]));
    request.check_preserved(&labels, &clicks.classes)?;
    let groups = scans::group(&tiles, request.context.on_note);
    let survey = Survey {
        tiles,
        groups,
        axes: request.axes,
        scratch,
    };
    let mut job = Job {
        request,
        survey,
        outputs: written_to,
        clicks,
        state: &state,
        has_gaps,
    };

    let method = request.prepare(&mut job.clicks)?;
    let plan = job.plan(&method)?;
    let waiting = job.waiting(&plan, &own, &mut outcome)?;
    let points = waiting
        .keys()
        .map(|&tile| job.survey.tiles[tile].summary.valid)
        .sum();
    let mut preview = destinations.preview.map(|_| Sample::new(points));
    if !waiting.is_empty() {
        let mut prepare = || match &plan.model {
            Some(model) => (request
                .method
                .prepare_model(model.clone(), request.resources))
            .map_err(|error| request.failed(error)),
            None => request.prepare(&mut job.clicks),
        };
        let (method, checker) = (&prepare()?.for_pieces(), &prepare()?);
        let work = Work {
            survey: &job.survey,
            layout: &plan.layout,
            labeller: Labeller {
                request,
                method,
                clicks: &job.clicks,
                has_model: plan.model.is_some(),
            },
            checker,
            hits: &plan
                .hits
                .clone()
                .map_or_else(|| job.find_clicks(&plan.layout), Ok)?,
            cameras: &cameras,
            waiting,
            preview: preview.as_mut(),
            on_written,
        };
        work.run(&mut outcome)?;
    }
    if let Some(sample) = preview {
        let names = job
            .clicks
            .all_classes()
            .into_iter()
            .map(|class| class.name.to_string());
        sample.write(&request, &destinations, &Vec::from_iter(names))?;
    }
    outcome.finish()
}

/// Such a click would miss, or label the wrong point at the edge of the next tile.
fn drop_clicks_in_gaps(
    request: &Request,
    tiles: &[Tile],
    clicks: &mut Clicks,
) -> Result<(), LabelError> {
    let dropped = clicks.retain(|click| {
        let place = Rectangle::at(Place::of(click.position).plan);
        (tiles.iter()).any(|tile| tile.footprint.gap(&place) <= CLICK_TOLERANCE)
    });
    if dropped > 0 {
        request.context.note(&format!(
            "{dropped} clicks are not used, as they lie outside the files that could be read"
        ));
        if clicks.list.is_empty() {
            return Err(LabelError::NoClicks(request.method.name.clone()));
        }
    }
    Ok(())
}

impl<'a> Job<'a> {
    fn layout(&self, limits: Limits) -> Layout {
        Layout::new(&self.survey.tiles, &self.survey.groups, limits)
    }

    /// Clicks on a scan that is one piece make a plain run. On more, they make a model.
    fn plan(&self, method: &Prepared) -> Result<Plan, LabelError> {
        let request = &self.request;
        let files = (request.clicks.iter().map(PathBuf::as_path))
            .chain(request.cameras)
            .chain(request.model.map(|file| &*file.path));
        let hashes: Vec<_> = files.map(state::hash_file).collect::<Result<_, _>>()?;
        let key = state::key(&(
            (
                &request.method.name,
                request.method.fingerprint,
                method.params.settings(|_, _| true),
            ),
            (
                &method.declared.hashes,
                request.context.seed(),
                request.context.device().kind(),
            ),
            (hashes, request.label_field, request.axes, request.preserve),
            (&self.clicks.classes, self.clicks.list.len()),
        ));
        let model = request.model.map(|file| file.model.clone());
        let limits = Limits::of(
            request,
            model.as_ref().map_or(DEFAULT_MARGIN, |model| model.margin),
        );
        let mut plan = Plan {
            layout: self.layout(limits),
            model,
            hits: None,
            key,
        };
        if self.clicks.list.is_empty() || plan.layout.pieces.len() == 1 {
            return Ok(plan);
        }
        if request.method.has_model {
            return self.fit(plan);
        }
        if self.survey.groups.len() > 1 {
            let remedy = "these files are separate scans, so label each with its own clicks";
            return Err(LabelError::NoModel(request.method.name.clone(), remedy));
        }
        plan.layout = self.layout(Limits {
            points: usize::MAX,
            ..limits
        });
        Ok(plan)
    }

    /// Learns from the pieces that have clicks, unless another shard or an earlier run has.
    fn fit(&self, Plan { layout, key, .. }: Plan) -> Result<Plan, LabelError> {
        let (request, survey, layout) = (&self.request, &self.survey, &layout);
        let search = Search::new(survey, layout, &self.clicks);
        let (pieces, keys) = (&search.pieces(), piece_keys(survey, layout));
        let key = state::key(&(
            key,
            Vec::from_iter(pieces.iter().map(|&piece| &keys[piece])),
        ));
        // Stored hits count among these tiles, as files elsewhere may come and go.
        let tiles =
            BTreeSet::from_iter(pieces.iter().flat_map(|&piece| &layout.pieces[piece].tiles));
        let tiles = Vec::from_iter(tiles.into_iter().copied());

        // Where files cannot be locked, each shard learns for itself.
        let _lock = lock(&self.state.path("lock")).ok();
        let (path, name) = (
            self.state.path(&format!("{key}.model")),
            format!("{key}.clicks"),
        );
        let (model, mut hits) = match Model::read(&path)
            .ok()
            .zip(self.state.read::<Vec<Hit>>(&name))
        {
            Some(stored) => stored,
            None => {
                let learner = Learner {
                    request,
                    survey,
                    layout,
                    pieces,
                };
                let (model, mut hits) = learner.fit_clicks(&search, self.has_gaps)?;
                hits.iter_mut()
                    .for_each(|hit| hit.tile = tiles.partition_point(|&tile| tile < hit.tile));
                model.write(&path)?;
                self.state.write(&name, &hits)?;
                (model, hits)
            }
        };
        hits.retain_mut(|hit| {
            tiles
                .get(hit.tile)
                .inspect(|&&tile| hit.tile = tile)
                .is_some()
        });
        Ok(Plan {
            layout: self.layout(Limits::of(request, model.margin)),
            model: Some(model.into()),
            hits: Some(hits),
            key,
        })
    }

    fn find_clicks(&self, layout: &Layout) -> Result<Vec<Hit>, LabelError> {
        let (request, survey) = (&self.request, &self.survey);
        let search = Search::new(survey, layout, &self.clicks);
        let learner = Learner {
            request,
            survey,
            layout,
            pieces: &search.pieces(),
        };
        search.find(&mut learner.cutter()?, request, self.has_gaps)
    }

    /// This shard's files that are not done, each with the pieces that it lacks. A shard has neighbours, which share pieces.
    fn waiting(
        &self,
        plan: &Plan,
        own: &std::ops::Range<usize>,
        outcome: &mut Outcome,
    ) -> Result<BTreeMap<usize, (Target<'a>, BTreeSet<usize>)>, LabelError> {
        let (tiles, classes) = (&self.survey.tiles, self.clicks.all_classes());
        let mut pieces_of = vec![Vec::new(); tiles.len()];
        for (index, piece) in plan.layout.pieces.iter().enumerate() {
            piece
                .owners
                .iter()
                .for_each(|&tile| pieces_of[tile].push(index));
        }
        let mut order = Vec::from_iter(0..tiles.len());
        order.sort_by_key(|&tile| pieces_of[tile][pieces_of[tile].len() / 2]);

        let largest = |tile: usize| {
            OutputFormat::of(self.outputs[tile])
                .ok()?
                .max_code(&tiles[tile].file)
        };
        let shared = (0..tiles.len())
            .filter_map(largest)
            .min()
            .unwrap_or(u32::MAX);
        let (keys, mut moves) = (piece_keys(&self.survey, &plan.layout), BTreeSet::new());
        let mut waiting = BTreeMap::new();
        for (_, tile) in order
            .into_iter()
            .enumerate()
            .filter(|(place, _)| own.contains(place))
        {
            let (output, pieces) = (self.outputs[tile], std::mem::take(&mut pieces_of[tile]));
            let codes = match codes::for_tile(&classes, largest(tile), shared, output) {
                Ok(codes) => codes,
                Err(error) => {
                    outcome.fail(&[tiles[tile].file.path()], error)?;
                    continue;
                }
            };
            moves.extend(codes::moves(&classes, &codes, shared));
            let inputs = (
                &plan.key,
                &tiles[tile].hash,
                Vec::from_iter(pieces.iter().map(|&piece| &keys[piece])),
            );
            let target = Target::new(output, codes, pieces, &state::key(&inputs), self.state);
            if let Some(counts) = target.done() {
                outcome.add(counts);
            } else {
                let lacking = target
                    .pieces
                    .iter()
                    .copied()
                    .filter(|&piece| !target.answers(piece).is_file());
                let lacking = lacking.collect();
                waiting.insert(tile, (target, lacking));
            }
        }
        moves
            .iter()
            .for_each(|line| self.request.context.note(line));
        if outcome.written > 0 {
            let (done, left) = (outcome.written, waiting.len());
            (self.request.context).note(&format!(
                "{done} files are done already, and {left} are left"
            ));
        }
        for tile in (0..tiles.len()).filter(|tile| !waiting.contains_key(tile)) {
            tiles[tile].file.drop_decoded();
        }
        Ok(waiting)
    }
}
