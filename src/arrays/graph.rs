//! Graphs, and the two solvers on them.

use ndarray::ArrayView2;

use super::error::{ArrayError, ensure};
use super::geometry::{Positions, check_count};
use crate::algorithms::graph::{self, GraphError, NeighbourGraph, Potts, cut_pursuit};
use crate::cloud::Class;

const MAX_COLUMNS: usize = 64;
const MAX_CYCLES: usize = 100;

/// An undirected graph with weighted edges.
#[derive(Debug, Clone)]
pub struct Graph(NeighbourGraph);

impl Graph {
    /// Joins two points, with weight 1, if either is among the other's `k` nearest.
    pub fn of_neighbours(positions: Positions, k: usize) -> Result<Self, ArrayError> {
        check_count("k", k, usize::MAX)?;
        Ok(Self(NeighbourGraph::new(&positions.into_tree()?, k)?))
    }

    /// From pairs of nodes, with weights of 1 by default. Those of repeated edges add up, and loops are dropped.
    pub fn of_edges(
        nodes: usize,
        edges: &[[i64; 2]],
        weights: Option<&[f32]>,
    ) -> Result<Self, ArrayError> {
        ensure(nodes > 0, || "a graph needs at least one node".to_owned())?;
        if nodes.max(edges.len()) >= i32::MAX as usize {
            return Err(GraphError::TooLarge.into());
        }
        let count = weights.map_or(edges.len(), <[f32]>::len);
        ensure(count == edges.len(), || {
            format!("there are {count} weights for {} edges", edges.len())
        })?;
        let mut checked = Vec::with_capacity(edges.len());
        for (row, ends @ &[one, other]) in edges.iter().enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            ensure(
                ends.iter().all(|end| (0..nodes as i64).contains(end)),
                || {
                    format!(
                        "edges[{row}] is {ends:?}, and the nodes are 0 to {}",
                        nodes - 1
                    )
                },
            )?;
            // Their sums must stay finite.
            ensure((0.0..=1e20).contains(&weight), || {
                format!("weights[{row}] is {weight}, and must be from 0 to 1e20")
            })?;
            checked.extend((one != other).then_some((one as u32, other as u32, weight)));
        }
        Ok(Self(graph::Graph::from_edges(nodes, checked).into()))
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.0.graph().node_count()
    }

    /// Each edge once, and its weight.
    pub fn edges(&self) -> (Vec<[i32; 2]>, Vec<f32>) {
        let points = self.0.by_node(&Vec::from_iter(0..self.node_count() as i32));
        let edges = self.0.graph().edges();
        edges
            .map(|(one, other, weight)| ([points[one], points[other]], weight))
            .unzip()
    }

    /// The segment of each node, by l0 cut pursuit on `values`, which has a row of `columns` for each.
    pub fn cut_pursuit(
        &self,
        values: &[f32],
        columns: usize,
        strength: f64,
    ) -> Result<Vec<u32>, ArrayError> {
        let values = self.rows(values, columns)?;
        match columns {
            1..=4 => self.segments::<4>(values, strength),
            5..=16 => self.segments::<16>(values, strength),
            17..=MAX_COLUMNS => self.segments::<MAX_COLUMNS>(values, strength),
            _ => Err(ArrayError::Invalid(format!(
                "values must have from 1 to {MAX_COLUMNS} columns, not {columns}"
            ))),
        }
    }

    /// Columns of zeros fill each row up to `WIDTH`, and change no distance.
    fn segments<const WIDTH: usize>(
        &self,
        values: ArrayView2<f32>,
        strength: f64,
    ) -> Result<Vec<u32>, ArrayError> {
        let padded = |row: usize| {
            std::array::from_fn(|column| values.get((row, column)).map_or(0.0, |&value| value))
        };
        let values: Vec<[f32; WIDTH]> = (0..values.nrows()).map(padded).collect();
        let segments = cut_pursuit(self.0.graph(), &self.0.by_node(&values), strength)?;
        Ok(self.0.by_point(segments.segment_of()))
    }

    /// The class of each node under a Potts model. `costs` has a row of `classes` for each.
    pub fn alpha_expansion(
        &self,
        costs: &[f32],
        classes: usize,
        strength: f64,
        cycles: usize,
    ) -> Result<Vec<Class>, ArrayError> {
        check_count("cycles", cycles, MAX_CYCLES)?;
        let costs = self.0.rows_by_node(self.rows(costs, classes)?);
        let energy = Potts::new(self.0.graph(), costs.view(), strength)?;
        Ok(self.0.by_point(&energy.alpha_expansion(cycles)))
    }

    fn rows<'a>(
        &self,
        values: &'a [f32],
        columns: usize,
    ) -> Result<ArrayView2<'a, f32>, GraphError> {
        let nodes = self.node_count();
        let rows = ArrayView2::from_shape((nodes, columns), values).ok();
        rows.filter(|rows| rows.len() == values.len())
            .ok_or(GraphError::Rows(nodes))
    }
}
