//! The colour and the marker of each method, which are the same in every plot.

use std::f64::consts::TAU;

use xxhash_rust::xxh3::xxh3_64;

use crate::report::drawing::{BLACK, Drawing, Pen, Position, WHITE, mix};
use crate::support::palette::{Colour, rgb};

/// A regular polygon or a star: its corners, the angle of the first in turns from the top, and the radii, in points, of
/// the even and the odd corners.
#[derive(Clone, Copy, PartialEq, Debug)]
struct Marker(u8, f64, [f64; 2]);

const CIRCLE: Marker = Marker(20, 0.0, [2.2; 2]);
const METHODS: [(&str, u32, Marker); 11] = [
    ("forest", 0x117733, Marker(3, 0.0, [2.9; 2])),
    ("crf", 0x999933, Marker(3, 0.5, [2.9; 2])),
    ("seg-aided", 0xe69f00, Marker(4, 0.125, [2.7; 2])),
    ("pointnet", 0x808080, Marker(3, 0.75, [2.9; 2])),
    ("pseudo", 0x56b4e9, Marker(3, 0.25, [2.9; 2])),
    ("pseudo-dist", 0x0060b0, CIRCLE),
    ("pseudo-dist-rgb", 0x6a2c91, Marker(5, 0.0, [2.5; 2])),
    ("multiview", 0xcc79a7, Marker(4, 0.0, [2.8; 2])),
    ("knowledge", 0x30a898, Marker(8, 0.0, [3.3, 1.4])),
    ("hybrid", 0x5c3a1e, Marker(8, 0.125, [3.3, 1.4])),
    ("multiscale", 0xd5350a, Marker(10, 0.0, [3.3, 1.5])),
];
/// For other methods.
const SPARE: [u32; 7] = [
    0x222222, 0xee3377, 0x44bb22, 0x9966ff, 0x882255, 0x006666, 0xb07040,
];
/// These tell the lines of one method apart.
const DASHES: [&[f32]; 4] = [&[], &[4.0, 1.5], &[1.0, 1.2], &[5.0, 1.2, 1.0, 1.2]];

#[derive(Clone, Copy)]
pub(super) struct Look {
    pub pen: Pen,
    marker: Marker,
}

impl Look {
    /// For the entries of a legend that are of no method.
    pub const NEUTRAL: Self = Self {
        pen: Pen::solid(BLACK, 1.0),
        marker: CIRCLE,
    };

    pub fn of(method: &str) -> Self {
        let hash = xxh3_64(method.as_bytes()) as u32 as usize;
        let spare = (
            method,
            SPARE[hash % SPARE.len()],
            METHODS[hash % METHODS.len()].2,
        );
        let (_, colour, marker) = METHODS
            .into_iter()
            .find(|(name, ..)| *name == method)
            .unwrap_or(spare);
        Self {
            pen: Pen::solid(rgb(colour), 1.0),
            marker,
        }
    }

    /// For one of `count` series of a method. Where dashes cannot tell them apart, they go from dark to light.
    pub fn variant(mut self, index: usize, count: usize, has_line: bool) -> Self {
        self.pen.dashes = DASHES[index % DASHES.len()];
        if count > if has_line { DASHES.len() } else { 1 } {
            let lightness = index as f64 / (count - 1) as f64 - 0.45;
            let towards = if lightness < 0.0 { BLACK } else { WHITE };
            self.pen.colour = mix(self.pen.colour, towards, lightness.abs());
        }
        self
    }

    pub fn mark(self, drawing: &mut Drawing, at: Position) {
        self.fill(drawing, at, 1.0, self.pen.colour);
    }

    /// The marker of a figure that a paper prints.
    pub fn mark_hollow(self, drawing: &mut Drawing, at: Position) {
        self.fill(drawing, at, 1.1, self.pen.colour);
        self.fill(drawing, at, 0.7, WHITE);
    }

    fn fill(self, drawing: &mut Drawing, [x, y]: Position, scale: f64, colour: Colour) {
        let Marker(corners, first, radii) = self.marker;
        let corner = |index: u8| {
            let (sin, cos) = (TAU * (first + f64::from(index) / f64::from(corners))).sin_cos();
            let radius = scale * radii[usize::from(index % 2)];
            [x + radius * sin, y - radius * cos]
        };
        drawing.polygon((0..corners).map(corner), colour);
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::Registry;

    #[test]
    fn each_built_in_method_has_its_own_colour_and_marker() {
        let registry = Registry::built_in();
        assert!(
            registry
                .iter()
                .map(|method| method.name.as_str())
                .eq(METHODS.map(|(name, ..)| name))
        );
        let mut pairs = METHODS.iter().tuple_combinations();
        assert!(pairs.all(|(one, other)| one.1 != other.1 && one.2 != other.2));
    }
}
