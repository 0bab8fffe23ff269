//! Scenes that are frames of a SemanticKITTI sequence, merged by their poses.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;

use super::classes::ClassMap;
use super::labelled::Labelled;
use super::{Dataset, DatasetError, Scene};
use crate::cloud::Pose;
use crate::formats::FormatError;
use crate::formats::kitti::{Calibration, read_poses, read_scan};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    folder: PathBuf,
    frames: Vec<usize>,
    classes: ClassMap,
}

struct Frame {
    scan: PathBuf,
    labels: PathBuf,
    image: PathBuf,
    reference_to_world: Pose,
}

impl Source {
    /// The world's frame is the scanner's at the start of the sequence, so z is up.
    pub(super) fn load(&self, dataset: &Dataset, data_dir: &Path) -> Result<Scene, DatasetError> {
        let folder = dataset.require(data_dir.join(&self.folder))?;
        let calibration = Calibration::read(&dataset.require(folder.join("calib.txt"))?)?;
        let frames = self.frames(dataset, &folder, &calibration)?;

        let read = |frame: &Frame| read_scan(&frame.scan, &frame.labels);
        let scans: Vec<_> = frames.par_iter().map(read).collect();
        let mut labelled = Labelled::default();
        for (frame, scan) in frames.iter().zip(scans) {
            let to_world = calibration
                .scanner_to_reference
                .then(&frame.reference_to_world);
            labelled.extend(self.classes.classify(scan?).map(|(mut record, class)| {
                record.position = to_world.apply(record.position);
                (record, class)
            }));
        }
        let scene = labelled.into_scene(dataset, &self.classes, &folder)?;

        let cloud_to_world = Pose::translation(scene.cloud().origin);
        let camera = |frame: &Frame| {
            calibration.camera(
                &frame.image,
                cloud_to_world.then(&frame.reference_to_world.inverse()),
            )
        };
        let cameras = frames.iter().map(camera).collect::<Result<_, _>>()?;
        Ok(scene.with_cameras(cameras))
    }

    fn frames(
        &self,
        dataset: &Dataset,
        folder: &Path,
        calibration: &Calibration,
    ) -> Result<Vec<Frame>, DatasetError> {
        let poses_file = dataset.require(folder.join("poses.txt"))?;
        let poses = read_poses(&poses_file)?;
        let frame = |&number: &usize| {
            let file = |kind, extension| {
                dataset.require(folder.join(kind).join(format!("{number:06}.{extension}")))
            };
            let pose = poses.get(number).ok_or_else(|| {
                let cause = format!("it has {} poses, and none for frame {number}", poses.len());
                FormatError::content(&poses_file, cause)
            })?;
            Ok(Frame {
                scan: file("velodyne", "bin")?,
                labels: file("labels", "label")?,
                image: file("image_2", "png")?,
                reference_to_world: pose.then(&calibration.scanner_to_reference.inverse()),
            })
        };
        self.frames.iter().map(frame).collect()
    }
}
