//! Images of SemanticKITTI, annotated by projecting the labels of their own scans.

use std::path::{Path, PathBuf};

use super::set::{ImageSet, files_in, read_evenly};
use crate::algorithms::projection::{Blocks, Lens, drop_hidden};
use crate::cloud::{Camera, Image, LabelledImage};
use crate::engine::Origin;
use crate::formats::kitti::{Calibration, read_scan};
use crate::formats::{FormatError, image};

/// Up to `max` labelled frames of the sequences of `set`, other than the one that the scene comes from.
pub fn read(
    data_dir: &Path,
    set: &ImageSet,
    scene: &Origin,
    classes: &[String],
    max: usize,
) -> Result<Vec<LabelledImage>, FormatError> {
    let mut frames = Vec::new();
    for name in set
        .sequences
        .iter()
        .filter(|&name| *scene != Origin::Kitti(name.into()))
    {
        let sequence = data_dir.join(&set.folder).join(name);
        if sequence.join("labels").is_dir() {
            let labels = files_in(&sequence.join("labels"), &["label"])?;
            frames.extend(labels.into_iter().map(|labels| (sequence.clone(), labels)));
        }
    }
    let by_code = set.classes.among(classes);
    let annotate = |(sequence, labels): &(PathBuf, PathBuf)| {
        let file = |kind, extension| {
            sequence
                .join(kind)
                .join(labels.file_name().unwrap_or_default())
                .with_extension(extension)
        };
        let calibration = Calibration::read(&sequence.join("calib.txt"))?;
        let Camera { photo, viewpoint } =
            calibration.camera(&file("image_2", "png"), calibration.scanner_to_reference)?;
        let scan = read_scan(&file("velodyne", "bin"), labels)?;
        let points: Vec<_> = scan
            .iter()
            .map(|(record, _)| record.position.map(|at| at as f32))
            .collect();
        let blocks = Blocks::new(&points, Blocks::STREET_SIDE);
        let mut projected = blocks.project(&points, &Lens::new(viewpoint), 0.0..f64::INFINITY);
        // The scanner stands higher than the camera, and sees over things.
        drop_hidden(&viewpoint, &mut projected);
        let mut mask = Image::filled(viewpoint.size, None);
        for hit in projected {
            mask[hit.pixel] = by_code.get(&scan[hit.point as usize].1).copied();
        }
        Ok(LabelledImage {
            image: image::decode(&photo)?,
            mask,
        })
    };
    read_evenly(&frames, max, annotate)
}
