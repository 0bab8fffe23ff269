//! Writes the points of a file again, each with a class and a confidence.

use std::io::{BufWriter, Write};
use std::path::Path;

use rayon::prelude::*;

use super::label::Legend;
use super::point_file::extension;
use super::{FormatError, PointFile, Ranges, csv, las, ply};
use crate::cloud::Class;
use crate::support::files::{FileError, write_atomically_with};

/// A format that can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputFormat {
    /// LAS, in the version and point format of the input if that is LAS or LAZ.
    Las,
    /// The same, compressed.
    Laz,
    /// Binary PLY.
    Ply,
    /// CSV.
    Csv,
}

impl OutputFormat {
    /// The format that the name of `path` asks for.
    pub fn of(path: &Path) -> Result<Self, FormatError> {
        let is_copc = extension(&path.with_extension("")) == "copc";
        let cause = match extension(path).as_str() {
            "laz" if is_copc => "the output has no COPC index, so leave `.copc` out of its name",
            "las" => return Ok(Self::Las),
            "laz" => return Ok(Self::Laz),
            "ply" => return Ok(Self::Ply),
            "csv" => return Ok(Self::Csv),
            _ => "the name of the output must end in .las, .laz, .ply or .csv",
        };
        Err(FormatError::content(path, cause))
    }

    /// The largest class code that it can hold for the points of `source`. CSV holds names instead.
    pub fn largest_code(self, source: &PointFile) -> Option<u32> {
        match self {
            Self::Las | Self::Laz => Some(las::largest_code(source).into()),
            Self::Ply => Some(i32::MAX as u32),
            Self::Csv => None,
        }
    }
}

/// A class and a confidence for each point of a file.
#[derive(Clone, Copy)]
pub struct Classified<'a> {
    /// The file, which is read again.
    pub source: &'a PointFile,
    /// From its [`Contents`](super::Contents).
    pub ranges: &'a Ranges,
    /// The name of each class.
    pub names: &'a [String],
    /// The code of each class, up to [`OutputFormat::largest_code`]. CSV needs none.
    pub codes: &'a [u32],
    /// For each point of the file.
    pub labels: &'a [Option<Class>],
    /// For each point of the file.
    pub confidences: &'a [f32],
}

/// The class and the confidence of a point.
pub(super) type Verdict = (Option<Class>, f32);

/// The verdicts that are still to be written.
pub(super) struct Verdicts<'a> {
    classified: Classified<'a>,
    done: usize,
}

impl<'a> Classified<'a> {
    /// Writes `path`, so that a reader finds either the old content or all of the new.
    pub fn write(&self, path: &Path, format: OutputFormat) -> Result<(), FormatError> {
        let fit = |largest| {
            self.codes.len() == self.names.len() && self.codes.iter().all(|&code| code <= largest)
        };
        if !format.largest_code(self.source).is_none_or(fit) {
            return Err(FormatError::content(
                path,
                "each class needs a code that it can hold",
            ));
        }
        write_atomically_with(path, |file| {
            let mut out = BufWriter::new(file);
            match format {
                OutputFormat::Las => las::write(self, false, path, &mut out),
                OutputFormat::Laz => las::write(self, true, path, &mut out),
                OutputFormat::Ply => ply::write(self, path, &mut out),
                OutputFormat::Csv => csv::write(self, path, &mut out),
            }?;
            out.flush().map_err(FileError::writing(path))?;
            self.source.check_unchanged()
        })
    }

    pub(super) fn legend(&self) -> Legend {
        Legend(
            self.codes
                .iter()
                .copied()
                .zip(self.names.to_vec())
                .collect(),
        )
    }

    pub(super) fn verdicts(&self) -> Verdicts<'a> {
        Verdicts {
            classified: *self,
            done: 0,
        }
    }
}

impl<'a> Verdicts<'a> {
    /// Those of the next `count` points.
    pub fn next(
        &mut self,
        count: usize,
    ) -> Result<impl IndexedParallelIterator<Item = Verdict> + use<'a>, FormatError> {
        let Classified {
            source,
            labels,
            confidences,
            ..
        } = self.classified;
        let range = self.done..self.done + count;
        self.done = range.end;
        let (labels, confidences) = (labels.get(range.clone()).zip(confidences.get(range)))
            .ok_or_else(|| source.changed())?;
        Ok(labels
            .par_iter()
            .copied()
            .zip(confidences.par_iter().copied()))
    }
}
