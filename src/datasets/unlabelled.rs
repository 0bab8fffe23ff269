//! What becomes of the points that have none of a scene's classes.

use serde::Deserialize;

use crate::{choice, config};

/// The key of [`SceneConfig::unlabelled`].
pub const UNLABELLED: &str = "unlabelled";

config! {
    /// The keys that every scene has.
    pub struct SceneConfig {
        /// Points of no listed class are dropped, or kept but not scored; `other` also makes a class of those that have a label
        unlabelled: Unlabelled = Unlabelled::Drop, key(UNLABELLED), scene_default(), added_later();
    }
}

/// What becomes of the points that have none of a scene's classes.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unlabelled {
    /// They are left out of the cloud, as in Yao et al. (2020).
    Drop,
    /// They stay in the cloud, and are neither drawn nor scored.
    Keep,
    /// Those with a label that is not listed form the class `other`, and the rest are kept.
    Other,
}
choice!(Unlabelled { Drop = "drop", Keep = "keep", Other = "other" });
