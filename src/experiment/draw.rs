//! The evaluation protocol: which points are labelled for a seed, and how the rest are scored.

use rand::Rng;

use crate::cloud::Class;
use crate::datasets::Scene;
use crate::engine::{LabelledPoint, MethodError, Task};
use crate::metrics::Confusion;
use crate::support::random::generator;
use crate::{choice, config};

/// The key of [`DrawConfig::labels`].
pub const LABELS: &str = "labels";

config! {
    /// The keys of the label draw, which every run has. The default is that of Yao et al. on Oakland and S3DIS.
    #[derive(Copy)]
    pub struct DrawConfig {
        /// Labelled points per class
        labels: usize = 15, key(LABELS), range(1..=100_000_000), scene_default();
        /// Whether all labels are random, or active learning chooses all but the first three per class
        strategy: Strategy = Strategy::Random, key("draw");
    }
}

/// How the labelled points are chosen.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Strategy {
    /// Uniformly within each class.
    Random,
    /// By active learning.
    Suggested,
}
choice!(Strategy { Random = "random", Suggested = "suggested" });

/// A class is too small for the draw.
#[derive(Debug, thiserror::Error)]
#[error(
    "`labels={labels}` is too many for scene `{scene}`: class `{class}` has {points} points, and one must be left to score"
)]
pub struct TooManyLabels {
    scene: String,
    class: String,
    points: usize,
    labels: usize,
}

impl From<TooManyLabels> for MethodError {
    fn from(error: TooManyLabels) -> Self {
        Self::failed(error)
    }
}

/// The labelled points of a scene for one seed. Every method gets the same ones.
#[derive(Debug, Clone)]
pub struct Draw<'a> {
    scene: &'a Scene,
    labelled: Vec<LabelledPoint>,
    suggested: usize,
}

impl<'a> Draw<'a> {
    /// Checks that every class of `scene` can give `labels` points and still have one to score.
    pub fn check(scene: &Scene, labels: usize) -> Result<(), TooManyLabels> {
        match scene.class_sizes().into_iter().zip(scene.classes()).min() {
            Some((points, class)) if points <= labels => Err(TooManyLabels {
                scene: scene.name().to_owned(),
                class: class.clone(),
                points,
                labels,
            }),
            _ => Ok(()),
        }
    }

    /// Draws `labels` points from each class. A larger draw with the same seed contains a smaller one.
    pub fn new(scene: &'a Scene, labels: usize, seed: u64) -> Result<Self, TooManyLabels> {
        Self::check(scene, labels)?;
        let mut members = vec![Vec::new(); scene.classes().len()];
        for (index, &class) in scene.truth().iter().enumerate() {
            members[usize::from(class)].push(LabelledPoint { index, class });
        }
        let mut labelled = Vec::new();
        for (mut members, class) in members.into_iter().zip(0..) {
            let mut random = generator(seed, "label draw", class);
            for drawn in 0..labels {
                let chosen = random.random_range(drawn..members.len());
                members.swap(drawn, chosen);
            }
            labelled.extend(&members[..labels]);
        }
        Ok(Self {
            scene,
            labelled,
            suggested: 0,
        })
    }

    /// Adds suggested `points` with their true classes.
    pub(super) fn add_suggested(&mut self, points: &[usize]) {
        let truth = self.scene.truth();
        self.suggested += points.len();
        self.labelled
            .extend(points.iter().map(|&index| LabelledPoint {
                index,
                class: truth[index],
            }));
    }

    /// What a method is given.
    pub fn task(&self) -> Task<'_> {
        Task {
            cloud: self.scene.cloud(),
            classes: self.scene.classes(),
            labelled: &self.labelled,
            suggested: self.suggested,
        }
    }

    /// Scores a label for each point of the scene, leaving out the drawn points.
    pub fn score(&self, labels: &[Option<Class>]) -> Confusion {
        self.score_among(vec![true; self.scene.truth().len()], labels)
    }

    /// Like [`Draw::score`], over the points that fall inside some image, if the scene has cameras.
    pub fn score_in_view(&self, labels: &[Option<Class>]) -> Option<Confusion> {
        Some(self.score_among(self.scene.in_view()?.to_vec(), labels))
    }

    fn score_among(&self, mut is_scored: Vec<bool>, labels: &[Option<Class>]) -> Confusion {
        self.labelled
            .iter()
            .for_each(|point| is_scored[point.index] = false);
        let pairs = self
            .scene
            .truth()
            .iter()
            .copied()
            .zip(labels.iter().copied());
        let scored = pairs
            .zip(is_scored)
            .filter_map(|(pair, is_scored)| is_scored.then_some(pair));
        Confusion::count(self.scene.classes().len(), scored)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::cloud::Cloud;

    /// Twenty points in each of two classes.
    fn scene() -> Scene {
        let cloud = Cloud::from_coordinates(&[[0.0; 3]; 40]);
        Scene::new(
            "scene",
            cloud,
            &["a", "b"],
            (0..40).map(|index| index % 2).collect(),
        )
        .unwrap()
    }

    #[test]
    fn draws_are_distinct_true_nested_and_cover_the_scene() {
        let scene = scene();
        let mut ever_drawn = BTreeSet::new();
        for seed in 0..50 {
            let (small, large) = (
                Draw::new(&scene, 3, seed).unwrap(),
                Draw::new(&scene, 19, seed).unwrap(),
            );
            assert_eq!(
                large
                    .labelled
                    .iter()
                    .map(|point| point.index)
                    .collect::<BTreeSet<_>>()
                    .len(),
                38
            );
            assert!(
                large
                    .labelled
                    .iter()
                    .all(|point| scene.truth()[point.index] == point.class)
            );
            assert!(
                small
                    .labelled
                    .iter()
                    .all(|point| large.labelled.contains(point))
            );
            ever_drawn.extend(small.labelled.iter().map(|point| point.index));
        }
        assert_eq!(ever_drawn.len(), 40);
    }

    #[test]
    fn repeating_the_drawn_labels_earns_nothing() {
        let scene = scene();
        let draw = Draw::new(&scene, 5, 0).unwrap();
        let mut labels = vec![None; 40];
        draw.labelled
            .iter()
            .for_each(|point| labels[point.index] = Some(point.class));
        assert_eq!(draw.score(&labels).overall_accuracy(), 0.0);
        assert!(Draw::new(&scene, 20, 0).is_err());
    }
}
