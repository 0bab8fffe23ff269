//! Photographs of a cloud.

use std::path::PathBuf;

use super::Pose;

/// A pinhole camera and the image that it took.
#[derive(Debug, Clone, PartialEq)]
pub struct Camera {
    /// The image's file.
    pub image: PathBuf,
    /// The hash of that file's content.
    pub image_hash: u128,
    /// The image's width and height, in pixels.
    pub size: [u32; 2],
    /// The focal length along x and y, in pixels.
    pub focal: [f64; 2],
    /// The principal point. The middle of the top left pixel is (0, 0).
    pub centre: [f64; 2],
    /// From the cloud's local frame to the camera's, which has x to the right, y down and z forward.
    pub cloud_to_camera: Pose,
}
