//! Levels of detail: a cloud as a tree of nodes, which the page fetches as the user comes closer.
//!
//! A node is a cell of the cloud's k-d tree, and shows every n-th of its points in the tree's order. That is an even
//! sample, and needs no copy of the points. Its children show four times as many, and replace it.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::ViewerError;
use super::server::{Reply, number};
use crate::algorithms::geometry::KdTree;
use crate::cloud::{Class, Cloud};

const NODE_POINTS: usize = 1 << 15;
const CHILDREN: usize = 4;
/// The label of a point without a class. `web/scene.js` has it too.
pub(super) const NO_CLASS: u8 = Class::MAX;
/// A point's neighbours are sought among this many consecutive points of its node, which are a cell of the tree.
const CELL_POINTS: usize = 16;
/// This many consecutive points are drawn at one size.
const PATCH_POINTS: usize = 128;
/// The darkest and the brightest of this share of the intensities are clipped.
const CLIPPED: f32 = 0.02;

pub(super) struct Detail {
    /// The root is the last.
    nodes: Vec<Node>,
    intensities: [f32; 2],
}

#[derive(Serialize)]
struct Node {
    #[serde(skip)]
    ranks: Range<usize>,
    #[serde(skip)]
    stride: usize,
    count: usize,
    low: [f32; 3],
    high: [f32; 3],
    children: Vec<usize>,
}

impl Node {
    fn new(ranks: Range<usize>, stride: usize, corners: impl Iterator<Item = [f32; 3]>) -> Self {
        let empty = (Vec3::INFINITY, Vec3::NEG_INFINITY);
        let (low, high) = corners.fold(empty, |(low, high), p| {
            (low.min(p.into()), high.max(p.into()))
        });
        Self {
            count: ranks.len().div_ceil(stride),
            ranks,
            stride,
            low: low.into(),
            high: high.into(),
            children: Vec::new(),
        }
    }

    /// The indices in the cloud of the points that it shows.
    fn points<'a>(&self, tree: &'a KdTree) -> impl Iterator<Item = usize> + use<'a> {
        let all = &tree.order()[self.ranks.clone()];
        all.iter().step_by(self.stride).map(|&point| point as usize)
    }
}

impl Detail {
    /// `cloud` must have a point.
    pub fn new(cloud: &Cloud, tree: &KdTree) -> Self {
        let total = cloud.points.len();
        let leaf = |first: usize| {
            let ranks = first..total.min(first + NODE_POINTS);
            Node::new(ranks.clone(), 1, ranks.map(|rank| tree.point(rank)))
        };
        let mut nodes: Vec<_> = (0..total)
            .into_par_iter()
            .step_by(NODE_POINTS)
            .map(leaf)
            .collect();
        let mut level = 0..nodes.len();
        while level.len() > 1 {
            for first in level.clone().step_by(CHILDREN) {
                let children = first..level.end.min(first + CHILDREN);
                let below = &nodes[children.clone()];
                let ranks = below[0].ranks.start..below[below.len() - 1].ranks.end;
                let corners = below.iter().flat_map(|node| [node.low, node.high]);
                nodes.push(Node {
                    children: children.collect(),
                    ..Node::new(ranks, CHILDREN * below[0].stride, corners)
                });
            }
            level = level.end..nodes.len();
        }
        let intensities = cloud.intensities.as_ref().map_or([0.0; 2], |values| {
            let mut sample =
                Vec::from_iter(nodes[level.start].points(tree).map(|point| values[point]));
            sample.sort_by(f32::total_cmp);
            [CLIPPED, 1.0 - CLIPPED].map(|share| sample[(share * sample.len() as f32) as usize])
        });
        Self { nodes, intensities }
    }

    /// What the page needs to choose nodes.
    pub fn describe(&self, cloud: &Cloud) -> Value {
        json!({
            "points": cloud.points.len(),
            "origin": cloud.origin,
            "hasColour": cloud.colours.is_some(),
            "hasIntensity": cloud.intensities.is_some(),
            "nodes": self.nodes,
        })
    }

