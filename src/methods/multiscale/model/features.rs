//! The features that a model's networks read. Saved models depend on each of them, so none may ever change.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

use super::attributes::{ATTRIBUTES, Attributes};
use super::pyramid::{Base, LEVELS, Level, NEIGHBOURS, Neighbourhood, pyramid};
use crate::algorithms::geometry::{Cells, GeometryError};
use crate::cloud::Point;
use crate::methods::multiscale::features::{Eigenfeatures, min_max};
use crate::support::collections::gather;

/// On coarser levels than these, colour and intensity are those of other objects.
const LEVELS_WITH_ATTRIBUTES: usize = 4;
const SHAPE: usize = 10;
const OFFSET: usize = 3;
/// The levels on which vertical columns are measured.
const COLUMN_LEVELS: [usize; 3] = [1, 3, 5];
const COLUMN: usize = 7;

const HEIGHT: usize = 3;

pub const GEOMETRY_FEATURES: usize =
    LEVELS * (SHAPE + OFFSET) + COLUMN_LEVELS.len() * COLUMN + HEIGHT;
/// The features of a voxel: those of geometry, and then groups of [`ATTRIBUTES`].
pub const VOXEL_FEATURES: usize = GEOMETRY_FEATURES + (1 + 2 * LEVELS_WITH_ATTRIBUTES) * ATTRIBUTES;
/// The features of a point within its voxel, laid out likewise.
pub const POINT_FEATURES: usize = HEIGHT + 2 * OFFSET + ATTRIBUTES;

/// Where a voxel's features of these `levels` are.
pub fn level_features(levels: Range<usize>) -> Range<usize> {
    levels.start * (SHAPE + OFFSET)..levels.end * (SHAPE + OFFSET)
}

/// Where those of the columns of one width are, counted from the narrowest.
pub fn column_features(width: usize) -> Range<usize> {
    let start = level_features(0..LEVELS).end + width * COLUMN;
    start..start + COLUMN
}

/// Where the height at its coarsest resolution is.
pub fn coarse_height_feature() -> Range<usize> {
    GEOMETRY_FEATURES - 1..GEOMETRY_FEATURES
}

/// All that is known of a cloud before a network sees it.
pub struct Description {
    pub levels: Vec<Level>,
    /// For each level, the voxel that holds each of the finest.
    pub ancestors: Vec<Vec<u32>>,
    columns: Vec<Columns>,
    shapes: Vec<Vec<[f32; SHAPE]>>,
    /// The mean and the spread over each neighbourhood.
    moments: Vec<Vec<[Attributes; 2]>>,
    /// The z of the ground under each of the finest voxels.
    ground: Vec<f32>,
}

impl Description {
    pub fn new(Base { level, heights }: Base) -> Result<Self, GeometryError> {
        let levels = pyramid(level)?;
        let mut ancestors = vec![Vec::from_iter(0..levels[0].len() as u32)];
        for (below, level) in levels[1..].iter().enumerate() {
            ancestors.push(gather(&level.voxel_of_child, &ancestors[below]));
        }
        let ground = Vec::from_iter(
            levels[0]
                .centres
                .iter()
                .zip(heights)
                .map(|(centre, height)| centre[2] - height),
        );

        Ok(Self {
            columns: COLUMN_LEVELS
                .par_iter()
                .map(|&level| Columns::new(&levels[level]))
                .collect(),

            shapes: levels.iter().map(shapes).collect(),
            moments: levels[..LEVELS_WITH_ATTRIBUTES]
                .iter()
                .map(moments)
                .collect(),
            levels,
            ancestors,
            ground,
        })
    }

    /// Appends the [`VOXEL_FEATURES`] of one of the finest voxels.
    pub fn voxel_row(&self, voxel: usize, row: &mut Vec<f32>) {
        let centre = self.levels[0].centres[voxel];
        let at = |level: usize| self.ancestors[level][voxel] as usize;
        for (number, level) in self.levels.iter().enumerate() {
            row.extend(self.shapes[number][at(number)]);
            row.extend(offset(
                centre,
                &level.neighbourhoods[at(number)],
                level.side,
            ));
        }
        for (columns, level) in self.columns.iter().zip(COLUMN_LEVELS) {
            row.extend(columns.features(at(level), centre[2], self.levels[0].side));
        }

        row.extend(self.height(centre, voxel));
        row.extend(self.levels[0].attributes[voxel]);
        for (level, moments) in self.moments.iter().enumerate() {
            row.extend(moments[at(level)].as_flattened());
        }
    }

    /// Appends the [`POINT_FEATURES`] of a `point` in that voxel.
    pub fn point_row(
        &self,
        point: Point,
        attributes: &Attributes,
        voxel: usize,
        row: &mut Vec<f32>,
    ) {
        row.extend(self.height(point, voxel));
        for (level, ancestors) in self.levels.iter().zip(&self.ancestors).take(2) {
            row.extend(offset(
                point,
                &level.neighbourhoods[ancestors[voxel] as usize],
                level.side,
            ));
        }
        row.extend(attributes);
    }

    /// The narrowest column that holds one of the finest voxels.
    pub fn column_of(&self, voxel: usize) -> u32 {
        self.columns[0].column_of[self.ancestors[COLUMN_LEVELS[0]][voxel] as usize]
    }

