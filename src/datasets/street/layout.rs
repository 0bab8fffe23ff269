//! What stands along the street. It runs along x, on level ground at z = 0, in metres.

use glam::DVec3;
use rand::Rng;
use rand::seq::IndexedRandom;

use super::classes::Kind;
use super::primitives::{Form, Primitive};
use crate::support::random::{Generator, generator};

/// The street is laid out block by block, each with every class on both sides.
pub(super) const BLOCK_LENGTH: f64 = 20.0;

const KERB: f64 = 5.0;
const KERB_HEIGHT: f64 = 0.12;
const LAWN: f64 = 7.5;
const EDGE: f64 = 20.0;
const STOREY: f64 = 3.0;

type Colour = [u8; 3];
type Material = (Kind, Colour);

const GLASS: Colour = [45, 60, 75];
const TYRE: Material = (Kind::Car, [25, 25, 25]);
const BARK: Material = (Kind::Tree, [90, 70, 50]);
const METAL: Material = (Kind::Streetlight, [125, 130, 135]);
const LAMP: Material = (Kind::Streetlight, [220, 220, 205]);
const PAINTS: [Colour; 5] = [
    [170, 30, 35],
    [225, 225, 225],
    [35, 60, 130],
    [40, 40, 45],
    [150, 155, 160],
];
const WALLS: [Colour; 4] = [
    [165, 95, 70],
    [215, 200, 170],
    [160, 160, 155],
    [225, 220, 210],
];
const LEAVES: [Colour; 3] = [[55, 105, 45], [80, 125, 50], [60, 95, 55]];

#[derive(Debug, Clone, Copy)]
pub(super) struct Solid {
    pub primitive: Primitive,
    pub kind: Kind,
    pub colour: Colour,
    /// The mean free path of a ray inside it: 0 unless it is foliage.
    pub free_path: f64,
}

/// The solids of the block that starts at `index * BLOCK_LENGTH`.
pub(super) fn block(seed: u64, index: u64) -> Vec<Solid> {
    let mut side = Side {
        solids: Vec::new(),
        random: generator(seed, "street block", index),
        start: index as f64 * BLOCK_LENGTH,
        sign: 1.0,
    };
    for sign in [1.0, -1.0] {
        side.sign = sign;
        side.furnish();
    }
    side.solids
}

/// Builds one side of a block, with x from the block's start and y away from the middle of the road.
struct Side {
    solids: Vec<Solid>,
    random: Generator,
    start: f64,
    sign: f64,
}

impl Side {
    fn furnish(&mut self) {
        self.ground();
        self.building();
        for slot in 0..3 {
            let x = 3.3 + 6.6 * f64::from(slot) + self.between(-0.7, 0.7);
            if slot == 1 || self.random.random_bool(0.4) {
                self.car(x);
            }
            let x = x + self.between(-2.0, 2.0);
            if slot == 0 || self.random.random_bool(0.7) {
                self.bush(x);
            }
        }
        let x = self.between(1.0, 6.0);
        self.streetlight(x);
        let x = x + self.between(5.0, 13.0);
        self.tree(x);
    }

    fn ground(&mut self) {
        let strips = [
            (0.0, KERB, 0.0, [75, 75, 80]),
            (KERB, LAWN, KERB_HEIGHT, [160, 155, 150]),
            (LAWN, EDGE, KERB_HEIGHT, [90, 125, 60]),
        ];
        for (near, far, top, colour) in strips {
            self.cuboid(
                (Kind::Ground, colour),
                [0.0, near, -1.0],
                [BLOCK_LENGTH, far, top],
            );
        }
    }

    /// A dark core behind piers and bands of wall, which leaves recessed windows.
    fn building(&mut self) {
        let left = self.between(0.0, 3.0);
        let right = BLOCK_LENGTH - self.between(0.0, 3.0);
        let (front, storeys) = (self.between(11.0, 13.5), self.random.random_range(2..=5));
        let height = f64::from(storeys) * STOREY + 1.0;
        let [wall, glass] = [self.one_of(&WALLS), GLASS].map(|colour| (Kind::Building, colour));
        self.cuboid(
            glass,
            [left + 0.2, front + 0.2, 0.0],
            [right - 0.2, EDGE, height],
        );
        let bays = self.random.random_range(4..=6);
        for pier in 0..=bays {
            let x = left + (right - left - 1.4) * f64::from(pier) / f64::from(bays);
            self.cuboid(wall, [x, front, 0.0], [x + 1.4, EDGE, height]);
        }
        for floor in (0..=storeys).map(|storey| f64::from(storey) * STOREY) {
            self.cuboid(wall, [left, front, floor - 0.5], [right, EDGE, floor + 1.0]);
        }
    }

