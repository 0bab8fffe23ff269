//! The keys of the label draw.

use crate::engine::{Domain, Parameter, Value};
use crate::{choice, config};

/// The key of [`DrawConfig::labels`].
pub const LABELS: &str = "labels";
/// The key of [`DrawConfig::strategy`].
const STRATEGY: &str = "draw";
const MAX_LABELS: usize = 100_000_000;

config! {
    /// The keys of the label draw, which every run has. The default is that of Yao et al. on Oakland and S3DIS.
    #[derive(Copy)]
    pub struct DrawConfig {
        /// Labelled points: so many per class, a share of all points whatever their class, or all
        labels: Budget = Budget::PerClass(15), key(LABELS), scene_default();
        /// Whether all labels are random, or active learning chooses all but the first three per class
        strategy: Strategy = Strategy::Random, key(STRATEGY);
        /// Labels are drawn from this share of each class: its points nearest to one random spot
        label_spread: f64 = 1.0, range(0.0..=1.0), added_later();
        /// The share of the drawn labels that are given another class, at random
        label_noise: f64 = 0.0, range(0.0..=1.0), added_later();
        /// After the draw, rounds in which the method suggests points and gets their true classes
        suggest_rounds: usize = 0, range(0..=1000), added_later();
        /// The answers in each of those rounds
        suggest_count: usize = 10, range(1..=100_000), added_later();
        /// With training scenes, whether `labels` counts on each of them or on all together
        label_scope: Scope = Scope::Scene, added_later();
    }
}

impl DrawConfig {
    /// The keys of a draw that needs no method.
    pub fn random_parameters() -> Vec<Parameter> {
        let mut parameters = Parameter::all_of::<Self>();
        parameters
            .retain(|Parameter { name, .. }| name != STRATEGY && !name.starts_with("suggest"));
        parameters
    }

    /// Whether the method chooses some of the labelled points.
    pub fn has_suggestions(&self) -> bool {
        self.strategy == Strategy::Suggested || self.suggest_rounds > 0
    }
}

/// How many points are labelled.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Budget {
    /// So many of each class.
    PerClass(usize),
    /// So many per cent of the points that have a class, drawn uniformly.
    PerCent(f64),
    /// Every point that has a class.
    All,
}

impl Budget {
    /// How many of so many `points` it takes. A share is rounded, but takes at least one.
    pub(super) fn of(self, points: usize) -> usize {
        points.min(match self {
            Self::PerClass(count) => count,
            Self::PerCent(share) => ((share / 100.0 * points as f64).round() as usize).max(1),
            Self::All => points,
        })
    }

    /// Whether each class is drawn from on its own.
    pub fn is_per_class(self) -> bool {
        matches!(self, Self::PerClass(_))
    }

    /// The sizes of the pools that it draws from, given those of the classes.
    pub(super) fn pools(self, sizes: &[usize]) -> Vec<usize> {
        match self.is_per_class() {
            true => sizes.to_vec(),
            false => vec![sizes.iter().sum()],
        }
    }

    /// How many points it takes from each of those pools.
    pub(super) fn quotas(self, sizes: &[usize]) -> Vec<usize> {
        self.pools(sizes)
            .into_iter()
            .map(|size| self.of(size))
            .collect()
    }
}

impl Value for Budget {
    fn domain() -> Domain {
        Domain::CountOrShare(MAX_LABELS)
    }

    fn parse(text: &str) -> Option<Self> {
        match text.strip_suffix('%') {
            Some(share) => share.parse().ok().map(Self::PerCent),
            None if text == "all" => Some(Self::All),
            None => text.parse().ok().map(Self::PerClass),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::PerClass(count) => count.to_string(),
            Self::PerCent(share) => format!("{share}%"),
            Self::All => "all".to_owned(),
        }
    }
}

/// How the labelled points are chosen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Strategy {
    /// Uniformly.
    Random,
    /// By active learning.
    Suggested,
}
choice!(Strategy { Random = "random", Suggested = "suggested" });

/// What a budget counts on, when there are several training scenes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scope {
    /// Each scene gets the whole budget.
    Scene,
    /// The scenes share it, as if they were one.
    Total,
}
choice!(Scope { Scene = "scene", Total = "total" });
