//! Tells a tilted scan from a hillside: on a hillside, walls and poles are still vertical.

use glam::{Mat3, Quat, Vec3};

use crate::algorithms::geometry::{Patch, Surface, tilt};

/// The scale of the deviations from the vertical that walls and poles have: the sine of 3°.
const SIGMA: f32 = 0.052;
/// A smaller tilt is within the error of the estimate, and class definitions tolerate it.
const MIN_TILT_DEGREES: f32 = 4.0;
const ITERATIONS: usize = 20;
/// A scan is tilted if this many voxels say so, and this many times more than say that it is not.
const MIN_VOTES: usize = 50;
const MIN_MAJORITY: usize = 2;

/// A voxel that may be part of a wall or a pole.
#[derive(Clone, Copy)]
enum Cue {
    Plane(Vec3),
    Line(Vec3),
}

impl Cue {
    fn of(patch: &Patch) -> Option<Self> {
        if patch.linearity > 0.7 {
            Some(Self::Line(patch.axis.into()))
        } else {
            (patch.curvature < 0.03).then(|| Self::Plane(patch.normal.into()))
        }
    }

    /// The matrix `M` for which `upᵀ M up` is the squared sine of its lean from `up`.
    fn matrix(self) -> Mat3 {
        let outer = |v: Vec3| Mat3::from_cols(v * v.x, v * v.y, v * v.z);
        match self {
            Self::Plane(normal) => outer(normal),
            Self::Line(axis) => Mat3::IDENTITY - outer(axis),
        }
    }

    /// Its squared lean from `up`, in units of [`SIGMA`].
    fn lean(self, up: Vec3) -> f32 {
        up.dot(self.matrix() * up) / (SIGMA * SIGMA)
    }
}

/// The rotation that makes the walls and poles of `surface` vertical, if they lean with the `ground_normal`.
pub fn upright_rotation(surface: &Surface, ground_normal: Vec3) -> Option<Quat> {
    let is_tilted = |up: Vec3| tilt(up.into()) >= MIN_TILT_DEGREES;
    if !is_tilted(ground_normal) {
        return None;
    }
    let voxels = 0..surface.points().len() as u32;
    let mut cues: Vec<_> = voxels
        .filter_map(|voxel| Cue::of(surface.patch(voxel)))
        .collect();
    cues.retain(|cue| cue.lean(ground_normal).min(cue.lean(Vec3::Z)) < 36.0);

    // Iteratively reweighted least squares, with one step of inverse iteration for the smallest eigenvector.
    let mut up = ground_normal;
    for _ in 0..ITERATIONS {
        let weighted = cues
            .iter()
            .map(|cue| cue.matrix() * (-cue.lean(up) / 2.0).exp());
        // Parallel walls leave one direction open, which the ground then decides.
        let prior = Cue::Line(ground_normal).matrix() * MIN_VOTES as f32 + Mat3::IDENTITY;
        up = ((weighted.sum::<Mat3>() + prior).inverse() * up).normalize();
    }

    // A wall that runs straight uphill is vertical either way, and has no vote.
    let votes = |for_up: Vec3, against: Vec3| {
        let prefers = |cue: &&Cue| cue.lean(for_up) < 1.0 && cue.lean(against) > 2.0;
        cues.iter().filter(prefers).count()
    };
    let tilted = votes(up, Vec3::Z);
    (is_tilted(up) && tilted >= MIN_VOTES.max(MIN_MAJORITY * votes(Vec3::Z, up)))
        .then(|| Quat::from_rotation_arc(up, Vec3::Z))
}
