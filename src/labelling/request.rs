//! What `label`, `train` and `suggest` share: a request, its files and its method.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::clicks::Clicks;
use super::codes;
use super::error::{LabelError, check_class_count};

use super::scan::Scan;

use crate::cloud::{Camera, Cloud};
use crate::datasets::in_view;
use crate::engine::{
    Context, MethodEntry, MethodError, Model, Params, Prepared, Resources, SceneInfo, Settings,
};
use crate::formats::{
    Axes, Code, FormatError, Label, OutputFormat, PointFile, Purpose, Transform, cameras,
};
use crate::support::files::check_output;

/// The default of [`Request::max_points`]. `multiscale` needs about 3 GB for so many.
pub const MAX_POINTS: usize = 6_000_000;

/// A model, and where it is from.
pub struct ModelFile {
    pub(super) path: PathBuf,
    pub(super) model: Arc<Model>,
}

impl ModelFile {
    /// Reads and checks it.
    pub fn read(path: &Path) -> Result<Self, LabelError> {
        Ok(Self {
            path: path.to_owned(),
            model: Model::read(path)?.into(),
        })
    }

    /// Writes it, but not under the name of a cloud.
    pub fn write(&self, path: &Path) -> Result<(), LabelError> {
        check_model_output(path, &[])?;
        Ok(self.model.write(path)?)
    }

    /// The name of its method.
    pub fn method(&self) -> &str {
        &self.model.method
    }

    /// The name of each class.
    pub fn classes(&self) -> &[String] {
        &self.model.classes
    }
}

impl From<Model> for ModelFile {
    fn from(model: Model) -> Self {
        Self {
            path: PathBuf::new(),
            model: model.into(),
        }
    }
}

/// Checks that a model can be written to `output`, which is none of the `inputs`.
pub(super) fn check_model_output(output: &Path, inputs: &[&Path]) -> Result<(), FormatError> {
    check_output(output, inputs)?;
    if OutputFormat::of(output).is_ok() {
        let cause = "that is the name of a cloud; give the model one such as `survey.model`";
        return Err(FormatError::content(output, cause));
    }
    Ok(())
}

/// Clouds, and how to label them.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// At least one file in a format that [`PointFile`] reads. `label` and `train` take folders too, and the others only the first.
    pub clouds: &'a [PathBuf],
    /// Files of labelled points. There may be none if the method needs no labels.
    pub clicks: &'a [PathBuf],
    /// The column or property of the clicks' labels, if it is not the usual one.
    pub label_field: Option<&'a str>,
    /// The units and the vertical axis of the cloud, its clicks and its cameras.
    pub axes: Axes,
    /// A [camera file](crate::formats::cameras), if there are photographs of the cloud.
    pub cameras: Option<&'a Path>,
    /// The method.
    pub method: &'a MethodEntry,
    /// A model of that method, in place of clicks and keys.
    pub model: Option<&'a ModelFile>,
    /// The classes whose points `label` leaves as they are, and to which it adds none.
    pub preserve: &'a [String],
    /// A larger cloud is worked through in pieces.
    pub max_points: usize,
    /// Keys of the method, and their values.
    pub settings: &'a [(String, String)],
    /// Where the method finds training data and weights.
    pub resources: &'a Resources,
    /// The seed, the device, the progress bar, and the receiver of notes to the user.
    pub context: &'a Context<'a>,
}