    fn node(&self, id: &str) -> Result<&Node, ViewerError> {
        self.nodes.get(number(id)?).ok_or(ViewerError::NotFound)
    }

    /// The points of a node: all positions, then red, green, blue and intensity, and then their spacing.
    pub fn points(&self, cloud: &Cloud, tree: &KdTree, id: &str) -> Result<Reply, ViewerError> {
        let node = self.node(id)?;
        let positions = Vec::from_iter(node.points(tree).map(|point| cloud.points[point]));
        let mut bytes = Vec::from_iter(
            positions
                .as_flattened()
                .iter()
                .flat_map(|value| value.to_le_bytes()),
        );
        let [dark, bright] = self.intensities;
        for point in node.points(tree) {
            bytes.extend(
                cloud
                    .colours
                    .as_ref()
                    .map_or([0; 3], |colours| colours[point]),
            );
            let intensity = cloud
                .intensities
                .as_ref()
                .map_or(0.0, |values| values[point]);
            bytes.push((255.0 * (intensity - dark) / (bright - dark)) as u8);
        }
        for patch in positions.chunks(PATCH_POINTS) {
            // Eight steps for each doubling, with 1 m at 128.
            bytes.extend(std::iter::repeat_n(
                (128.5 + 8.0 * spacing(patch).log2()) as u8,
                patch.len(),
            ));
        }
        Ok(Reply::Bytes(bytes))
    }

    /// The class and one more byte of each point of the nodes with these `ids`, which commas separate.
    pub fn labels(
        &self,
        tree: &KdTree,
        ids: &str,
        of: impl Fn(usize) -> [u8; 2],
    ) -> Result<Reply, ViewerError> {
        let mut bytes = Vec::new();
        for id in ids.split(',').take(self.nodes.len()) {
            bytes.extend(self.node(id)?.points(tree).flat_map(&of));
        }
        Ok(Reply::Bytes(bytes))
    }
}

/// The median distance to the third neighbour, which in a scan line is often on the next line.
fn spacing(patch: &[[f32; 3]]) -> f32 {
    let from = |cell: &[[f32; 3]], centre: usize| {
        let squared = |&other: &[f32; 3]| Vec3::from(other).distance_squared(cell[centre].into());
        let mut distances = Vec::from_iter(cell.iter().map(squared));
        *distances
            .select_nth_unstable_by(3.min(cell.len() - 1), f32::total_cmp)
            .1
    };
    let cells = patch.chunks(CELL_POINTS);
    let mut distances =
        Vec::from_iter(cells.flat_map(|cell| {
            [cell.len() / 4, cell.len() * 3 / 4].map(|centre| from(cell, centre))
        }));
    let middle = distances.len() / 2;
    distances
        .select_nth_unstable_by(middle, f32::total_cmp)
        .1
        .sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_an_even_sample_that_its_children_refine() {
        let grid = (0..150_000).map(|i| [i % 500, i / 500, 0].map(f64::from));
        let cloud = Cloud::from_coordinates(&Vec::from_iter(grid));
        let tree = KdTree::new(&cloud.points).unwrap();
        let Detail { nodes, .. } = Detail::new(&cloud, &tree);
        let leaves = nodes.iter().filter(|node| node.children.is_empty());
        let mut shown = Vec::from_iter(leaves.flat_map(|node| node.points(&tree)));
        shown.sort_unstable();
        assert!(shown.into_iter().eq(0..150_000));

        let root = nodes.last().unwrap();
        assert_eq!(
            (root.count, root.high[0] - root.low[0]),
            (150_000 / 16, 499.0)
        );
        let sample = Vec::from_iter(root.points(&tree).map(|point| cloud.points[point]));
        let left = sample
            .iter()
            .filter(|point| point[0] < root.low[0] + 100.0)
            .count();
        assert!(left.abs_diff(root.count / 5) < 100, "{left}");
        assert!((3.0..6.0).contains(&spacing(&sample[..PATCH_POINTS])));
    }
}
