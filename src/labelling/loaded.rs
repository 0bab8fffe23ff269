//! A request on one cloud that is held in memory.

use super::clicks::Clicks;
use super::error::LabelError;
use super::existing::Existing;
use super::labeller::{Known, Labeller, Labels};
use super::request::Request;
use super::scan::Scan;
use super::snap::{Snapped, snap};
use crate::cloud::Camera;
use crate::engine::{Context, LabelledPoint, Output, Prepared, Task, execute};
use crate::formats::PointFile;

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
    pub snapped: Vec<Snapped>,
    given: Vec<LabelledPoint>,
}

impl<'a> Request<'a> {
    /// Reads the clicks and the cloud's header, and prepares the method.
    pub(super) fn check(self) -> Result<Checked<'a>, LabelError> {
        self.check_file(PointFile::open(self.cloud(), self.purpose())?)
    }

    /// The same for a cloud that is open already.
    pub(super) fn check_file(self, file: PointFile) -> Result<Checked<'a>, LabelError> {
        self.params()?;
        if let Some(note) = file.remark() {
            self.context.note(&note);
        }
        self.check_clicks()?;
        let clicks = self.read_clicks(&file)?;
        self.check_with(file, clicks)
    }

    /// The same once the clicks have been read.
    pub(super) fn check_with(
        self,
        file: PointFile,
        mut clicks: Clicks<'a>,
    ) -> Result<Checked<'a>, LabelError> {
        let cameras = self.read_cameras(&file)?;
        let method = self.prepare(&mut clicks)?;
        Ok(Checked {
            request: self,
            method,
            cameras,
            clicks,
            file,
        })
    }
}

impl<'a> Checked<'a> {
    /// Reads the cloud, and finds the clicks in it.
    pub fn load(self) -> Result<Loaded<'a>, LabelError> {
        let Self {
            request,
            mut method,
            cameras,
            mut clicks,
            file,
        } = self;
        let scan = request.read_scan(file, cameras)?;
        if let Some(settings) = &request.settings_for(&method, &scan.cloud)? {
            method = Request {
                settings,
                ..request
            }
            .prepare(&mut clicks)?;
        }
        request.check_preserved(&[&scan.labels], &clicks.classes)?;
        let snapped = snap(&clicks, &scan)?;
        Ok(Loaded {
            given: snapped.iter().map(|click| click.point).collect(),
            request,
            method,
            scan,
            clicks,
            snapped,
        })
    }
}

impl Loaded<'_> {
    pub fn task(&self) -> Task<'_> {
        Task {
            cloud: &self.scan.cloud,
            classes: &self.method.classes,
            labelled: &self.given,
            suggested: 0,
        }
    }

    /// The labels that `label` writes, for the points of the scan.
    pub fn label(&self, wants_artifacts: bool) -> Result<Labels, LabelError> {
        let Self {
            request,
            method,
            scan,
            clicks,
            ..
        } = self;
        let closed = request.preserved(&clicks.classes);
        let existing = Existing::new(&scan.labels, &clicks.classes, &closed);
        let kept = |index| {
            Some(LabelledPoint {
                index,
                class: existing.kept(scan.label_of(index))?,
            })
        };
        let preserved = (0..scan.cloud.points.len()).filter_map(kept).collect();
        let labeller = Labeller {
            request: *request,
            method,
            clicks,
            has_model: request.model.is_some(),
        };
        let context = Context {
            wants_artifacts,
            ..request.context.clone()
        };
        context.progress().start("labelling", 1);
        labeller.label(
            &scan.cloud,
            &Known::new(self.snapped.clone(), preserved, &closed),
            &context,
        )
    }

    /// The method's own answer to the clicks.
    pub fn run(&self) -> Result<Output, LabelError> {
        if self.given.is_empty() && self.request.method.needs_labels {
            return Err(LabelError::NoClicks(self.request.method.name.clone()));
        }
        let context = self.request.context;
        context.progress().start("labelling", 1);
        let execution = execute(&self.method, &self.task(), context);
        Ok(execution
            .map_err(|error| self.request.failed(error))?
            .output)
    }
}
