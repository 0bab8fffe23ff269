//! The points inside an outline that the user has drawn on the screen.

use glam::{DMat3, DVec3, Vec3};
use rayon::prelude::*;
use serde::Deserialize;
use tiny_skia::{FillRule, Mask, PathBuilder, Transform};

use crate::cloud::Point;

/// In pixels.
const MAX_SIDE: f64 = 8192.0;

/// An outline, with the camera of `web/camera.js` and what the page was hiding.
#[derive(Deserialize)]
pub(super) struct Lasso {
    outline: Vec<[f32; 2]>,
    eye: [f64; 3],
    /// Right, down and forward.
    axes: [[f64; 3]; 3],
    focal: f64,
    size: [f64; 2],
    /// What lies outside these corners is cut away.
    bounds: [Point; 2],
    /// The ids of the hidden classes.
    pub hidden: Vec<u8>,
}

impl Lasso {
    /// Whether each of `points` is inside at any depth, and `is_shown`. None if no point is.
    pub fn select(
        &self,
        points: &[Point],
        is_shown: impl Fn(usize) -> bool + Sync,
    ) -> Option<Vec<bool>> {
        let (first, rest) = self.outline.split_first()?;
        let mut path = PathBuilder::new();
        path.move_to(first[0], first[1]);
        rest.iter().for_each(|&[x, y]| path.line_to(x, y));
        let [width, height] = self.size.map(|side| side.min(MAX_SIDE) as usize);
        let mut mask = Mask::new(width as u32, height as u32)?;
        mask.fill_path(
            &path.finish()?,
            FillRule::Winding,
            false,
            Transform::identity(),
        );

        let to_view = DMat3::from_cols_array_2d(&self.axes).transpose();
        let [low, high] = self.bounds.map(Vec3::from);
        let is_inside = |(index, &point): (usize, &Point)| {
            let point = Vec3::from(point);
            let view = to_view * (point.as_dvec3() - DVec3::from(self.eye));
            let [x, y] =
                [0, 1].map(|axis| self.size[axis] / 2.0 + self.focal * view[axis] / view.z);
            view.z > 0.0
                && (0.0..width as f64).contains(&x)
                && (0.0..height as f64).contains(&y)
                && mask.data()[y as usize * width + x as usize] > 0
                && point.cmpge(low).all()
                && point.cmple(high).all()
                && is_shown(index)
        };
        let selected: Vec<_> = points.par_iter().enumerate().map(is_inside).collect();
        selected.contains(&true).then_some(selected)
    }
}
