//! One file of a survey, with what a first reading has found out about it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::footprint::Footprint;
use super::inputs::real;
use super::state::{self, State};
use crate::datasets::summarise_cloud;
use crate::formats::{FormatError, PointFile, Purpose, Summary};
use crate::labelling::Request;

/// A piece is planned from about this many sampled points.
const SAMPLE_PER_PIECE: usize = 4096;
/// Of the progress bar.
const STEPS_PER_FILE: usize = 1 << 20;

pub(super) struct Tile {
    pub file: PointFile,
    pub summary: Summary,
    pub footprint: Footprint,
    /// Of its bytes.
    pub hash: String,
}

/// What is stored about a tile, so that another shard or a later run need not read it.
#[derive(Serialize, Deserialize)]
struct Stored {
    key: String,
    summary: Summary,
    footprint: Footprint,
    hash: String,
}

/// One point in this many is in a footprint's sample.
pub(super) fn stride(request: &Request) -> usize {
    request.max_points.div_ceil(SAMPLE_PER_PIECE)
}

impl Tile {
    /// Reads all of `file`. It has no hash yet.
    pub fn read(file: PointFile, request: &Request) -> Result<Self, FormatError> {
        file.remark().inspect(|remark| request.context.note(remark));
        let (mut footprint, stride) = (Footprint::default(), stride(request));
        let add = &mut |positions: &[_]| {
            footprint.add(positions, stride);
            let steps = positions.len() * STEPS_PER_FILE / file.max_points().max(1);
            request.context.progress().advance(steps);
        };
        let summary = summarise_cloud(&file, request.axes, request.context.on_note, add)?;
        Ok(Self {
            file,
            summary,
            footprint,
            hash: String::new(),
        })
    }
}

/// How to read the files.
pub(super) struct Reading<'a> {
    pub request: &'a Request<'a>,
    pub purpose: Purpose<'a>,
    /// The folder for temporary files.
    pub scratch: &'a Path,
    pub state: Option<&'a State>,
}

impl Reading<'_> {
    /// Begins at `first` and goes round. Shards begin at different files, and find the rest stored by the others.
    pub fn all(&self, paths: &[PathBuf], first: usize) -> Vec<Result<Tile, FormatError>> {
        let progress = self.request.context.progress();
        progress.start("reading", paths.len() * STEPS_PER_FILE);
        let order = paths[first..].iter().chain(&paths[..first]);
        let mut tiles = Vec::from_iter(order.zip(1..).map(|(path, done)| {
            let tile = self.one(path);
            progress.set(done * STEPS_PER_FILE);
            tile
        }));
        tiles.rotate_right(first);
        tiles
    }

    fn one(&self, path: &Path) -> Result<Tile, FormatError> {
        let (axes, stride) = (self.request.axes, stride(self.request));
        let file = PointFile::open(path, self.purpose)?;
        let stamps = Vec::from_iter(file.sources().into_iter().map(state::stamp));
        let key = state::key(&(stamps, axes, self.purpose, stride));
        file.keep_decoded(self.scratch);
        let name = format!("{}.input", state::key(&real(path)));
        let stored = self.state.and_then(|state| state.read::<Stored>(&name));
        let (file, stored) = match stored.filter(|stored| stored.key == key) {
            Some(stored) => (file, stored),
            None => {
                let Tile {
                    file,
                    summary,
                    footprint,
                    ..
                } = Tile::read(file, self.request)?;
                let hashes = file.sources().into_iter().map(state::hash_file);
                let stored = Stored {
                    key,
                    summary,
                    footprint,
                    hash: hashes.collect::<Result<_, _>>()?,
                };
                if let Some(state) = self.state {
                    state.write(&name, &stored)?;
                }
                (file, stored)
            }
        };
        Ok(Tile {
            file,
            summary: stored.summary,
            footprint: stored.footprint,
            hash: stored.hash,
        })
    }
}
