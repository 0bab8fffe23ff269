//! The camera file, by which users bring their own photographs. `docs/cameras.md` describes it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::rows::LARGEST_COORDINATE;
use super::{FormatError, image};
use crate::cloud::{Camera, Pose, Viewpoint};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    camera: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    image: PathBuf,
    size: Option<[usize; 2]>,
    focal: [f64; 2],
    centre: [f64; 2],
    #[serde(default)]
    distortion: [f64; 5],
    position: [f64; 3],
    /// From the camera's axes to the cloud's, row by row.
    rotation: [[f64; 3]; 3],
}

/// Reads the cameras of the file at `path` and the headers of their images. Their poses are for a cloud
/// whose origin is zero: see [`Camera::in_cloud_at`].
pub fn read(path: &Path) -> Result<Vec<Camera>, FormatError> {
    let File { camera: entries } = super::toml::read(path)?;
    if entries.is_empty() {
        return Err(FormatError::content(path, "it has no [[camera]]"));
    }
    let camera = |(entry, number): (Entry, usize)| {
        let file = path.with_file_name("").join(&entry.image);
        let fault = |cause: &dyn std::fmt::Display| {
            let name = entry.image.display();
            FormatError::content(path, format!("camera {number} ({name}): {cause}"))
        };
        let (photo, size) = image::open(&file).map_err(|cause| fault(&cause))?;
        let viewpoint = entry.viewpoint(size);
        Ok(Camera {
            photo,
            viewpoint: viewpoint.map_err(|cause| fault(&cause))?,
        })
    };
    entries.into_iter().zip(1..).map(camera).collect()
}

impl Entry {
    fn viewpoint(&self, size: [usize; 2]) -> Result<Viewpoint, String> {
        let rows = self.rotation.map(|[a, b, c]| [a, b, c, 0.0]);
        let [[a, b, c], [d, e, f], [g, h, i]] = self.rotation;
        let determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g);
        let is_inside = |axis: usize| (0.0..size[axis] as f64).contains(&self.centre[axis]);
        let is_near = |at: &f64| at.abs() <= LARGEST_COORDINATE;
        let [width, height] = size;
        let demands = [
            (
                self.size.is_none_or(|stated| stated == size),
                format!("`size` must be that of the image, [{width}, {height}]"),
            ),
            (
                self.focal.iter().all(|focal| (1.0..1e7).contains(focal)),
                "`focal` must be two lengths in pixels, of at least 1".to_owned(),
            ),
            (
                is_inside(0) && is_inside(1),
                format!("`centre` must lie within the image of {width} × {height} pixels"),
            ),
            (
                self.distortion.iter().all(|term| term.is_finite()),
                "`distortion` must be finite".to_owned(),
            ),
            (
                self.position.iter().all(is_near),
                format!("`position` must be finite within ±{LARGEST_COORDINATE:e}"),
            ),
            (
                Pose(rows).is_rigid() && determinant > 0.0,
                "`rotation` must be a rotation: orthonormal to three decimals, and no mirror"
                    .to_owned(),
            ),
        ];
        if let Some((_, demand)) = demands.into_iter().find(|(is_met, _)| !is_met) {
            return Err(demand);
        }
        let to_eye = Pose::translation(self.position.map(|at| -at));
        Ok(Viewpoint {
            size,
            focal: self.focal,
            centre: self.centre,
            distortion: self.distortion,
            cloud_to_camera: to_eye.then(&Pose(rows).inverse()),
        })
    }
}
