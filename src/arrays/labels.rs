//! `label`, `train` and `label --model`.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use super::clouds::{AxisNames, Names, as_file, axes, check_each};
use super::error::{ArrayError, ensure};
use super::scenes::folders;
use crate::engine::{Context, Model, Registry, Resources};
use crate::formats::{Code, PointArrays};
use crate::labelling::{
    LabelError, MAX_POINTS, ModelFile, Predicted, Request, label_in_memory, train_in_memory,
};
use crate::methods::external::External;
use crate::nn::{Device, DeviceChoice};
use crate::support::names::UnknownName;
use crate::support::progress::Progress;

/// What the options of the commands say.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    /// A built-in method, or a Python file. Without one it is that of the model.
    pub method: Option<String>,
    /// Its keys and their values.
    pub settings: Vec<(String, String)>,
    /// The seed of its random choices.
    pub seed: u64,
    /// The units and the vertical axis.
    pub axes: AxisNames,
    /// As `--device`.
    pub device: String,
    /// As `--data-dir`.
    pub data_dir: Option<PathBuf>,
    /// The interpreter of a Python file, unless `POINTBENCH_PYTHON` names one.
    pub python: Option<PathBuf>,
}

/// A result, and the notes that the command would have printed.
pub type Noted<T> = (T, Vec<String>);

/// Labels all `points`, given the `names` of those with these `indices`. Classes are spelt as they were given.
pub fn label(
    points: PointArrays,
    indices: &[i64],
    names: Names,
    options: &Options,
    progress: &Progress,
) -> Result<Noted<Predicted>, ArrayError> {
    let count = points.positions.len();
    let is_point = |index: &i64| (0..count as i64).contains(index);
    check_each(
        "indices",
        Some(indices),
        names.1.len(),
        is_point,
        &format!("at least 0 and below {count}"),
    )?;
    if let Some(row) = names.1.iter().position(|&number| number < 0) {
        return Err(ArrayError::Invalid(format!(
            "names[{row}] is empty or negative"
        )));
    }
    // As clicks, they choose among points in one place as the command does.
    let clicks = PointArrays {
        positions: indices
            .iter()
            .map(|&index| points.positions[index as usize])
            .collect(),
        ..PointArrays::default()
    };
    let (cloud, spellings) = (as_file(Path::new("xyz"), points, None)?, names.0.clone());
    let clicks = (!indices.is_empty()).then(|| as_file(Path::new("indices"), clicks, Some(names)));
    let clicks = Vec::from_iter(clicks.transpose()?);
    let paths = Vec::from_iter(clicks.iter().map(|file| file.path().to_owned()));
    let (mut predicted, notes) = options.carry_out(None, progress, |request| {
        label_in_memory(
            Request {
                clicks: &paths,
                ..request
            },
            cloud,
            &clicks,
        )
    })?;
    for class in &mut predicted.classes {
        let given = spellings
            .iter()
            .find(|name| Code::parse(name.trim()).to_string() == *class);
        given.inspect(|name| class.clone_from(name));
    }
    Ok((predicted, notes))
}

/// Fits a model to clouds in which some or all points have a label.
pub fn train(
    clouds: Vec<(PointArrays, Names)>,
    options: &Options,
    progress: &Progress,
) -> Result<Noted<Model>, ArrayError> {
    ensure(!clouds.is_empty(), || {
        "there is no cloud to learn from".to_owned()
    })?;
    let file = |(index, (points, names))| {
        as_file(Path::new(&format!("clouds[{index}]")), points, Some(names))
    };
    let files: Vec<_> = clouds
        .into_iter()
        .enumerate()
        .map(file)
        .collect::<Result<_, _>>()?;
    let clouds = &Vec::from_iter(files.iter().map(|file| file.path().to_owned()));
    options.carry_out(None, progress, |request| {
        train_in_memory(Request { clouds, ..request }, files)
    })
}

/// Labels all `points` with a `model`.
pub fn predict(
    model: &ModelFile,
    points: PointArrays,
    options: &Options,
    progress: &Progress,
) -> Result<Noted<Predicted>, ArrayError> {
    let cloud = as_file(Path::new("xyz"), points, None)?;
    options.carry_out(Some(model), progress, |request| {
        label_in_memory(request, cloud, &[])
    })
}

impl Options {
    fn device(&self) -> Result<DeviceChoice, UnknownName> {
        use DeviceChoice::{Auto, Cpu, Cuda, Wgpu};
        let choices = [("auto", Auto), ("cpu", Cpu), ("cuda", Cuda), ("wgpu", Wgpu)];
        let found = choices
            .iter()
            .find(|choice| choice.0 == self.device)
            .map(|choice| choice.1);
        found
            .ok_or_else(|| UnknownName::new("device", &self.device, choices.map(|choice| choice.0)))
    }

    fn carry_out<T>(
        &self,
        model: Option<&ModelFile>,
        progress: &Progress,
        work: impl FnOnce(Request) -> Result<T, LabelError>,
    ) -> Result<Noted<T>, ArrayError> {
        let (registry, given) = (Registry::built_in(), self.method.as_deref());
        // A model holds no code, so only the caller can name a file to run.
        let external = given.and_then(|name| External::python(name, Path::new("")));
        let external = external.map(|(name, file)| file.entry(&name));
        let name = given.or(model.map(ModelFile::method)).unwrap_or_default();
        let method = external.as_ref().map_or_else(|| registry.get(name), Ok);
        let method = method.map_err(|unknown| match given {
            Some(_) => unknown.into(),
            None => ArrayError::Invalid(format!(
                "the model is one of `{name}`, which is not built in; give its file as `method`"
            )),
        })?;
        let notes = RefCell::new(Vec::new());
        let result = work(Request {
            clouds: &["xyz".into()],
            clicks: &[],
            label_field: None,
            axes: axes(&self.axes)?,
            cameras: None,
            method,
            model,
            preserve: &[],
            max_points: MAX_POINTS,
            settings: &self.settings,
            resources: &Resources {
                python: self.python.clone(),
                ..folders(self.data_dir.as_deref())?.resources
            },
            context: &Context {
                device: method.device(&Device::open(self.device()?)?),
                progress: progress.clone(),
                on_note: &|line| notes.borrow_mut().push(line.to_owned()),
                ..Context::new(self.seed)
            },
        })?;
        Ok((result, notes.take()))
    }
}
