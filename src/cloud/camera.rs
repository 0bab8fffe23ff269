//! Photographs of a cloud.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use glam::{DMat3, DVec3};

use super::{Image, Pose};

/// A photograph, and where it was taken from.
#[derive(Debug, Clone, PartialEq)]
pub struct Camera {
    /// The picture.
    pub photo: Photo,
    /// The intrinsics and the pose.
    pub viewpoint: Viewpoint,
}

impl Camera {
    /// Takes a camera that is placed in a file's coordinates into the local frame of a cloud with this `origin`.
    #[must_use]
    pub fn in_cloud_at(mut self, origin: [f64; 3]) -> Self {
        let pose = &mut self.viewpoint.cloud_to_camera;
        *pose = Pose::translation(origin).then(pose);
        self
    }
}

/// The intrinsics and the pose of a pinhole camera with lens distortion.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Viewpoint {
    /// The image's width and height, in pixels.
    pub size: [usize; 2],
    /// The focal length along x and y, in pixels.
    pub focal: [f64; 2],
    /// The principal point. The middle of the top left pixel is (0, 0).
    pub centre: [f64; 2],
    /// Brown's coefficients in OpenCV's order: k1, k2, p1, p2, k3.
    pub distortion: [f64; 5],
    /// From the cloud's local frame to the camera's, which has x to the right, y down and z forward.
    pub cloud_to_camera: Pose,
}

impl Viewpoint {
    /// A camera without distortion at `eye`, with the horizon level. `heading` is from x towards y and `pitch` upwards, in radians.
    pub fn level(size: [usize; 2], focal: f64, eye: [f64; 3], heading: f64, pitch: f64) -> Self {
        let ((sin, cos), (sin_pitch, cos_pitch)) = (heading.sin_cos(), pitch.sin_cos());
        let right = DVec3::new(sin, -cos, 0.0);
        let down = DVec3::new(sin_pitch * cos, sin_pitch * sin, -cos_pitch);
        let forward = DVec3::new(cos_pitch * cos, cos_pitch * sin, sin_pitch);
        let rotation = Pose::from(DMat3::from_rows(right, down, forward));
        Self {
            size,
            focal: [focal; 2],
            centre: size.map(|side| (side as f64 - 1.0) / 2.0),
            distortion: [0.0; 5],
            cloud_to_camera: Pose::translation(-DVec3::from(eye)).then(&rotation),
        }
    }

    /// The viewpoint of [`Image::shrunk`].
    #[must_use]
    pub fn shrunk(self, factor: usize) -> Self {
        Self {
            size: self.size.map(|side| side.div_ceil(factor)),
            focal: self.focal.map(|focal| focal / factor as f64),
            centre: self.centre.map(|at| (at + 0.5) / factor as f64 - 0.5),
            ..self
        }
    }
}

/// A picture that is read or drawn only when it is needed. It prints and compares by its content alone.
#[derive(Clone)]
pub struct Photo {
    /// The hash of its content, or of all that it is drawn from.
    pub hash: u128,
    /// Where it comes from.
    pub source: PhotoSource,
}

/// Where a [`Photo`] comes from.
#[derive(Clone)]
pub enum PhotoSource {
    /// A PNG or JPEG file.
    File(PathBuf),
    /// A simulation.
    Drawn(Arc<dyn Fn() -> Image + Send + Sync>),
}

impl fmt::Debug for Photo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Photo({:032x})", self.hash)
    }
}

impl PartialEq for Photo {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}
