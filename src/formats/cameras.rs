//! The camera file, by which users bring their own photographs. `docs/cameras.md` describes it.

use std::path::{Path, PathBuf};

use glam::{DMat3, DVec3};
use serde::Deserialize;

use super::rows::MAX_COORDINATE;
use super::{FormatError, Transform, image};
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

/// Reads the cameras of the file at `path` and the headers of their images, and applies their cloud's `transform`.
/// Their poses are for a cloud whose origin is zero: see [`Camera::in_cloud_at`].
pub fn read(path: &Path, transform: Transform) -> Result<Vec<Camera>, FormatError> {
    let File { camera: entries } = super::toml::read(path)?;
    if entries.is_empty() {
        return Err(FormatError::content(path, "it has no [[camera]]"));
    }
    let camera = |(mut entry, number): (Entry, usize)| {
        entry.convert(transform);
        let file = path.with_file_name("").join(&entry.image);
        let error = |cause: &dyn std::fmt::Display| {
            let name = entry.image.display();
            FormatError::content(path, format!("camera {number} ({name}): {cause}"))
        };
        let (photo, size) = image::open(&file).map_err(|cause| error(&cause))?;
        let viewpoint = entry.viewpoint(size).map_err(|cause| error(&cause))?;
        Ok(Camera { photo, viewpoint })
    };
    entries.into_iter().zip(1..).map(camera).collect()
}

impl Entry {
    fn convert(&mut self, transform: Transform) {
        self.position = transform.apply(self.position);
        let columns =
            [0, 1, 2].map(|column| transform.rotate(self.rotation.map(|row| row[column])));
        self.rotation = [0, 1, 2].map(|row| columns.map(|column| column[row]));
    }

    fn viewpoint(&self, size: [usize; 2]) -> Result<Viewpoint, String> {
        let require =
            |is_met: bool, rule: &str| is_met.then_some(()).ok_or_else(|| rule.to_owned());
        let [width, height] = size;
        require(
            self.size.is_none_or(|stated| stated == size),
            &format!("`size` must be that of the image, [{width}, {height}]"),
        )?;
        require(
            self.focal.iter().all(|focal| (1.0..1e7).contains(focal)),
            "`focal` must be two lengths in pixels, of at least 1",
        )?;
        require(
            (0..2).all(|axis| (0.0..size[axis] as f64).contains(&self.centre[axis])),
            &format!("`centre` must lie within the image of {width} × {height} pixels"),
        )?;
        let is_finite = self.distortion.iter().all(|term| term.is_finite());
        require(is_finite, "`distortion` must be finite")?;
        require(
            self.position.iter().all(|x| x.abs() <= MAX_COORDINATE),
            &format!("`position` must be finite within ±{MAX_COORDINATE:e}"),
        )?;
        let rotation = DMat3::from_cols_array_2d(&self.rotation).transpose();
        require(
            Pose::from(rotation).is_rigid() && rotation.determinant() > 0.0,
            "`rotation` must be a rotation: orthonormal to three decimals, and no mirror",
        )?;
        let to_eye = Pose::translation(-DVec3::from(self.position));
        Ok(Viewpoint {
            size,
            focal: self.focal,
            centre: self.centre,
            distortion: self.distortion,
            cloud_to_camera: to_eye.then(&Pose::from(rotation).inverse()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Up;

    #[test]
    fn a_converted_camera_sees_the_converted_cloud_as_before() {
        let text = "image = ''\nfocal = [9, 9]\ncentre = [4, 4]\nposition = [100, 200, 300]\n\
                    rotation = [[0, 0, 1], [1, 0, 0], [0, 1, 0]]";
        let mut entry: Entry = toml::from_str(text).unwrap();
        let seen = |entry: &Entry, point: [f64; 3]| {
            let pose = entry.viewpoint([8, 8]).unwrap().cloud_to_camera;
            pose.apply(DVec3::from(point))
        };
        let transform = Transform {
            scales: [0.01; 3],
            up: Up::Y,
        };
        let point = [700.0, -50.0, 20.0];
        let before = seen(&entry, point);
        entry.convert(transform);
        assert!(seen(&entry, transform.apply(point)).abs_diff_eq(before * 0.01, 1e-9));
    }
}
