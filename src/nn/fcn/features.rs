//! Feature maps, and their bilinear interpolation.

use std::array::from_fn;

use rayon::prelude::*;

use crate::cloud::{Image, Pixel};
use crate::nn::Compressed;

/// Images are padded to a multiple of the coarsest stride.
const MAX_STRIDE: usize = 32;
/// The statistics of ImageNet, with which the encoders were trained.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

/// The maps of one view: those of its first image from fine to coarse, then those of any other.
pub type Features = Vec<FeatureMap>;

/// Where the cells of a map lie on its image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Grid {
    pub size: [usize; 2],
    stride: f32,
    /// The pixel at the middle of the first cell.
    first: f32,
}

/// Some channels on a grid over an image.
#[derive(Debug, Clone, PartialEq)]
pub struct FeatureMap {
    pub(super) grid: Grid,
    /// By row, column and channel.
    pub values: Vec<f32>,
}

/// [`Features`] that are kept for later.
#[derive(Debug)]
pub struct KeptFeatures(Vec<(Grid, Compressed)>);

impl KeptFeatures {
    /// A copy of `features`.
    pub fn new(features: &Features) -> Self {
        let compress = |map: &FeatureMap| (map.grid, Compressed::new(&map.values));
        Self(features.iter().map(compress).collect())
    }

    /// The features again.
    pub fn expanded(&self) -> Features {
        let expand = |(grid, values): &(Grid, Compressed)| FeatureMap {
            grid: *grid,
            values: values.expanded(),
        };
        self.0.iter().map(expand).collect()
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, values)| values.bytes()).sum()
    }
}

impl Grid {
    /// The grid of a map of this `size`, from an input of that `width`.
    pub fn new(size: [usize; 2], width: usize, is_strided: bool) -> Self {
        let stride = (width / size[0]) as f32;
        let first = if is_strided {
            0.0
        } else {
            (stride - 1.0) / 2.0
        };
        Self {
            size,
            stride,
            first,
        }
    }

    /// The four cells around `pixel`, with their bilinear weights.
    #[inline(always)]
    pub fn around(&self, pixel: Pixel) -> [(usize, f32); 4] {
        let along = |axis: usize| {
            let last = self.size[axis] - 1;
            let at = ((pixel[axis] as f32 - self.first) / self.stride).clamp(0.0, last as f32);
            let before = at as usize;
            (before, (before + 1).min(last), at - before as f32)
        };
        let ((left, right, across), (top, bottom, down)) = (along(0), along(1));
        [
            (top * self.size[0] + left, (1.0 - down) * (1.0 - across)),
            (top * self.size[0] + right, (1.0 - down) * across),
            (bottom * self.size[0] + left, down * (1.0 - across)),
            (bottom * self.size[0] + right, down * across),
        ]
    }
}

/// The size and values of `image` as the encoders take it: standardised, and padded by repeating its edge.
pub(super) fn preprocess(image: &Image) -> ([usize; 2], Vec<f32>) {
    let size = image.size.map(|side| side.next_multiple_of(MAX_STRIDE));
    let levels: [[f32; 256]; 3] = from_fn(|channel| {
        from_fn(|level| (level as f32 / 255.0 - MEANS[channel]) / DEVIATIONS[channel])
    });
    let [last_column, last_row] = image.size.map(|side| side - 1);
    let mut padded = vec![[0.0; 3]; size[0] * size[1]];
    padded
        .par_chunks_mut(size[0])
        .enumerate()
        .for_each(|(row, values)| {
            for (column, value) in values.iter_mut().enumerate() {
                let colour = image[[column.min(last_column), row.min(last_row)]];
                *value = from_fn(|channel| levels[channel][usize::from(colour[channel])]);
            }
        });
    (size, padded.into_flattened())
}

impl FeatureMap {
    /// Its columns and rows.
    pub fn size(&self) -> [usize; 2] {
        self.grid.size
    }

    /// How many values each cell has.
    pub fn channels(&self) -> usize {
        self.values.len() / (self.grid.size[0] * self.grid.size[1])
    }

    /// Adds its channels at `pixel` to `sums`, which has one for each.
    #[inline(always)]
    pub(super) fn add_at(&self, pixel: Pixel, sums: &mut [f32]) {
        for (cell, weight) in self.grid.around(pixel) {
            let values = &self.values[cell * sums.len()..][..sums.len()];
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += weight * value;
            }
        }
    }
}
