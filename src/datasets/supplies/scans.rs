//! Images of SemanticKITTI, annotated by projecting the labels of their own scans.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::codes::{Names, classes_by_code};
use super::{files_in, spread};
use crate::algorithms::projection::{Blocks, Lens, drop_hidden};
use crate::cloud::{Camera, Image};
use crate::formats::kitti::{Calibration, read_scan};
use crate::formats::{FormatError, image};
use crate::methods::Annotated;

pub const FOLDER: &str = "semantickitti/sequences";
/// The publisher's training sequences, without 00, which is scored. 08 is for tuning.
const SEQUENCES: [&str; 9] = ["01", "02", "03", "04", "05", "06", "07", "09", "10"];
const NAMES: &Names = &[
    ("car", &[10, 252]),
    ("tree", &[70, 71]),
    ("vegetation", &[70, 71]),
    ("ground", &[40, 44, 48, 49, 60, 72]),
    ("pole", &[80]),
    ("streetlight", &[80]),
    ("building", &[50]),
];

/// Up to `most` labelled frames of the training sequences in `folder`, other than the scene's `own`.
pub fn read(
    folder: &Path,
    own: Option<&OsStr>,
    classes: &[String],
    most: usize,
) -> Result<Vec<Annotated>, FormatError> {
    let mut frames = Vec::new();
    for name in SEQUENCES
        .into_iter()
        .filter(|&name| own != Some(name.as_ref()))
    {
        let sequence = folder.join(name);
        if sequence.join("labels").is_dir() {
            let labels = files_in(&sequence.join("labels"), &["label"])?;
            frames.extend(labels.into_iter().map(|labels| (sequence.clone(), labels)));
        }
    }
    let by_code = classes_by_code(NAMES, classes);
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
        let mut sights = blocks.project(&points, &Lens::new(viewpoint), 0.0..f64::INFINITY);
        // The scanner stands higher than the camera, and sees over things.
        drop_hidden(&viewpoint, &mut sights);
        let mut mask = Image::filled(viewpoint.size, None);
        for sight in sights {
            mask[sight.pixel] = by_code.get(&scan[sight.point as usize].1).copied();
        }
        Ok(Annotated {
            image: image::develop(&photo)?,
            mask,
        })
    };
    let found: Vec<_> = spread(&frames, most).par_iter().map(annotate).collect();
    found.into_iter().collect()
}