    pub fn column_count(&self) -> usize {
        self.columns[0].extents.len()
    }

    /// The height above the ground, at three resolutions.
    fn height(&self, point: Point, voxel: usize) -> [f32; HEIGHT] {
        let height = (point[2] - self.ground[voxel]) / self.levels[0].side;
        [0.5, 5.0, 40.0].map(|unit| squash(height / unit))
    }
}

/// Linear near 0, and never beyond ±1, so that an extreme value cannot outweigh the others.
fn squash(value: f32) -> f32 {
    value / (1.0 + value.abs())
}

fn shapes(level: &Level) -> Vec<[f32; SHAPE]> {
    let shape = |(around, &size): (&Neighbourhood, &u32)| {
        let [a, b, c, d, e] = Eigenfeatures::of(&around.fit).values();
        let [low, high] = min_max(
            around
                .members
                .iter()
                .map(|&member| level.centres[member as usize][2]),
        );
        let own = &around.fit.normal;
        let agreement = |&member: &u32| {
            Vec3::from(*own)
                .dot(level.neighbourhoods[member as usize].fit.normal.into())
                .abs()
        };
        let bending = 1.0 - around.members.iter().map(agreement).sum::<f32>() / NEIGHBOURS as f32;
        let roughness = squash(10.0 * around.fit.spread[2] / level.side);
        [
            a,
            b,
            c,
            d,
            e,
            level.side / around.radius,
            (high - low) / around.radius,
            roughness,
            bending.max(0.0).sqrt(),
            squash(size as f32 / 4.0),
        ]
    };
    level
        .neighbourhoods
        .par_iter()
        .zip(&level.sizes)
        .map(shape)
        .collect()
}

/// Where `point` lies in a neighbourhood: off its plane, above its centroid, and how far from that.
fn offset(point: Point, around: &Neighbourhood, side: f32) -> [f32; OFFSET] {
    let (offset, normal) = (
        Vec3::from(point) - Vec3::from(around.fit.centroid),
        Vec3::from(around.fit.normal),
    );
    [
        squash(10.0 * offset.dot(normal).abs() / side),
        offset.z / around.radius,
        offset.length() / around.radius,
    ]
}

fn moments(level: &Level) -> Vec<[Attributes; 2]> {
    let of = |around: &Neighbourhood| {
        let (mut sums, mut squares) = ([0.0; ATTRIBUTES], [0.0; ATTRIBUTES]);
        for &member in &around.members {
            for (at, value) in level.attributes[member as usize].into_iter().enumerate() {
                sums[at] += value / NEIGHBOURS as f32;
                squares[at] += value * value / NEIGHBOURS as f32;
            }
        }
        [
            sums,
            std::array::from_fn(|at| (squares[at] - sums[at] * sums[at]).max(0.0).sqrt()),
        ]
    };
    level.neighbourhoods.par_iter().map(of).collect()
}

/// What is above and below the voxels of one level.
struct Columns {
    column_of: Vec<u32>,
    /// For each column: its own lowest and highest z, and those of it and the eight around it.
    extents: Vec<[f32; 4]>,
    /// For each voxel: the bottom and the top of its unbroken stack of voxels, and the gap below that.
    stacks: Vec<[f32; 3]>,
    side: f32,
}

impl Columns {
    fn new(level: &Level) -> Self {
        let z = |voxel: u32| level.centres[voxel as usize][2];
        let cells = Cells::new(
            &Vec::from_iter(level.centres.iter().map(|&[x, y, _]| [x, y, 0.0])),
            level.side,
        );
        let (mut own, mut stacks, mut members) =
            (Vec::new(), vec![[0.0; 3]; level.len()], Vec::new());
        for column in 0..cells.count() {
            cells.members(column).clone_into(&mut members);
            members.sort_unstable_by(|&a, &b| z(a).total_cmp(&z(b)));
            let mut below = z(members[0]);
            own.push([below, z(members[members.len() - 1])]);
            for stack in members.chunk_by(|&low, &high| z(high) - z(low) < 2.5 * level.side) {
                let (bottom, top) = (z(stack[0]), z(stack[stack.len() - 1]));
                let gap = bottom - std::mem::replace(&mut below, top);
                stack
                    .iter()
                    .for_each(|&voxel| stacks[voxel as usize] = [bottom, top, gap]);
            }
        }
        let extent = |column: usize| {
            let [low, high] = min_max(cells.around(column).flat_map(|other| own[other]));
            [own[column][0], own[column][1], low, high]
        };
        Self {
            column_of: (0..level.len())
                .map(|voxel| cells.cell_of(voxel) as u32)
                .collect(),
            extents: (0..cells.count()).into_par_iter().map(extent).collect(),
            stacks,
            side: level.side,
        }
    }

    fn features(&self, voxel: usize, z: f32, finest: f32) -> [f32; COLUMN] {
        let [own_low, own_high, low, high] = self.extents[self.column_of[voxel] as usize];
        let [bottom, top, gap] = self.stacks[voxel];
        let unit = 8.0 * finest + 0.5 * self.side;
        [
            z - own_low,
            own_high - z,
            z - low,
            high - z,
            z - bottom,
            top - z,
            gap,
        ]
        .map(|length| squash(length / unit))
    }
}
