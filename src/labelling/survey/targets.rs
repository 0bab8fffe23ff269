//! The files that a run has to write, and how it knows which of them, and which of their pieces, are done.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::cutter::Survey;
use super::layout::{Layout, Piece};
use super::results::{Merged, OnWritten};
use super::state::{self, State};
use super::tile::Tile;
use crate::cloud::Class;
use crate::formats::{Classified, Label, OutputFormat};
use crate::labelling::clicks::Clicks;
use crate::labelling::existing::Existing;
use crate::labelling::{ClassCount, Counts, LabelError};
use crate::support::files::check_output;

/// The output of one tile.
pub(super) struct Target<'a> {
    pub output: &'a Path,
    codes: Vec<u32>,
    /// The pieces that label its points, in order.
    pub pieces: Vec<usize>,
    /// A hash of all that the output depends on.
    key: String,
    state: &'a State,
}

/// The record of a finished output.
#[derive(Serialize, Deserialize)]
struct Done {
    key: String,
    stamp: Option<String>,
    hash: String,
    counts: Counts,
}

/// A hash of all that the points of each piece depend on.
pub(super) fn piece_keys(survey: &Survey, layout: &Layout) -> Vec<String> {
    let key = |piece: &Piece| {
        let hashes = Vec::from_iter(piece.tiles.iter().map(|&tile| &survey.tiles[tile].hash));
        state::key(&(piece.extent, survey.groups[piece.group].channels, hashes))
    };
    layout.pieces.iter().map(key).collect()
}

impl<'a> Target<'a> {
    /// `inputs` is a hash of all that the labels of its `pieces` depend on.
    pub fn new(
        output: &'a Path,
        codes: Vec<u32>,
        pieces: Vec<usize>,
        inputs: &str,
        state: &'a State,
    ) -> Self {
        Self {
            key: state::key(&(inputs, &codes)),
            output,
            codes,
            pieces,
            state,
        }
    }

    fn name(&self, kind: &str) -> String {
        format!("{}.{kind}", state::key(&self.output.file_name()))
    }

    /// The counts of its output, if that is there and is what this run would write.
    pub fn done(&self) -> Option<Counts> {
        let done: Done = self.state.read(&self.name("output"))?;
        let is_intact = || {
            done.stamp.is_some() && done.stamp == state::stamp(self.output)
                || state::hash_file(self.output).is_ok_and(|hash| hash == done.hash)
        };
        (done.key == self.key && is_intact()).then_some(done.counts)
    }

    /// The file of the answers that `piece` gives.
    pub fn answers(&self, piece: usize) -> PathBuf {
        let place = self.pieces.partition_point(|&other| other < piece);
        self.state
            .path(&self.name("pieces"))
            .join(format!("{}-{place}", self.key))
    }

    /// Writes the output, once all of its pieces have answered.
    pub fn write(
        &self,
        tile: &Tile,
        clicks: &Clicks,
        preserved: &[Class],
        on_written: OnWritten,
    ) -> Result<Counts, LabelError> {
        check_output(self.output, &[])?;
        let (Tile { file, summary, .. }, classes) = (tile, clicks.all_classes());
        let answers = self.pieces.iter().map(|&piece| self.answers(piece));
        let predictions = Merged::new(answers, summary.count, classes.len(), on_written);
        let name = |class: &Label| class.name.to_string();
        let classified = Classified {
            source: file,
            ranges: &summary.ranges,
            names: &Vec::from_iter(classes.iter().map(name)),
            codes: &self.codes,
            predictions: &predictions,
            reference: None,
        };
        let writing = classified.write(self.output, OutputFormat::of(self.output)?);
        file.drop_decoded();
        writing?;

        let merged = predictions.finish();
        let clicked = clicks.list.iter().map(|click| click.class);
        let existing = Existing::new(&summary.labels, &classes, preserved);
        let counts = Counts::new(
            ClassCount::all(&classes, &self.codes, clicked, &merged.sizes),
            summary.count,
            summary.hidden,
            existing.replaced(&summary.label_sizes, merged.changed),
        );
        let done = Done {
            key: self.key.clone(),
            stamp: state::stamp(self.output),
            hash: state::hash_file(self.output)?,
            counts,
        };
        self.state.write(&self.name("output"), &done)?;
        fs::remove_dir_all(self.state.path(&self.name("pieces"))).ok();
        Ok(done.counts)
    }
}
