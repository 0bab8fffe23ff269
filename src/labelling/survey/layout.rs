//! The pieces of a survey. Rectangles of a fixed grid are halved until a few pieces hold their points, and are then cut
//! into equal shares, so that few points are in margins.
//!
//! A piece depends only on the points near it, so a new or changed tile leaves the pieces elsewhere as they are.

use std::ops::Range;

use itertools::Itertools;

use super::footprint::{MAX_SIDE, Place, Plan, Rectangle, micrometres};
use super::mask::Mask;
use super::scans::Group;
use super::tile::{Tile, stride};
use crate::labelling::clicks::Click;
use crate::labelling::request::Request;
use crate::support::random::mix;

/// It holds any coordinates that can be read.
const EVERYWHERE: Rectangle = Rectangle {
    low: [-1 << 60; 2],
    high: [(1 << 60) - 1; 2],
};
/// In micrometres. Halving does not part points that are at one position.
const MIN_SIDE: i64 = 1 << 12;

/// A rectangle of the grid is cut into at most this many pieces.
const MAX_SHARES: usize = 16;

/// How to cut.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// A scan of at most this many points is one piece.
    pub points: usize,
    /// Each sampled point stands for this many.
    pub stride: usize,
    /// In metres.
    pub margin: f32,
}

/// Which points a piece has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Extent {
    /// The piece labels these.
    pub core: Rectangle,
    /// The points within this distance of the core are its context.
    margin: i64,
    /// Where those are too many, the ones beyond this distance are thinned to the share `kept`.
    unthinned: i64,
    kept: f64,
    /// That of the cells of its mask, which follows from this and the clicks.
    mask_side: Option<i64>,
}

pub(super) struct Piece {
    pub extent: Extent,
    pub group: usize,
    /// The tiles that may have points in its core.
    pub owners: Vec<usize>,
    /// Those and the tiles of its margin, in order.
    pub tiles: Vec<usize>,
    /// About how many points it labels.
    pub points: usize,
}

enum Node {
    /// The second child has the coordinates from `at` on.
    Split {
        axis: usize,
        at: i64,
        children: Box<[Node; 2]>,
    },
    Piece(usize),
}

pub(super) struct Layout {
    /// Group by group, with neighbours close in the order.
    pub pieces: Vec<Piece>,
    /// The tree and the pieces of each group.
    groups: Vec<(Node, Range<usize>)>,
    /// For each group, the piece on which its units and density are checked.
    typical: Vec<usize>,
    /// For each group, the part that the pieces cover, unless that is all of it.
    masks: Vec<Option<Mask>>,
    limits: Limits,
}

impl Limits {
    pub fn of(request: &Request, margin: f32) -> Self {
        Self {
            points: request.max_points,
            stride: stride(request),
            margin,
        }
    }
}

impl Extent {
    /// Whether the point at `place` is in the core, or None if the piece does not have it.
    #[inline]
    fn owns(&self, place: Place) -> Option<bool> {
        let distance = self.core.distance(place.plan);
        let is_kept = || (mix(place.hash) as f64) < self.kept * u64::MAX as f64;
        (distance <= self.unthinned || distance <= self.margin && is_kept())
            .then_some(distance == 0)
    }
}

impl Layout {
    pub fn new(tiles: &[Tile], groups: &[Group], limits: Limits) -> Self {
        Self::for_training(tiles, groups, limits, &[])
    }

    /// The same, but of a large scan only the surroundings of the `clicks`, if there are any.
    pub fn for_training(
        tiles: &[Tile],
        groups: &[Group],
        limits: Limits,
        clicks: &[Click],
    ) -> Self {
        let clicks = Vec::from_iter(clicks.iter().map(|click| Place::of(click.position).plan));
        let mut layout = Self {
            pieces: Vec::new(),
            groups: Vec::new(),
            typical: Vec::new(),
            masks: Vec::new(),
            limits,
        };
        for (index, group) in groups.iter().enumerate() {
            let first = layout.pieces.len();
            let members = || group.tiles.iter().map(|&tile| (tile, &tiles[tile]));
            let mut points = members().map(|(_, tile)| tile.summary.valid).sum();
            let boxes = members().flat_map(|(index, tile)| {
                (tile.footprint.boxes.iter()).map(move |&around| (index, around))
            });
            let mut boxes = Vec::from_iter(boxes);
            let sample = members().flat_map(|(_, tile)| &tile.footprint.sample);
            let mut sample = Vec::from_iter(sample.copied());
            let mask = (points > limits.points && !clicks.is_empty())
                .then(|| Mask::new(&clicks, &sample, limits.points / limits.stride));
            let mask = mask.filter(|mask| boxes.iter().any(|(_, around)| mask.meets(around)));
            if let Some(mask) = &mask {
                sample.retain(|&plan| mask.has(plan));
                boxes.retain(|(_, around)| mask.meets(around));
                points = sample.len() * limits.stride;
            }
            layout.masks.push(mask);
            let root = if points <= limits.points {
                layout.add(index, EVERYWHERE, points, &[], &boxes)
            } else {
                layout.halve(index, EVERYWHERE, &sample, &boxes)
            };
            layout.groups.push((root, first..layout.pieces.len()));
            layout.typical.push(layout.median(index));
        }
        layout
    }

