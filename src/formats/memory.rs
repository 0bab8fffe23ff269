//! Points in memory, read as if they were a file.

use std::path::Path;

use rayon::prelude::*;

use super::error::Result;
use super::label::Code;
use super::reader::{FilePoint, Metadata, PointReader, Sink};

const BLOCK_POINTS: usize = 1 << 16;

/// An array for each attribute. All have one length.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PointArrays {
    /// In any units.
    pub positions: Vec<[f64; 3]>,
    /// From 0 to 1, to 255 or to 65,535, as in a file.
    pub colours: Option<Vec<[f32; 3]>>,
    /// In any units.
    pub intensities: Option<Vec<f32>>,
    /// The return number and the number of returns.
    pub returns: Option<Vec<[u8; 2]>>,
}

/// A label or none for each point.
#[derive(Debug, Clone, PartialEq)]
pub struct PointLabels {
    /// The distinct labels.
    pub names: Vec<Code>,
    /// An index into them, or -1.
    pub numbers: Vec<i32>,
}

pub(super) struct Reader(pub PointArrays, pub Option<PointLabels>);

impl PointReader for Reader {
    fn metadata(&self) -> Metadata {
        let Self(points, _) = self;
        Metadata {
            has_colour: points.colours.is_some(),
            has_intensity: points.intensities.is_some(),
            has_returns: points.returns.is_some(),
            capacity: points.positions.len(),
            count: Some(points.positions.len()),
            ..Metadata::default()
        }
    }

    fn for_each_block(&self, _: &Path, sink: Sink) -> Result<()> {
        let (Self(points, labels), missing) = (self, FilePoint::INVALID);
        let label = |index: usize| {
            let PointLabels { names, numbers } = labels.as_ref()?;
            Some(names[usize::try_from(numbers[index]).ok()?].clone())
        };
        let point = |index: usize| FilePoint {
            position: points.positions[index],
            colour: points
                .colours
                .as_ref()
                .map_or(missing.colour, |values| values[index]),
            intensity: points
                .intensities
                .as_ref()
                .map_or(missing.intensity, |values| values[index]),
            returns: points
                .returns
                .as_ref()
                .map_or(missing.returns, |values| values[index]),
            label: label(index),
            ..FilePoint::INVALID
        };
        let count = points.positions.len();
        (0..count).step_by(BLOCK_POINTS).try_for_each(|first| {
            let block = first..count.min(first + BLOCK_POINTS);
            sink(block.into_par_iter().map(point).collect())
        })
    }
}