    fn car(&mut self, x: f64) {
        let y = KERB - self.between(1.0, 1.3);
        let (half_length, waist) = (self.between(1.9, 2.4), self.between(0.8, 1.05));
        let [paint, glass] = [self.one_of(&PAINTS), GLASS].map(|colour| (Kind::Car, colour));
        let (back, front) = (x - half_length, x + half_length);
        self.cuboid(paint, [back, y - 0.85, 0.28], [front, y + 0.85, waist]);
        self.ellipsoid(glass, [x - 0.2, y, waist], [0.7 * half_length, 0.82, 0.6]);
        for (along, across) in [(-0.62, -0.8), (-0.62, 0.8), (0.62, -0.8), (0.62, 0.8)] {
            let hub = [x + along * half_length, y + across, 0.32];
            self.ellipsoid(TYRE, hub, [0.33, 0.13, 0.33]);
        }
    }

    fn bush(&mut self, x: f64) {
        let (y, height) = (LAWN + self.between(0.8, 2.0), self.between(0.6, 1.1));
        let half_size = [self.between(0.8, 1.8), self.between(0.6, 1.0), height];
        self.foliage(Kind::Bush, [x, y, 0.7 * height], half_size, 0.15);
    }

    fn tree(&mut self, x: f64) {
        let y = LAWN + self.between(-0.8, 0.5);
        let (trunk, crown) = (self.between(2.4, 3.6), self.between(1.5, 2.3));
        let radius = self.between(0.13, 0.25);
        self.post(BARK, [x, y], radius, trunk + crown);
        let half_size = [0.8 * crown, 0.8 * crown, 0.9 * crown];
        for _ in 0..4 {
            let centre =
                [x, y, trunk + crown].map(|middle| middle + self.between(-0.5, 0.5) * crown);
            self.foliage(Kind::Tree, centre, half_size, 0.9);
        }
    }

    fn streetlight(&mut self, x: f64) {
        let (y, top) = (KERB + 0.5, self.between(6.0, 8.0));
        self.post(METAL, [x, y], 0.1, top);
        self.cuboid(METAL, [x - 0.05, y - 1.6, top - 0.1], [x + 0.05, y, top]);
        self.ellipsoid(LAMP, [x, y - 1.8, top - 0.1], [0.22, 0.45, 0.12]);
    }

    fn foliage(&mut self, kind: Kind, centre: [f64; 3], half_size: [f64; 3], free_path: f64) {
        let leaves = (kind, self.one_of(&LEAVES));
        self.ellipsoid(leaves, centre, half_size).free_path = free_path;
    }

    fn ellipsoid(&mut self, material: Material, centre: [f64; 3], radii: [f64; 3]) -> &mut Solid {
        self.add(material, Primitive::new(Form::Ellipsoid, centre, radii))
    }

    fn post(&mut self, material: Material, [x, y]: [f64; 2], radius: f64, height: f64) {
        let (centre, half_size) = ([x, y, height / 2.0], [radius, radius, height / 2.0]);
        self.add(material, Primitive::new(Form::Cylinder, centre, half_size));
    }

    fn cuboid(&mut self, material: Material, low: [f64; 3], high: [f64; 3]) {
        let centre = DVec3::from(low).midpoint(high.into());
        let half_size = DVec3::from(high) - centre;
        self.add(material, Primitive::new(Form::Cuboid, centre, half_size));
    }

    fn add(&mut self, (kind, colour): Material, mut primitive: Primitive) -> &mut Solid {
        primitive.centre.x += self.start;
        primitive.centre.y *= self.sign;
        self.solids.push_mut(Solid {
            primitive,
            kind,
            colour,
            free_path: 0.0,
        })
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        self.random.random_range(low..high)
    }

    fn one_of(&mut self, colours: &[Colour]) -> Colour {
        let chosen = colours.choose(&mut self.random);
        *chosen.expect("no palette is empty")
    }
}
