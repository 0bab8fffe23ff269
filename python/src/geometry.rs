//! The fast parts on their own.

use std::sync::Arc;

use numpy::{
    IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pointbench::arrays::{self, Terrain};
use pyo3::prelude::*;

use crate::call::call;
use crate::convert::{Matrix, Vector, Xyz, matrix, matrix_of_rows, rows};

#[pyfunction]
pub fn neighbours<'py>(
    py: Python<'py>,
    xyz: Xyz,
    k: usize,
) -> PyResult<(Matrix<'py, i32>, Matrix<'py, f32>)> {
    let positions = xyz.copied()?;
    let (indices, distances) = call(py, move |_| arrays::neighbours(positions, k))?;
    Ok((matrix(py, indices, k)?, matrix(py, distances, k)?))
}

#[pyfunction]
pub fn features<'py>(
    py: Python<'py>,
    xyz: Xyz,
    k_min: usize,
    k_max: usize,
) -> PyResult<Matrix<'py, f32>> {
    let positions = xyz.copied()?;
    matrix_of_rows(
        py,
        call(py, move |_| arrays::features(positions, k_min..=k_max))?,
    )
}

#[pyfunction]
pub fn ground_height<'py>(
    py: Python<'py>,
    xyz: Xyz,
    cell: f32,
    slope: f32,
    step: f32,
) -> PyResult<Vector<'py, f32>> {
    let (positions, terrain) = (
        xyz.copied()?,
        Terrain {
            side: cell,
            slope,
            step,
        },
    );
    Ok(call(py, move |_| arrays::ground_height(positions, terrain))?.into_pyarray(py))
}

#[pyclass(frozen, module = "pointbench._native")]
pub struct Graph(Arc<arrays::Graph>);

#[pymethods]
impl Graph {
    #[staticmethod]
    fn of_neighbours(py: Python, xyz: Xyz, k: usize) -> PyResult<Self> {
        let positions = xyz.copied()?;
        Ok(Self(
            call(py, move |_| arrays::Graph::of_neighbours(positions, k))?.into(),
        ))
    }

    #[staticmethod]
    fn of_edges(
        py: Python,
        nodes: usize,
        edges: PyReadonlyArray2<i64>,
        weights: Option<PyReadonlyArray1<f32>>,
    ) -> PyResult<Self> {
        let (edges, weights) = (
            rows(&edges)?,
            weights.map(|array| array.to_vec()).transpose()?,
        );
        Ok(Self(
            call(py, move |_| {
                arrays::Graph::of_edges(nodes, &edges, weights.as_deref())
            })?
            .into(),
        ))
    }

    fn node_count(&self) -> usize {
        self.0.node_count()
    }

    fn edges<'py>(&self, py: Python<'py>) -> PyResult<(Matrix<'py, i32>, Vector<'py, f32>)> {
        let graph = self.0.clone();
        let (edges, weights) = call(py, move |_| Ok(graph.edges()))?;
        Ok((matrix_of_rows(py, edges)?, weights.into_pyarray(py)))
    }

    fn cut_pursuit<'py>(
        &self,
        py: Python<'py>,
        values: PyReadonlyArray2<f32>,
        strength: f64,
    ) -> PyResult<Vector<'py, u32>> {
        let (graph, columns, values) = (self.0.clone(), values.shape()[1], values.to_vec()?);
        Ok(call(py, move |_| graph.cut_pursuit(&values, columns, strength))?.into_pyarray(py))
    }

    fn alpha_expansion<'py>(
        &self,
        py: Python<'py>,
        costs: PyReadonlyArray2<f32>,
        strength: f64,
        cycles: usize,
    ) -> PyResult<Vector<'py, u8>> {
        let (graph, classes, costs) = (self.0.clone(), costs.shape()[1], costs.to_vec()?);
        Ok(call(py, move |_| {
            graph.alpha_expansion(&costs, classes, strength, cycles)
        })?
        .into_pyarray(py))
    }
}