    /// `core` meets one of the `boxes`. They and the `sample` include all that lies within the margin.
    fn halve(
        &mut self,
        group: usize,
        core: Rectangle,
        sample: &[Plan],
        boxes: &[(usize, Rectangle)],
    ) -> Node {
        let margin = self.margin();
        let is_near = |plan: &Plan| core.distance(*plan) <= margin;
        let sample = Vec::from_iter(sample.iter().copied().filter(is_near));
        let is_near = |(_, around): &(usize, Rectangle)| core.gap(around) <= margin;
        let boxes = Vec::from_iter(boxes.iter().copied().filter(is_near));
        let inside = Vec::from_iter(
            sample
                .iter()
                .copied()
                .filter(|&plan| core.distance(plan) == 0),
        );
        let points = inside.len() * self.limits.stride;
        let shares = points.div_ceil(self.limits.points / 4 * 3);
        let occupied = boxes
            .iter()
            .map(|&(_, around)| around)
            .filter(|around| core.gap(around) == 0);
        let is_compact = (occupied.reduce(Rectangle::union))
            .is_none_or(|all| all.side(0).max(all.side(1)) <= MAX_SIDE);
        let longer = usize::from(core.side(1) > core.side(0));
        if core.side(longer) <= MIN_SIDE || is_compact && shares <= 1 {
            return self.add(group, core, points, &sample, &boxes);
        }
        let even = (is_compact && shares <= MAX_SHARES).then(|| even_cut(&inside, shares));
        let (axis, at) =
            (even.flatten()).unwrap_or((longer, core.low[longer] + core.side(longer) / 2));
        let mut halves = [core; 2];
        (halves[0].high[axis], halves[1].low[axis]) = (at - 1, at);
        let is_empty = |half: Rectangle| boxes.iter().all(|(_, around)| half.gap(around) > 0);
        let mut child = |half| self.halve(group, half, &sample, &boxes);
        match halves.map(is_empty) {
            [true, _] => child(halves[1]),
            [_, true] => child(halves[0]),
            _ => Node::Split {
                axis,
                at,
                children: Box::new(halves.map(child)),
            },
        }
    }

    fn add(
        &mut self,
        group: usize,
        core: Rectangle,
        points: usize,
        sample: &[Plan],
        boxes: &[(usize, Rectangle)],
    ) -> Node {
        let margin = self.margin();
        let distances = sample.iter().map(|&plan| core.distance(plan));
        let distances = Vec::from_iter(distances.filter(|&distance| distance > 0).sorted());
        let room = self.limits.points.saturating_sub(points) / self.limits.stride;
        let (unthinned, kept) = if distances.len() > room {
            let (near, far) = (room / 2, distances.len() - room / 2);
            (distances[near], near as f64 / far as f64)
        } else {
            (margin, 1.0)
        };
        let within = |distance: i64| {
            let near = boxes.iter().filter(|(_, at)| core.gap(at) <= distance);
            near.map(|&(tile, _)| tile).dedup().collect()
        };
        self.pieces.push(Piece {
            extent: Extent {
                core,
                margin,
                unthinned,
                kept,
                mask_side: self.masks[group].as_ref().map(|mask| mask.side),
            },
            group,
            owners: within(0),
            tiles: within(margin),
            points,
        });
        Node::Piece(self.pieces.len() - 1)
    }

    fn margin(&self) -> i64 {
        micrometres(self.limits.margin.into()).min(MAX_SIDE)
    }

    /// The pieces of a group.
    pub fn of_group(&self, group: usize) -> Range<usize> {
        self.groups[group].1.clone()
    }

    pub fn typical(&self, group: usize) -> usize {
        self.typical[group]
    }

    /// The piece of `group` such that half of the points are in smaller pieces.
    fn median(&self, group: usize) -> usize {
        let area = |&piece: &usize| [0, 1].map(|axis| self.pieces[piece].extent.core.side(axis));
        let by_area = Vec::from_iter(self.of_group(group).sorted_by_key(area));
        let points = |&piece: &usize| self.pieces[piece].points;
        let mut left = by_area.iter().map(points).sum::<usize>().div_ceil(2);
        let is_median = |piece: &&usize| {
            left = left.saturating_sub(points(piece));
            left == 0
        };
        *by_area.iter().find(is_median).unwrap_or(&by_area[0])
    }

    /// Tells `visit` each piece of `group` that has the point at `place`, and whether it is in the core.
    #[inline]
    pub fn locate(&self, group: usize, place: Place, visit: &mut impl FnMut(usize, bool)) {
        if self.masks[group]
            .as_ref()
            .is_none_or(|mask| mask.has(place.plan))
        {
            self.descend(&self.groups[group].0, self.margin(), place, visit);
        }
    }

    fn descend(&self, node: &Node, margin: i64, place: Place, visit: &mut impl FnMut(usize, bool)) {
        match *node {
            Node::Piece(piece) => {
                if let Some(is_own) = self.pieces[piece].extent.owns(place) {
                    visit(piece, is_own);
                }
            }
            Node::Split {
                axis,
                at,
                ref children,
            } => {
                if place.plan[axis] < at + margin {
                    self.descend(&children[0], margin, place, visit);
                }
                if place.plan[axis] >= at - margin {
                    self.descend(&children[1], margin, place, visit);
                }
            }
        }
    }
}

/// The axis along which `sample` spreads most, and the place that parts half of its `shares` from the others, if any does.
fn even_cut(sample: &[Plan], shares: usize) -> Option<(usize, i64)> {
    let along = [0, 1].map(|axis| Vec::from_iter(sample.iter().map(|plan| plan[axis]).sorted()));
    let spread = |values: &[i64]| values[values.len() * 9 / 10] - values[values.len() / 10];
    let axis = usize::from(spread(&along[1]) > spread(&along[0]));
    let at = along[axis][sample.len() * (shares / 2) / shares];
    (at > along[axis][0]).then_some((axis, at))
}
