//! Graphs over points and segments, and the solvers that run on them.

mod adjacency;
mod cut_pursuit;
mod error;
mod expansion;
mod max_flow;
mod merging;
mod neighbour_graph;
mod partition;
#[cfg(test)]
mod tests;

pub use adjacency::Graph;
pub use cut_pursuit::cut_pursuit;
pub use error::GraphError;
pub use expansion::Potts;
pub use merging::merge_regions;
pub use neighbour_graph::NeighbourGraph;
pub use partition::Partition;
