//! The points of a file with their predicted classes, as the writers see them.

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use super::error::{Cause, Result, ensure};
use super::label::Legend;
use super::point_file::CHANGED;
use super::{PointFile, Ranges};
use crate::cloud::Class;

/// How many rows one thread encodes at a time.
const CHUNK_ROWS: usize = 4096;

/// A class and a confidence for each point of a file.
#[derive(Clone, Copy)]
pub struct Classified<'a> {
    /// The file, which is read again.
    pub source: &'a PointFile,
    /// From its [`Contents`](super::Contents).
    pub ranges: &'a Ranges,
    /// The name of each class.
    pub names: &'a [String],
    /// The code of each class, up to [`max_code`](super::OutputFormat::max_code). CSV needs none.
    pub codes: &'a [u32],
    /// The class and the confidence of each point of the file.
    pub predictions: &'a dyn Predictions,
    /// Written too, where LAS or PLY is made from another format.
    pub reference: Option<Reference<'a>>,
}

/// A class and a confidence for each point. A slice of each will do, but they need not be in memory at once.
pub trait Predictions: Sync {
    /// The number of points.
    fn count(&self) -> usize;

    /// Those of these `points`, which follow the ones of the last call.
    fn next(&self, points: Range<usize>) -> io::Result<Vec<(Option<Class>, f32)>>;
}

impl<Labels, Confidences> Predictions for (Labels, Confidences)
where
    Labels: AsRef<[Option<Class>]> + Sync,
    Confidences: AsRef<[f32]> + Sync,
{
    fn count(&self) -> usize {
        self.0.as_ref().len().min(self.1.as_ref().len())
    }

    fn next(&self, points: Range<usize>) -> io::Result<Vec<(Option<Class>, f32)>> {
        let (labels, confidences) = (self.0.as_ref(), self.1.as_ref());
        Ok(points
            .map(|point| (labels[point], confidences[point]))
            .collect())
    }
}

/// The ground truth and the draw of a benchmark scene, with one value per point.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    /// The true class, if it is known.
    pub truth: &'a [Option<Class>],
    /// Whether the point was drawn.
    pub is_given: &'a [bool],
}

/// The class, as an index into the names and codes, and the confidence of a point.
pub(super) type Prediction = (Option<usize>, f32);

/// Pairs the rows of the source with their predictions, encodes them in parallel, and passes the bytes to `out`.
pub(super) struct RowWriter<'a, Out> {
    classified: &'a Classified<'a>,
    /// How many points have been written.
    pub written: usize,
    out: Out,
}

impl Classified<'_> {
    pub(super) fn legend(&self) -> Legend {
        let codes = self.codes.iter().copied();
        Legend(codes.zip(self.names.to_vec()).collect())
    }

    /// The code of the true class of `point` or 0, and whether it was drawn, if there is a reference.
    pub(super) fn reference_of(&self, point: usize) -> Option<(u32, bool)> {
        let Reference { truth, is_given } = self.reference?;
        let code = truth[point].map_or(0, |class| self.codes[usize::from(class)]);
        Some((code, is_given[point]))
    }

    pub(super) fn row_writer<Out>(&self, out: Out) -> RowWriter<'_, Out>
    where
        Out: FnMut(&[u8]) -> io::Result<()>,
    {
        RowWriter {
            classified: self,
            written: 0,
            out,
        }
    }
}

impl<Out: FnMut(&[u8]) -> io::Result<()>> RowWriter<'_, Out> {
    /// Writes `bytes` that are not rows of points.
    pub fn write_other(&mut self, bytes: &[u8]) -> Result<()> {
        (self.out)(bytes).map_err(Cause::Write)
    }

    /// Writes the next `count` rows. `encode` appends the bytes of the one with the given index among them.
    pub fn write(
        &mut self,
        count: usize,
        encode: impl Fn(&mut Vec<u8>, usize, Prediction) + Sync,
    ) -> Result<()> {
        let range = self.written..self.written + count;
        self.written = range.end;
        let predictions = self.classified.predictions;
        ensure(range.end <= predictions.count(), CHANGED)?;
        let predictions = predictions.next(range).map_err(Cause::Write)?;
        let encode_chunk = |first: usize| {
            let mut bytes = Vec::with_capacity(64 * CHUNK_ROWS);
            for (row, &(class, confidence)) in (first..).zip(&predictions[first..]).take(CHUNK_ROWS)
            {
                encode(&mut bytes, row, (class.map(usize::from), confidence));
            }
            bytes
        };
        let chunks = (0..count)
            .into_par_iter()
            .step_by(CHUNK_ROWS)
            .map(encode_chunk);
        for chunk in chunks.collect::<Vec<_>>() {
            self.write_other(&chunk)?;
        }
        Ok(())
    }
}
