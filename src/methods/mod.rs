//! The methods that come with pointbench.

mod colour;
pub mod cost;
pub mod crf;
pub mod external;
pub mod forest;
mod hybrid;
pub mod knowledge;
pub(crate) mod merging;
pub mod multiscale;
pub mod multiview;
mod pointnet;
mod pseudo;
mod reservoir;
pub mod scene_geometry;
pub mod seg_aided;

use self::forest::Regularised;
use self::pseudo::PseudoLabelling;
use crate::engine::{MethodEntry, Registry, fingerprint};

impl Registry {
    /// The methods that come with pointbench, in the order in which tables list them.
    pub fn built_in() -> Self {
        let mut methods = vec![
            MethodEntry::of::<forest::PointwiseForest>(),
            MethodEntry::of::<Regularised<crf::Crf>>(),
            MethodEntry::of::<Regularised<seg_aided::SegAided>>(),
            MethodEntry::of::<pointnet::PointNet>(),
            MethodEntry::of::<PseudoLabelling<pseudo::Pseudo>>(),
            MethodEntry::of::<PseudoLabelling<pseudo::PseudoDist>>(),
            MethodEntry::of::<PseudoLabelling<pseudo::PseudoDistRgb>>(),
            MethodEntry::of::<multiview::Multiview>(),
            MethodEntry::of::<knowledge::Knowledge>(),
            MethodEntry::of::<hybrid::Hybrid>(),
            MethodEntry::of::<multiscale::Multiscale>(),
        ];
        for method in &mut methods {
            method.fingerprint = fingerprint(&method.name);
        }
        Self { methods }
    }
}
