//! Scenes that are frames of a SemanticKITTI sequence, merged by their poses.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;

use super::classes::ClassMap;
use super::files::require;
use super::labelled::Labelled;
use crate::cloud::Pose;
use crate::datasets::unlabelled::Unlabelled;
use crate::datasets::{DatasetError, Scene};
use crate::formats::FormatError;
use crate::formats::kitti::{Calibration, read_poses, read_scan};

/// The codes of `unlabeled` and `outlier`.
const VOID: [u32; 2] = [0, 1];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::datasets) struct Source {
    pub folder: PathBuf,
    pub frames: Vec<usize>,
    classes: ClassMap,
}

pub(super) struct Files {
    folder: PathBuf,
    calibration: PathBuf,
    poses: PathBuf,
    frames: Vec<Frame>,
}

struct Frame {
    scan: PathBuf,
    labels: PathBuf,
    image: PathBuf,
}

impl Source {
    pub(super) fn locate(&self, data_dir: &Path) -> Result<Files, DatasetError> {
        let folder = require(data_dir.join(&self.folder))?;
        let frame = |number: &usize| {
            let file = |kind, extension| {
                require(folder.join(kind).join(format!("{number:06}.{extension}")))
            };
            Ok::<_, DatasetError>(Frame {
                scan: file("velodyne", "bin")?,
                labels: file("labels", "label")?,
                image: file("image_2", "png")?,
            })
        };
        Ok(Files {
            calibration: require(folder.join("calib.txt"))?,
            poses: require(folder.join("poses.txt"))?,
            frames: self.frames.iter().map(frame).collect::<Result<_, _>>()?,
            folder,
        })
    }

    /// The world's frame is the scanner's at the start of the sequence, so z is up.
    pub(super) fn load(
        &self,
        name: &str,
        data_dir: &Path,
        unlabelled: Unlabelled,
    ) -> Result<Scene, DatasetError> {
        let files = self.locate(data_dir)?;
        let calibration = Calibration::read(&files.calibration)?;
        let poses = self.reference_to_world(&files.poses, &calibration)?;

        let read = |frame: &Frame| read_scan(&frame.scan, &frame.labels);
        let scans: Vec<_> = files.frames.par_iter().map(read).collect();
        let mut labelled = Labelled::new(unlabelled);
        for (scan, pose) in scans.into_iter().zip(&poses) {
            let to_world = calibration.scanner_to_reference.then(pose);
            labelled.extend(
                self.classes
                    .classify(scan?, &VOID)
                    .map(|(mut record, class)| {
                        record.position = to_world.apply(record.position);
                        (record, class)
                    }),
            );
        }
        let scene = labelled.into_scene(name, &self.classes, &files.folder)?;

        let cloud_to_world = Pose::translation(scene.cloud().origin);
        let camera = |(frame, pose): (&Frame, &Pose)| {
            calibration.camera(&frame.image, cloud_to_world.then(&pose.inverse()))
        };
        let cameras = files
            .frames
            .iter()
            .zip(&poses)
            .map(camera)
            .collect::<Result<_, _>>()?;
        Ok(scene.with_cameras(cameras))
    }

    /// The pose of the reference camera in each of the frames.
    fn reference_to_world(
        &self,
        file: &Path,
        calibration: &Calibration,
    ) -> Result<Vec<Pose>, FormatError> {
        let poses = read_poses(file)?;
        let pose = |&number: &usize| {
            let absent = || {
                FormatError::content(
                    file,
                    format!("it has {} poses, and none for frame {number}", poses.len()),
                )
            };
            Ok(poses
                .get(number)
                .ok_or_else(absent)?
                .then(&calibration.scanner_to_reference.inverse()))
        };
        self.frames.iter().map(pose).collect()
    }
}
