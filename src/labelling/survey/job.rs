//! What a run on a survey has to do: with which method or model, in which pieces, and for which files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cutter::Survey;
use super::layout::{Layout, Limits};
use super::learning::{DEFAULT_MARGIN, Hit, Learner, Search};
use super::pieces::Outcome;
use super::state::{self, State};
use super::targets::{Target, piece_keys};
use crate::engine::{Model, Prepared};
use crate::formats::OutputFormat;
use crate::labelling::clicks::Clicks;
use crate::labelling::{LabelError, Request, codes};
use crate::support::files::lock;

/// A request with the files that could be read.
pub(super) struct Job<'a> {
    pub request: Request<'a>,
    pub survey: Survey<'a>,
    /// For each tile.
    pub outputs: Vec<&'a Path>,
    pub clicks: Clicks<'a>,
    pub state: &'a State,
    /// Whether some files could not be read.
    pub has_gaps: bool,
}

/// How the pieces are labelled.
pub(super) struct Plan {
    pub layout: Layout,
    pub model: Option<Arc<Model>>,
    /// None if the clicks have not been looked for yet.
    pub hits: Option<Vec<Hit>>,
    /// A hash of all that the labels depend on, but for the points of the piece.
    key: String,
}

/// What is stored beside the model that was learnt from clicks.
#[derive(Serialize, Deserialize)]
struct Learnt {
    key: String,
    /// Of the model's file.
    hash: String,
    hits: Vec<Hit>,
}

impl<'a> Job<'a> {
    fn layout(&self, limits: Limits) -> Layout {
        Layout::new(&self.survey.tiles, &self.survey.groups, limits)
    }

    /// Clicks on a scan that is one piece make a plain run. On more, they make a model.
    pub fn plan(&self, method: &Prepared) -> Result<Plan, LabelError> {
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
            return self.fit(&plan.key, limits);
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

    /// Learns from the surroundings of the clicks, unless another shard or an earlier run has.
    fn fit(&self, key: &str, limits: Limits) -> Result<Plan, LabelError> {
        let (request, survey) = (&self.request, &self.survey);
        let layout =
            &Layout::for_training(&survey.tiles, &survey.groups, limits, &self.clicks.list);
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
        let path = self.state.path("clicks.model");
        let is_current = |stored: &Learnt| {
            stored.key == key && state::hash_file(&path).is_ok_and(|hash| hash == stored.hash)
        };
        let (model, mut hits) = match self.state.read("clicks").filter(is_current) {
            Some(Learnt { hits, .. }) => (Model::read(&path)?, hits),
            None => {
                let learner = Learner {
                    request,
                    survey,
                    layout,
                    pieces,
                };
                let (model, mut hits) = learner.fit_clicks(&search, self.has_gaps)?;
                for hit in &mut hits {
                    hit.tile = tiles.partition_point(|&tile| tile < hit.tile);
                }
                model.write(&path)?;
                let learnt = Learnt {
                    key: key.clone(),
                    hash: state::hash_file(&path)?,
                    hits,
                };
                self.state.write("clicks", &learnt)?;
                (model, learnt.hits)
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

    pub fn find_clicks(&self, layout: &Layout) -> Result<Vec<Hit>, LabelError> {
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
    pub fn waiting(
        &self,
        plan: &Plan,
        own: &Range<usize>,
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
