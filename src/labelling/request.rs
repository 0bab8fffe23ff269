//! What `label` and `suggest` share: checking a request, and loading its cloud.

use std::path::{Path, PathBuf};

use super::clicks::Clicks;
use super::error::{LabelError, check_class_count};
use super::scan::Scan;
use super::snap::snap;
use crate::cloud::Camera;
use crate::datasets::in_view;
use crate::engine::{
    Context, LabelledPoint, MethodEntry, MethodError, Output, Params, Prepared, Resources,
    SceneInfo, Settings, Task, execute,
};
use crate::formats::{Axes, Code, FormatError, Label, PointFile, Purpose, Transform, cameras};

/// A cloud, and how to label it.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// A file in any format that [`PointFile`] reads.
    pub cloud: &'a Path,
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
    /// Keys of the method, and their values.
    pub settings: &'a [(String, String)],
    /// Where the method finds training data and weights.
    pub resources: &'a Resources,
    /// The seed, the device, the progress bar, and the receiver of notes to the user.
    pub context: &'a Context<'a>,
}

/// A request that has been checked as far as it can be without reading the cloud.
pub(super) struct Checked<'a> {
    request: Request<'a>,
    method: Prepared,
    /// In metres with z up, but not yet relative to the cloud's origin.
    cameras: Vec<Camera>,
    pub clicks: Clicks<'a>,
    pub file: PointFile,
}

/// A cloud with all that its method needs.
pub(super) struct Loaded<'a> {
    request: Request<'a>,
    method: Prepared,
    pub scan: Scan,
    pub clicks: Clicks<'a>,
    given: Vec<LabelledPoint>,
    suggested: usize,
}

impl<'a> Request<'a> {
    /// The files that no output may replace.
    pub(super) fn inputs(&self) -> Vec<&'a Path> {
        self.clicks
            .iter()
            .map(PathBuf::as_path)
            .chain([self.cloud])
            .chain(self.cameras)
            .collect()
    }

    pub(super) fn failed(&self, error: MethodError) -> LabelError {
        LabelError::Method(self.method.name.clone(), error)
    }

    /// The method's defaults, with the user's settings.
    pub(super) fn params(&self) -> Result<Params, LabelError> {
        let declared = self
            .method
            .parameters_with(self.settings.iter().map(|(key, _)| key.as_str()));
        let params =
            Params::defaults(&declared, &Settings::new()).with(self.settings.iter().cloned());
        params.map_err(|error| LabelError::Setting(self.method.name.clone(), error))
    }

    pub(super) fn prepare(
        &self,
        classes: &[Label],
        has_photographs: bool,
    ) -> Result<Prepared, LabelError> {
        let scene = SceneInfo {
            has_photographs,
            ..SceneInfo::new(classes.iter().map(|class| &class.name))
        };
        let prepared = self.method.prepare(&self.params()?, scene, self.resources);
        prepared.map_err(|error| self.failed(error))
    }

    pub(super) fn open_cloud(&self) -> Result<PointFile, LabelError> {
        let file = PointFile::open(self.cloud, Purpose::Points)?;
        if let Some(note) = file.remark() {
            self.context.note(&note);
        }
        Ok(file)
    }

    /// In metres with z up, but not yet relative to the origin of the cloud in `file`.
    pub(super) fn read_cameras(&self, file: &PointFile) -> Result<Vec<Camera>, LabelError> {
        let read = |path| cameras::read(path, Transform::new(file.units(), self.axes));
        Ok(self.cameras.map(read).transpose()?.unwrap_or_default())
    }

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

    /// Reads the clicks and the cloud's header, and prepares the method.
    pub(super) fn check(self) -> Result<Checked<'a>, LabelError> {
        self.params()?;
        let file = self.open_cloud()?;
        if self.clicks.is_empty() && self.method.needs_labels {
            return Err(LabelError::NoClicks(self.method.name.clone()));
        }
        let mut clicks = Clicks::read(
            self.clicks,
            self.label_field,
            (file.units(), self.axes),
            self.context.on_note,
        )?;
        let cameras = self.read_cameras(&file)?;
        let method = self.prepare(&clicks.classes, !cameras.is_empty())?;
        if clicks.list.is_empty() {
            clicks.classes = own_classes(&method, self.cloud)?;
        }
        Ok(Checked {
            request: self,
            method,
            cameras,
            clicks,
            file,
        })
    }
}

/// The classes of a `method` that has no clicks on `cloud` to take them from.
pub(super) fn own_classes(method: &Prepared, cloud: &Path) -> Result<Vec<Label>, LabelError> {
    check_class_count(cloud, method.classes.len())?;
    let label = |name: &String| Label {
        name: Code::Word(name.clone()),
        number: None,
    };
    Ok(method.classes.iter().map(label).collect())
}

impl<'a> Checked<'a> {
    /// Reads the cloud, and finds the clicks in it.
    pub fn load(self) -> Result<Loaded<'a>, LabelError> {
        let Self {
            request,
            method,
            cameras,
            clicks,
            file,
        } = self;
        let scan = request.read_scan(file, cameras)?;
        let given = snap(&clicks, &scan)?;
        // Several clicks can fall on one point.
        let suggested = clicks.suggested.min(given.len());
        Ok(Loaded {
            request,
            method,
            scan,
            clicks,
            given,
            suggested,
        })
    }
}

impl Loaded<'_> {
    pub fn task(&self) -> Task<'_> {
        Task {
            cloud: &self.scan.cloud,
            classes: &self.method.classes,
            labelled: &self.given,
            suggested: self.suggested,
        }
    }

    pub fn run(&self, wants_artifacts: bool) -> Result<Output, LabelError> {
        let context = Context {
            wants_artifacts,
            ..self.request.context.clone()
        };
        if self.given.is_empty() && self.request.method.needs_labels {
            // The clicks file has nothing but fixed regions.
            return Ok(self.scan.cloud.points.iter().map(|_| None).collect());
        }
        context.progress().start("labelling", 1);
        let execution = execute(&self.method, &self.task(), &context);
        Ok(execution
            .map_err(|error| self.request.failed(error))?
            .output)
    }
}
