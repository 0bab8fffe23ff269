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
        progress.start("reading", paths.len());
        let order = paths[first..].iter().chain(&paths[..first]);
        let mut tiles = Vec::from_iter(order.map(|path| {
            let tile = self.one(path);
            progress.advance(1);
            tile
        }));
        tiles.rotate_right(first);
        tiles
    }

    fn one(&self, path: &Path) -> Result<Tile, FormatError> {
        let Request { axes, context, .. } = *self.request;
        let stride = stride(self.request);
        let key = state::key(&(state::stamp(path), axes, self.purpose, stride));
        let file = PointFile::open(path, self.purpose)?;
        file.keep_decoded(self.scratch);
        let name = format!("{}.input", state::key(&real(path)));
        let stored = self.state.and_then(|state| state.read::<Stored>(&name));
        let stored = match stored.filter(|stored| stored.key == key) {
            Some(stored) => stored,
            None => {
                file.remark().inspect(|remark| context.note(remark));
                let mut footprint = Footprint::default();
                let add = &mut |positions: &[_]| footprint.add(positions, stride);
                let stored = Stored {
                    key,
                    summary: summarise_cloud(&file, axes, context.on_note, add)?,
                    footprint,
                    hash: state::hash_file(path)?,
                };
                if let Some(state) = self.state {
                    state.write(&name, &stored)?;
                }
                stored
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
