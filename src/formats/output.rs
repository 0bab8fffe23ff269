//! Chooses the output format, and writes the points of a file again with their classes.

use std::io::{BufWriter, Write};
use std::path::Path;

use super::csv::write::write_csv;
use super::detect::extension;
use super::error::{Cause, FormatError};
use super::las::write::{max_code, write_las};
use super::ply::write::write_ply;
use super::{Classified, PointFile};
use crate::support::files::write_atomically_with;

/// A format that can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputFormat {
    /// LAS, in the version and point format of the input if that is LAS or LAZ.
    Las,
    /// Compressed LAS.
    Laz,
    /// Binary PLY.
    Ply,
    /// CSV.
    Csv,
}

impl OutputFormat {
    /// The format that the extension of `path` names.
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
    pub fn max_code(self, source: &PointFile) -> Option<u32> {
        match self {
            Self::Las | Self::Laz => Some(max_code(source).into()),
            Self::Ply => Some(i32::MAX as u32),
            Self::Csv => None,
        }
    }
}

impl Classified<'_> {
    /// Writes `path` atomically.
    pub fn write(&self, path: &Path, format: OutputFormat) -> Result<(), FormatError> {
        if let Some(max) = format.max_code(self.source)
            && (self.codes.len() != self.names.len() || self.codes.iter().any(|&code| code > max))
        {
            let cause = "each class needs a code that it can hold";
            return Err(FormatError::content(path, cause));
        }
        write_atomically_with(path, |file| {
            let mut out = BufWriter::new(file);
            match format {
                OutputFormat::Las => write_las(self, false, &mut out),
                OutputFormat::Laz => write_las(self, true, &mut out),
                OutputFormat::Ply => write_ply(self, &mut out),
                OutputFormat::Csv => write_csv(self, &mut out),
            }
            .and_then(|()| out.flush().map_err(Cause::Write))
            .and_then(|()| self.source.check_unchanged())
            .map_err(|cause| match cause {
                Cause::Write(_) => cause.in_file(path),
                _ => cause.in_file(self.source.path()),
            })
        })
    }
}
