//! What `label` and `suggest` share: checking a request, and running its method.

use std::path::{Path, PathBuf};

use super::clicks::Clicks;
use super::scan::Scan;
use super::snap::snap;
use super::{LabelError, Remarks, check_class_count};
use crate::algorithms::projection::Blocks;
use crate::cloud::{Camera, Cloud};
use crate::formats::{Code, FormatError, Label, PointFile, Purpose, cameras};
use crate::methods::{
    Context, LabelledPoint, Method, MethodError, Output, Params, SceneDefaults, Task,
};

/// Those of the outdoor scenes.
const DEFAULTS: SceneDefaults = SceneDefaults {
    radius: 1.0,
    labels: 15,
};

/// A cloud, and how to label it.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// A file in any format that [`PointFile`] reads.
    pub cloud: &'a Path,
    /// Files of labelled points. A method with [classes of its own](Method::own_classes) needs none.
    pub clicks: &'a [PathBuf],
    /// A [camera file](crate::formats::cameras), if there are photographs of the cloud.
    pub cameras: Option<&'a Path>,
    /// The method.
    pub method: &'a dyn Method,
    /// Keys of the method, and their values.
    pub settings: &'a [(String, String)],
    /// The seed, the device and the progress bar.
    pub context: &'a Context,
    /// Receives what the user should know.
    pub remark: Remarks<'a>,
}

/// A request that has been checked as far as it can be without reading the cloud.
pub(super) struct Job<'a> {
    request: Request<'a>,
    params: Params,
    clicks: Clicks<'a>,
    /// In the coordinates of the cloud's file.
    cameras: Vec<Camera>,
    names: Vec<String>,
    pub file: PointFile,
}

/// A cloud with all that its method needs.
pub(super) struct Loaded<'a> {
    request: Request<'a>,
    pub params: Params,
    pub scan: Scan,
    pub names: Vec<String>,
    pub given: Vec<LabelledPoint>,
    suggested: usize,
}

impl<'a> Request<'a> {
    pub(super) fn inputs(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        self.clicks
            .iter()
            .map(PathBuf::as_path)
            .chain([self.cloud])
            .chain(self.cameras)
    }

    pub(super) fn failed(&self, error: MethodError) -> LabelError {
        LabelError::Method(self.method.name(), error)
    }
}

impl<'a> Job<'a> {
    pub fn new(request: Request<'a>) -> Result<Self, LabelError> {
        let (method, failed) = (request.method, |error| request.failed(error));
        let defaults = Params::defaults(&method.parameters(), DEFAULTS);
        let params = (request.settings.iter())
            .try_fold(defaults, |params, (key, value)| params.with(key, value))
            .map_err(|error| LabelError::Setting(method.name(), error))?;
        let file = PointFile::open(request.cloud, Purpose::Points)?;
        if let Some(remark) = file.remark() {
            (request.remark)(&remark);
        }
        let mut clicks = Clicks::read(request.clicks, request.remark)?;
        if request.clicks.is_empty() {
            let names = method.own_classes(&params).map_err(failed)?;
            let names = names.ok_or(LabelError::NoClicks(method.name()))?;
            check_class_count(request.cloud, names.len())?;
            let label = |name| Label {
                name: Code::Word(name),
                number: None,
            };
            clicks.classes = names.into_iter().map(label).collect();
        }
        let names = Vec::from_iter(clicks.classes.iter().map(|class| class.name.to_string()));
        method.check_inputs(&params, &names).map_err(failed)?;
        let cameras = request.cameras.map(cameras::read).transpose()?;
        Ok(Self {
            cameras: cameras.unwrap_or_default(),
            request,
            params,
            clicks,
            names,
            file,
        })
    }

    pub fn classes(&self) -> &[Label] {
        &self.clicks.classes
    }

    /// Reads the cloud, and finds the clicks in it.
    pub fn load(self) -> Result<Loaded<'a>, LabelError> {
        self.request.context.progress().start("reading", 1);
        let mut scan = Scan::read(self.file, self.request.remark)?;
        let origin = scan.cloud.origin;
        scan.cloud.cameras = self
            .cameras
            .into_iter()
            .map(|camera| camera.in_cloud_at(origin))
            .collect();
        let Cloud {
            points, cameras, ..
        } = &scan.cloud;
        if let Some(file) = self.request.cameras {
            let viewpoints = cameras.iter().map(|camera| camera.viewpoint);
            if !Blocks::new(points, Blocks::STREET_SIDE)
                .in_view(points, viewpoints)
                .contains(&true)
            {
                let cause =
                    "no point of the cloud falls into any image: check `position` and `rotation`";
                return Err(FormatError::content(file, cause).into());
            }
        }
        let given = snap(&self.clicks, &scan)?;
        Ok(Loaded {
            request: self.request,
            params: self.params,
            // Several clicks can fall on one point.
            suggested: self.clicks.suggested.min(given.len()),
            given,
            scan,
            names: self.names,
        })
    }
}

impl Loaded<'_> {
    pub fn task(&self) -> Task<'_> {
        Task {
            cloud: &self.scan.cloud,
            classes: &self.names,
            labelled: &self.given,
            suggested: self.suggested,
        }
    }

    pub fn run(&self) -> Result<Output, LabelError> {
        let (request, task) = (self.request, self.task());
        request.context.progress().start("labelling", 1);
        let output = (request.method.run(&task, &self.params, request.context))
            .map_err(|error| request.failed(error))?;
        if output.answers(&task) {
            Ok(output)
        } else {
            Err(request.failed(MethodError::failed(
                "its output does not suit the points and the classes",
            )))
        }
    }
}
