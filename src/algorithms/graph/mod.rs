//! Graphs over points and segments, and the solvers that run on them.

mod adjacency;
mod cut_pursuit;
mod dijkstra;
mod expansion;
mod max_flow;
mod neighbour_graph;
mod partition;
#[cfg(test)]
mod tests;

pub use adjacency::Graph;
pub use cut_pursuit::{cut_pursuit, partition_energy};
pub use expansion::Potts;
pub use neighbour_graph::NeighbourGraph;
pub use partition::Partition;

/// Why a graph cannot be built, or a problem on it cannot be solved.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    /// Nodes and edges are numbered in 32 bits.
    #[error("the graph would have more than 2 billion nodes or edges")]
    TooLarge,
    /// The edge between these nodes is not valid.
    #[error(
        "the edge from {0} to {1} must join two different nodes of the graph, with a finite weight from 0 up"
    )]
    Edge(u32, u32),
    /// The values or costs do not fit a graph with this many nodes.
    #[error("each of the {0} nodes needs one row of finite numbers")]
    Rows(usize),
    /// There are this many classes.
    #[error("there must be from 1 to 256 classes, not {0}")]
    Classes(usize),
    /// The strength of the penalty on edges is not valid.
    #[error("the strength must be a finite number from 0 up")]
    Strength,
}

/// What both solvers ask of their input.
fn check_problem<'a>(
    graph: &Graph,
    rows: usize,
    mut numbers: impl Iterator<Item = &'a f32>,
    strength: f64,
) -> Result<(), GraphError> {
    if rows != graph.node_count() || !numbers.all(|number| number.is_finite()) {
        Err(GraphError::Rows(graph.node_count()))
    } else if !(0.0..=f64::from(f32::MAX)).contains(&strength) {
        Err(GraphError::Strength)
    } else {
        Ok(())
    }
}
