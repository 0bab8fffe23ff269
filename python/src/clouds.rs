//! Files and scenes.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pointbench::arrays::{self, AxisNames, LoadedScene, PointCloud, Source};
use pyo3::prelude::*;

use crate::call::call;
use crate::convert::{Labels, Matrix, Points, Settings, Vector, matrix_of_rows};

/// A dict.
#[derive(IntoPyObject)]
pub struct CloudArrays<'py> {
    xyz: Matrix<'py, f64>,
    rgb: Option<Matrix<'py, u8>>,
    intensity: Option<Vector<'py, f32>>,
    returns: Option<Matrix<'py, u8>>,
    classes: Vec<String>,
    labels: Option<Vector<'py, i32>>,
    indices: Vector<'py, i64>,
}

fn cloud_arrays(py: Python<'_>, cloud: PointCloud) -> PyResult<CloudArrays<'_>> {
    Ok(CloudArrays {
        xyz: matrix_of_rows(py, cloud.positions)?,
        rgb: cloud
            .colours
            .map(|rows| matrix_of_rows(py, rows))
            .transpose()?,
        intensity: cloud.intensities.map(|values| values.into_pyarray(py)),
        returns: cloud
            .returns
            .map(|rows| matrix_of_rows(py, rows))
            .transpose()?,
        classes: cloud.classes,
        labels: cloud.labels.map(|values| values.into_pyarray(py)),
        indices: cloud.indices.into_pyarray(py),
    })
}

#[pyfunction]
pub fn read(
    py: Python<'_>,
    path: PathBuf,

    field: Option<String>,
    axes: AxisNames,
) -> PyResult<CloudArrays<'_>> {
    cloud_arrays(
        py,
        call(py, move |_| arrays::read(&path, field.as_deref(), &axes))?,
    )
}

#[derive(FromPyObject)]
pub enum PointsOrFile<'py> {
    Points(Points<'py>),
    File(PathBuf),
}

#[pyfunction]
pub fn write(
    py: Python,
    path: PathBuf,
    source: PointsOrFile,
    labels: Labels,
    confidence: Option<PyReadonlyArray1<f32>>,
) -> PyResult<()> {
    let source = match source {
        PointsOrFile::Points(points) => Source::Arrays(points.copied()?),
        PointsOrFile::File(path) => Source::File(path),
    };
    let (labels, confidence) = (
        labels.copied()?,
        confidence.map(|array| array.to_vec()).transpose()?,
    );
    call(py, move |_| {
        arrays::write(&path, source, labels, confidence)
    })
}

#[pyfunction]
pub fn scenes(py: Python, catalogues: Vec<PathBuf>) -> PyResult<Vec<String>> {
    call(py, move |_| arrays::scene_names(&catalogues))
}

#[pyclass(frozen, module = "pointbench._native")]
pub struct Scene(Arc<LoadedScene>);

#[pymethods]
impl Scene {
    #[new]
    fn new(
        py: Python,
        name: String,
        data_dir: Option<PathBuf>,
        catalogues: Vec<PathBuf>,
        settings: Settings,
    ) -> PyResult<Self> {
        let scene = call(py, move |_| {
            LoadedScene::load(&name, data_dir.as_deref(), &catalogues, &settings)
        })?;
        Ok(Self(scene.into()))
    }

    fn cloud<'py>(&self, py: Python<'py>) -> PyResult<CloudArrays<'py>> {
        let scene = self.0.clone();
        cloud_arrays(py, call(py, move |_| Ok(scene.cloud()))?)
    }

    fn draw<'py>(
        &self,
        py: Python<'py>,
        seed: u64,
        settings: Settings,
    ) -> PyResult<(Vector<'py, i64>, Vector<'py, u8>)> {
        let scene = self.0.clone();
        let (indices, classes) = call(py, move |_| scene.draw(seed, &settings))?;
        Ok((indices.into_pyarray(py), classes.into_pyarray(py)))
    }
}