impl<'a> Request<'a> {
    /// The first of the clouds.
    pub fn cloud(&self) -> &'a Path {
        &self.clouds[0]
    }

    /// The files that no output may replace.
    pub(super) fn inputs(&self) -> Vec<&'a Path> {
        self.clicks
            .iter()
            .map(PathBuf::as_path)
            .chain(self.clouds.iter().map(PathBuf::as_path))
            .chain(self.model.map(|file| &*file.path))
            .chain(self.cameras)
            .collect()
    }

    pub(super) fn failed(&self, cause: MethodError) -> LabelError {
        // A model that is only in memory has an empty path.
        let file = self.model.filter(|file| file.path != Path::new(""));
        LabelError::Method {
            method: self.method.name.clone(),
            model: file.map(|file| file.path.clone()),
            cause,
        }
    }

    /// A cloud's own classes are read to be preserved and counted. `label_field` is that of the clicks, if there are any.
    pub(super) fn purpose(&self) -> Purpose<'a> {
        Purpose::AnyLabels(self.label_field.filter(|_| self.clicks.is_empty()))
    }

    /// Whether a piece can be labelled without the clicks that lie elsewhere.
    pub(super) fn can_work_in_pieces(&self) -> bool {
        self.method.has_model || self.clicks.is_empty()
    }

    /// The clicks on a cloud like this `file`.
    pub(super) fn read_clicks(&self, file: &PointFile) -> Result<Clicks<'a>, LabelError> {
        let field = self.label_field;
        Clicks::read(
            self.clicks,
            field,
            (file.units(), self.axes),
            self.context.on_note,
        )
    }

    /// In metres with z up, but not yet relative to the origin of a cloud.
    pub(super) fn read_cameras(&self, file: &PointFile) -> Result<Vec<Camera>, FormatError> {
        let read = |path| cameras::read(path, Transform::new(file.units(), self.axes));
        self.cameras.map_or(Ok(Vec::new()), read)
    }

    /// Reads the cloud in `file`, and gives it its `cameras`.
    pub(super) fn read_scan(
        &self,
        file: PointFile,
        cameras: Vec<Camera>,
    ) -> Result<Scan, LabelError> {
        self.context.progress().start("reading", 1);
        let mut scan = Scan::read(file, self.axes, self.context.on_note)?;
        let origin = scan.cloud.origin;
        scan.cloud.cameras = cameras
            .into_iter()
            .map(|camera| camera.in_cloud_at(origin))
            .collect();
        if let Some(file) = self
            .cameras
            .filter(|_| !in_view(&scan.cloud).contains(&true))
        {
            let cause =
                "no point of the cloud falls into any image: check `position` and `rotation`";
            return Err(FormatError::content(file, cause).into());
        }
        Ok(scan)
    }

    /// Refuses a request that has nothing to learn from.
    pub(super) fn check_clicks(&self) -> Result<(), LabelError> {
        if self.clicks.is_empty() && self.model.is_none() && self.method.needs_labels {
            return Err(LabelError::NoClicks(self.method.name.clone()));
        }
        Ok(())
    }

    /// The method's keys, with the user's values.
    pub(super) fn params(&self) -> Result<Params, LabelError> {
        let declared =
            (self.method).parameters_with(self.settings.iter().map(|(key, _)| key.as_str()));
        let params =
            Params::defaults(&declared, &Settings::new()).with(self.settings.iter().cloned());
        params.map_err(|error| LabelError::Setting(self.method.name.clone(), error))
    }

    /// Prepares the method for these `classes`. If there are none, it names its own.
    pub(super) fn prepare_for(&self, classes: &[Label]) -> Result<Prepared, LabelError> {
        let scene = SceneInfo {
            has_photographs: self.cameras.is_some(),
            ..SceneInfo::new(classes.iter().map(|class| &class.name))
        };
        let method = match self.model {
            Some(file) => self
                .method
                .prepare_model(file.model.clone(), self.resources),
            None => self.method.prepare(&self.params()?, scene, self.resources),
        };
        method.map_err(|error| self.failed(error))
    }

    /// Prepares the method, and completes the classes of `clicks`: the method's, and then any other preserved ones.
    pub(super) fn prepare(&self, clicks: &mut Clicks) -> Result<Prepared, LabelError> {
        if clicks.list.is_empty() {
            clicks.classes.clear();
        } else {
            self.add_preserved(&mut clicks.classes);
        }
        check_class_count(self.cloud(), clicks.classes.len())?;
        let method = self.prepare_for(&clicks.classes)?;
        if clicks.list.is_empty() {
            let label = |name: &String| Label {
                name: Code::Word(name.clone()),
                number: None,
            };
            clicks.classes = match self.model {
                Some(file) => codes::of_model(&file.model),
                None => method.classes.iter().map(label).collect(),
            };
            self.add_preserved(&mut clicks.classes);
        }
        check_class_count(self.cloud(), clicks.all_classes().len())?;
        Ok(method)
    }

    /// The keys with the one that `method` chooses for `cloud`, if it chooses any. It must then be prepared again.
    pub(super) fn settings_for(
        &self,
        method: &Prepared,
        cloud: &Cloud,
    ) -> Result<Option<Vec<(String, String)>>, LabelError> {
        let chosen = method
            .setting_for(cloud, self.context)
            .map_err(|error| self.failed(error))?;
        Ok(chosen.map(|chosen| {
            let others = self.settings.iter().filter(|(key, _)| *key != chosen.0);
            others.chain([&chosen]).cloned().collect()
        }))
    }
}
