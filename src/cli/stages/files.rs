//! The stages that read a user's file, and write it again with classes.

use std::path::Path;

use super::Timing;
use crate::engine::MethodError;
use crate::formats::{Classified, Contents, OutputFormat, PointFile, Purpose};
use crate::support::random::mix;

pub(super) fn read(path: &Path) -> Result<Timing, MethodError> {
    let mut items = 0;
    let timing = Timing::of(0, || {
        let (_, contents) = load(path)?;
        items = contents.positions.len();
        Ok(contents)
    })?;
    Ok(Timing { items, ..timing })
}

/// As in `label`, this includes reading the file a second time, and waiting for the disk.
pub(super) fn write(path: &Path, format: OutputFormat) -> Result<Timing, MethodError> {
    let (file, contents) = load(path)?;
    let points = 0..contents.positions.len() as u64;
    let classified = Classified {
        reference: None,
        source: &file,
        ranges: &contents.ranges,
        names: &["ground", "building"].map(String::from),
        codes: &[2, 6],
        predictions: &(
            Vec::from_iter(
                points
                    .clone()
                    .map(|point| Some((mix(point / 100) % 2) as u8)),
            ),
            Vec::from_iter(points.map(|point| (mix(point / 4) % 9973) as f32 / 9973.0)),
        ),
    };
    let folder = tempfile::tempdir().map_err(MethodError::failed)?;
    Timing::of(contents.positions.len(), || {
        let writing = classified.write(&folder.path().join("classified"), format);
        writing.map_err(MethodError::failed)
    })
}

fn load(path: &Path) -> Result<(PointFile, Contents), MethodError> {
    let file = PointFile::open(path, Purpose::Points)?;
    let contents = Contents::read(&file)?;
    Ok((file, contents))
}
