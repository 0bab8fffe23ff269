//! Consecutive points of a file, as a reader yields them.

use super::asprs::NOISE_CODES;
use super::label::Code;
use crate::support::simd::vectorised;

/// A point with its attributes in the file's own units. A missing attribute is NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct FilePoint {
    /// Not finite for the invalid points of an organised cloud.
    pub position: [f64; 3],
    pub colour: [f32; 3],
    pub intensity: f32,
    /// The return number and the number of returns, or zeros.
    pub returns: [u8; 2],
}

impl FilePoint {
    pub const INVALID: Self = Self {
        position: [f64::NAN; 3],
        colour: [f32::NAN; 3],
        intensity: f32::NAN,
        returns: [0; 2],
    };
}

impl Default for FilePoint {
    fn default() -> Self {
        Self::INVALID
    }
}

/// An array for each field of a [`FilePoint`]. One that the file lacks may be empty.
#[derive(Debug, Default)]
pub(super) struct Block {
    pub positions: Vec<[f64; 3]>,
    pub colours: Vec<[f32; 3]>,
    pub intensities: Vec<f32>,
    pub returns: Vec<[u8; 2]>,
    /// One for each point, or empty if labels are not read.
    pub labels: Vec<Option<Code>>,
    /// The line numbers of the labels, in a text file.
    pub lines: Vec<u32>,
    /// The index and class code of each LAS point that is withheld or noise, in order.
    pub hidden: Vec<(usize, u8)>,
}

impl Block {
    pub fn with_capacity(points: usize) -> Self {
        Self {
            positions: Vec::with_capacity(points),
            colours: Vec::with_capacity(points),
            intensities: Vec::with_capacity(points),
            returns: Vec::with_capacity(points),
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    #[inline]
    pub fn push(&mut self, point: FilePoint) {
        self.positions.push(point.position);
        self.colours.push(point.colour);
        self.intensities.push(point.intensity);
        self.returns.push(point.returns);
    }

    #[inline]
    pub fn point(&self, index: usize) -> FilePoint {
        let missing = FilePoint::INVALID;
        FilePoint {
            position: self.positions[index],
            colour: *self.colours.get(index).unwrap_or(&missing.colour),
            intensity: *self.intensities.get(index).unwrap_or(&missing.intensity),
            returns: *self.returns.get(index).unwrap_or(&missing.returns),
        }
    }

    /// The code that a noise point keeps in any output.
    #[inline]
    pub fn noise_code(&self, index: usize) -> Option<u8> {
        let found = self.hidden.binary_search_by_key(&index, |point| point.0);
        Some(self.hidden[found.ok()?].1).filter(|code| NOISE_CODES.contains(code))
    }

    /// Sets to NaN what no method may see: hidden points, and attributes that are infinite.
    pub fn mask(&mut self) {
        for values in [self.colours.as_flattened_mut(), &mut self.intensities] {
            vectorised(
                #[inline(always)]
                || {
                    for value in values {
                        *value = if value.is_finite() { *value } else { f32::NAN };
                    }
                },
            );
        }
        for &(index, _) in &self.hidden {
            self.positions[index] = FilePoint::INVALID.position;
            if let Some(label) = self.labels.get_mut(index) {
                *label = None;
            }
            if let Some(colour) = self.colours.get_mut(index) {
                *colour = FilePoint::INVALID.colour;
            }
        }
    }
}

impl FromIterator<FilePoint> for Block {
    fn from_iter<Points: IntoIterator<Item = FilePoint>>(points: Points) -> Self {
        let points = points.into_iter();
        let mut block = Self::with_capacity(points.size_hint().0);
        points.for_each(|point| block.push(point));
        block
    }
}
