//! Labels and models.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pointbench::arrays::{self, AxisNames, ModelFile, Noted, Predicted};
use pyo3::prelude::*;

use crate::call::call;
use crate::convert::{Labels, Points, Settings, Vector};

#[derive(FromPyObject)]
pub struct Options {
    method: Option<String>,
    settings: Settings,
    seed: u64,
    axes: AxisNames,
    device: String,
    data_dir: Option<PathBuf>,
    python: Option<PathBuf>,
}

impl From<Options> for arrays::Options {
    fn from(options: Options) -> Self {
        Self {
            method: options.method,
            settings: options.settings,
            seed: options.seed,
            axes: options.axes,
            device: options.device,
            data_dir: options.data_dir,
            python: options.python,
        }
    }
}

/// The classes, the labels, the confidences and the notes.
type Answer<'py> = (Vec<String>, Vector<'py, i32>, Vector<'py, f32>, Vec<String>);

fn answer(py: Python<'_>, (predicted, notes): Noted<Predicted>) -> Answer<'_> {
    (
        predicted.classes,
        predicted.labels.into_pyarray(py),
        predicted.confidences.into_pyarray(py),
        notes,
    )
}

#[pyfunction]
pub fn label<'py>(
    py: Python<'py>,
    points: Points,
    indices: PyReadonlyArray1<i64>,
    names: Labels,
    options: Options,
) -> PyResult<Answer<'py>> {
    let (points, indices, names) = (points.copied()?, indices.to_vec()?, names.copied()?);
    let result = call(py, move |progress| {
        arrays::label(points, &indices, names, &options.into(), progress)
    })?;
    Ok(answer(py, result))
}

#[pyfunction]
pub fn train(
    py: Python,
    clouds: Vec<(Points, Labels)>,
    options: Options,
) -> PyResult<Noted<Model>> {
    let copied = |(points, labels): &(Points, Labels)| Ok((points.copied()?, labels.copied()?));
    let clouds = clouds.iter().map(copied).collect::<PyResult<_>>()?;
    let (model, notes) = call(py, move |progress| {
        arrays::train(clouds, &options.into(), progress)
    })?;
    Ok((Model(Arc::new(model.into())), notes))
}

#[pyclass(frozen, module = "pointbench._native")]
pub struct Model(Arc<ModelFile>);

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self(call(py, move |_| Ok(ModelFile::read(&path)?))?.into()))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let file = self.0.clone();
        call(py, move |_| Ok(file.write(&path)?))
    }

    fn method(&self) -> &str {
        self.0.method()
    }

    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        points: Points,
        options: Options,
    ) -> PyResult<Answer<'py>> {
        let (model, points) = (self.0.clone(), points.copied()?);
        let result = call(py, move |progress| {
            arrays::predict(&model, points, &options.into(), progress)
        })?;
        Ok(answer(py, result))
    }
}
