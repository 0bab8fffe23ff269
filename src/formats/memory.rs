//! Points in memory, read as if they were a file.

use std::ops::Range;
use std::path::Path;

use super::block::Block;
use super::error::Result;
use super::label::Code;
use super::reader::{Metadata, PointReader, Sink};

const BLOCK_POINTS: usize = 1 << 14;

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
            count: Some(points.positions.len()),
            ..Metadata::default()
        }
    }

    fn for_each_block(&self, _: &Path, sink: Sink) -> Result<()> {
        let (Self(points, labels), count) = (self, self.0.positions.len());
        (0..count).step_by(BLOCK_POINTS).try_for_each(|first| {
            let range = first..count.min(first + BLOCK_POINTS);
            let codes = labels.iter().flat_map(|PointLabels { names, numbers }| {
                let code = |&number: &i32| Some(names[usize::try_from(number).ok()?].clone());
                numbers[range.clone()].iter().map(code)
            });
            sink(Block {
                positions: points.positions[range.clone()].to_vec(),
                colours: part(&points.colours, &range),
                intensities: part(&points.intensities, &range),
                returns: part(&points.returns, &range),
                labels: codes.collect(),
                ..Block::default()
            })
        })
    }
}

fn part<T: Clone>(values: &Option<Vec<T>>, range: &Range<usize>) -> Vec<T> {
    values
        .as_ref()
        .map_or(Vec::new(), |values| values[range.clone()].to_vec())
}
