//! The errors of graphs and their solvers.

/// Why a graph cannot be built, or a problem on it cannot be solved.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    /// Nodes and edges are numbered in 32 bits.
    #[error("the graph would have more than 2 billion nodes or edges")]
    TooLarge,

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
