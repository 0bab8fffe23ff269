//! NumPy arrays to vectors and back. The Python side has made them contiguous, and checked their shapes.

use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
};
use pointbench::arrays::{Names, PointArrays, Positions};
use pyo3::prelude::*;

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
pub type Matrix<'py, T> = Bound<'py, PyArray2<T>>;
/// Keys and their values.
pub type Settings = Vec<(String, String)>;

pub fn rows<T: Element + Copy, const N: usize>(
    array: &PyReadonlyArray2<T>,
) -> PyResult<Vec<[T; N]>> {
    Ok(array.as_slice()?.as_chunks().0.to_vec())
}

pub fn matrix<T: Element>(
    py: Python<'_>,
    values: Vec<T>,
    columns: usize,
) -> PyResult<Matrix<'_, T>> {
    let shape = [values.len() / columns, columns];
    values.into_pyarray(py).reshape(shape)
}

pub fn matrix_of_rows<T: Element, const N: usize>(
    py: Python<'_>,
    rows: Vec<[T; N]>,
) -> PyResult<Matrix<'_, T>> {
    matrix(py, rows.into_flattened(), N)
}

#[derive(FromPyObject)]
pub enum Xyz<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

impl Xyz<'_> {
    pub fn copied(&self) -> PyResult<Positions> {
        match self {
            Self::Single(array) => rows(array).map(Positions::Single),
            Self::Double(array) => rows(array).map(Positions::Double),
        }
    }
}

#[derive(FromPyObject)]
pub struct Points<'py> {
    xyz: PyReadonlyArray2<'py, f64>,
    rgb: Option<PyReadonlyArray2<'py, f32>>,
    intensity: Option<PyReadonlyArray1<'py, f32>>,
    returns: Option<PyReadonlyArray2<'py, u8>>,
}

impl Points<'_> {
    pub fn copied(&self) -> PyResult<PointArrays> {
        Ok(PointArrays {
            positions: rows(&self.xyz)?,
            colours: self.rgb.as_ref().map(rows).transpose()?,
            intensities: self
                .intensity
                .as_ref()
                .map(|array| array.to_vec())
                .transpose()?,
            returns: self.returns.as_ref().map(rows).transpose()?,
        })
    }
}

/// The distinct names, and an index into them for each point.
#[derive(FromPyObject)]
pub struct Labels<'py>(Vec<String>, PyReadonlyArray1<'py, i32>);

impl Labels<'_> {
    pub fn copied(&self) -> PyResult<Names> {
        Ok((self.0.clone(), self.1.to_vec()?))
    }
}
