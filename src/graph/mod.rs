//! Graphs over points and segments, and the solvers that run on them.
