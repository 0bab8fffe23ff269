//! The evaluation protocol: which points are labelled for a seed, and how the rest are scored.

use rand::Rng;
use rand::seq::SliceRandom;

use super::protocol::{Budget, DrawConfig};
use crate::algorithms::geometry::distance;
use crate::cloud::Class;
use crate::datasets::{Scene, class_numbers};
use crate::engine::{LabelledPoint, MethodError, Task, Value};
use crate::metrics::Confusion;
use crate::support::random::{Generator, generator};

/// A draw would leave a class, or the whole scene, without a point to score.
#[derive(Debug, thiserror::Error)]
#[error(
    "`labels={labels}` is too many for scene `{scene}`: {holder} has {points} points, and one must be left to score"
)]
pub struct TooManyLabels {
    scene: String,
    holder: String,
    points: usize,
    labels: String,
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
    /// Checks that `scene` can give `labels` and still have points to score.
    pub fn check(scene: &Scene, labels: Budget) -> Result<(), TooManyLabels> {
        let sizes = scene.class_sizes().into_iter();
        let (points, holder) = match (labels, sizes.clone().zip(scene.classes()).min()) {
            (Budget::PerClass(_), Some((points, class))) => (points, format!("class `{class}`")),
            _ => (sizes.sum(), "it".to_owned()),
        };
        if labels.of(points) < points {
            return Ok(());
        }
        Err(TooManyLabels {
            scene: scene.name().to_owned(),
            holder,
            points,
            labels: labels.text(),
        })
    }

    /// Draws `labels` points from each class.
    #[cfg(feature = "internals")]
    pub fn new(scene: &'a Scene, labels: usize, seed: u64) -> Result<Self, TooManyLabels> {
        let labels = Budget::PerClass(labels);
        Self::with(
            scene,
            &DrawConfig {
                labels,
                ..DrawConfig::default()
            },
            seed,
        )
    }

    /// The random draw that `config` describes, before any suggestion. With one seed, a larger draw contains a smaller one.
    pub fn with(scene: &'a Scene, config: &DrawConfig, seed: u64) -> Result<Self, TooManyLabels> {
        Self::check(scene, config.labels)?;
        let quotas = config.labels.quotas(&scene.class_sizes());
        Ok(Self::of_quotas(scene, config, &quotas, seed))
    }

    /// Draws so many points of each class if `config` counts by class, and else its one quota from all classes.
    pub(super) fn of_quotas(
        scene: &'a Scene,
        config: &DrawConfig,
        quotas: &[usize],
        seed: u64,
    ) -> Self {
        let is_by_class = config.labels.is_per_class();
        let mut pools = vec![Vec::new(); quotas.len()];
        for (index, class) in scene.truth().iter().enumerate() {
            if let &Some(class) = class {
                let pool = if is_by_class { class.into() } else { 0 };
                pools[pool].push(LabelledPoint { index, class });
            }
        }
        if config.label_spread < 1.0 {
            cluster(scene, &mut pools, quotas, config.label_spread, seed);
        }
        let mut labelled = Vec::new();
        for ((mut pool, &quota), class) in pools.into_iter().zip(quotas).zip(0..) {
            let mut random = generator(seed, "label draw", class);
            for drawn in 0..quota {
                let chosen = random.random_range(drawn..pool.len());
                pool.swap(drawn, chosen);
            }
            labelled.extend(&pool[..quota]);
        }
        if config.label_noise > 0.0 {
            let (classes, random) = (
                scene.classes().len(),
                &mut generator(seed, "label noise", 0),
            );
            corrupt(&mut labelled, classes, config.label_noise, random);
        }
        let suggested = if is_by_class { 0 } else { labelled.len() };
        Self {
            scene,
            labelled,
            suggested,
        }
    }

    /// No labelled points, for a scene that is only scored.
    pub(super) fn held_out(scene: &'a Scene) -> Self {
        Self {
            scene,
            labelled: Vec::new(),
            suggested: 0,
        }
    }

    /// The labelled points with the class numbers of `classes`, which must include theirs.
    pub(super) fn labelled_as(&self, classes: &[String]) -> Vec<LabelledPoint> {
        let numbers = class_numbers(self.scene.classes(), classes);
        let renumber = |point: &LabelledPoint| LabelledPoint {
            class: numbers[usize::from(point.class)],
            ..*point
        };
        self.labelled.iter().map(renumber).collect()
    }

    /// Adds the first `count` of the suggested `points` that have a true class. Returns how many it added.
    pub(super) fn add_suggested(&mut self, points: &[usize], count: usize) -> usize {
        let (truth, before) = (self.scene.truth(), self.labelled.len());
        let answer = |&index: &usize| {
            Some(LabelledPoint {
                index,
                class: truth[index]?,
            })
        };
        self.labelled
            .extend(points.iter().filter_map(answer).take(count));
        let added = self.labelled.len() - before;
        self.suggested += added;
        added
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

    /// Scores a label for each point of the scene, leaving out the drawn points and those without a true class.
    ///
    /// The labels are numbers of `classes`, which must include the scene's.
    pub fn score(&self, labels: &[Option<Class>], classes: &[String]) -> Confusion {
        self.score_among(vec![true; self.scene.truth().len()], labels, classes)
    }

    /// Like [`Draw::score`], over the points that fall inside some image, if the scene has cameras.
    pub fn score_in_view(&self, labels: &[Option<Class>], classes: &[String]) -> Option<Confusion> {
        Some(self.score_among(self.scene.in_view()?.to_vec(), labels, classes))
    }

    fn score_among(
        &self,
        mut is_scored: Vec<bool>,
        labels: &[Option<Class>],
        classes: &[String],
    ) -> Confusion {
        let numbers = class_numbers(self.scene.classes(), classes);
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
            .filter_map(|((truth, label), is_scored)| {
                Some((numbers[usize::from(truth.filter(|_| is_scored)?)], label))
            });
        Confusion::count(classes.len(), scored)
    }
}

/// Keeps the `share` of each pool that is nearest to one random point of all pools, and at least its quota.
fn cluster(
    scene: &Scene,
    pools: &mut [Vec<LabelledPoint>],
    quotas: &[usize],
    share: f64,
    seed: u64,
) {
    let (points, total) = (&scene.cloud().points, pools.iter().map(Vec::len).sum());
    let chosen = generator(seed, "label spot", 0).random_range(0..total);
    let Some(spot) = pools
        .iter()
        .flatten()
        .nth(chosen)
        .map(|point| points[point.index])
    else {
        return;
    };
    for (pool, &quota) in pools.iter_mut().zip(quotas) {
        let kept = quota.max((share * pool.len() as f64).ceil() as usize);
        pool.sort_by_cached_key(|point| distance(spot, points[point.index]).to_bits());
        pool.truncate(kept);
    }
}

/// Gives the `share` of `labelled` another class, uniformly. No class loses its last label, since methods need one.
fn corrupt(labelled: &mut [LabelledPoint], classes: usize, share: f64, random: &mut Generator) {
    let mut sizes = vec![0_usize; classes];
    labelled
        .iter()
        .for_each(|point| sizes[usize::from(point.class)] += 1);
    let mut left = (share * labelled.len() as f64).round() as usize;
    let mut order = Vec::from_iter(labelled);
    order.shuffle(random);
    for point in order {
        let own = usize::from(point.class);
        if left > 0 && classes > 1 && sizes[own] > 1 {
            let wrong = (own + random.random_range(1..classes)) % classes;
            (sizes[own], sizes[wrong]) = (sizes[own] - 1, sizes[wrong] + 1);
            (point.class, left) = (wrong as Class, left - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::cloud::Cloud;
    use crate::engine::Params;

    /// A line of forty points, with two classes in turn.
    fn scene() -> Scene {
        line(40, |index| Some((index % 2) as Class))
    }

    fn line(points: u32, class: fn(u32) -> Option<Class>) -> Scene {
        let positions = Vec::from_iter((0..points).map(|x| [f64::from(x), 0.0, 0.0]));
        let truth = (0..points).map(class).collect();
        Scene::new(
            "scene",
            Cloud::from_coordinates(&positions),
            &["a", "b", "c"],
            truth,
        )
        .unwrap()
    }

    fn drawn(scene: &Scene, keys: &[(&str, &str)], seed: u64) -> Vec<LabelledPoint> {
        let params = Params::of(&DrawConfig::default()).with(keys.iter().copied());
        Draw::with(scene, &params.unwrap().config(), seed)
            .unwrap()
            .labelled
    }

    fn indices(points: &[LabelledPoint]) -> BTreeSet<usize> {
        points.iter().map(|point| point.index).collect()
    }

    fn wrong(scene: &Scene, points: &[LabelledPoint]) -> usize {
        points
            .iter()
            .filter(|point| scene.truth()[point.index] != Some(point.class))
            .count()
    }

    #[test]
    fn draws_are_distinct_true_nested_and_cover_the_scene() {
        let scene = scene();
        let mut ever_drawn = BTreeSet::new();
        for seed in 0..50 {
            let [small, large] =
                ["3", "19"].map(|labels| drawn(&scene, &[("labels", labels)], seed));
            assert_eq!((indices(&large).len(), wrong(&scene, &large)), (38, 0));
            assert!(indices(&small).is_subset(&indices(&large)));
            ever_drawn.extend(indices(&small));
        }
        assert_eq!(ever_drawn.len(), 40);
    }

    #[test]
    fn a_rough_draw_lies_around_one_spot_and_has_its_share_of_wrong_labels() {
        let scene = line(1200, |index| Some((index % 3) as Class));
        let rough = [
            ("labels", "10"),
            ("label_spread", "0.25"),
            ("label_noise", "0.1"),
        ];
        let mut starts = BTreeSet::new();
        for seed in 0..30 {
            let [noisy, right] = [&rough[..], &rough[..2]].map(|keys| drawn(&scene, keys, seed));
            assert_eq!((wrong(&scene, &noisy), wrong(&scene, &right)), (3, 0));
            let places = indices(&noisy);
            assert_eq!((places.len(), &places), (30, &indices(&right)));
            let width = places.last().unwrap() - places.first().unwrap();
            assert!((150..=302).contains(&width), "{width}");
            starts.insert(places.first().unwrap() / 300);
        }
        assert!(starts.len() >= 3);
    }

    #[test]
    fn every_class_keeps_a_label_however_rough_the_draw() {
        let scene = line(30, |index| Some((index % 3) as Class));
        for (seed, labels) in (0..40).zip(["1", "2"].into_iter().cycle()) {
            let keys = [
                ("labels", labels),
                ("label_spread", "0"),
                ("label_noise", "1"),
            ];
            let classes = drawn(&scene, &keys, seed)
                .into_iter()
                .map(|point| point.class);
            assert_eq!(BTreeSet::from_iter(classes).len(), 3);
        }
    }

    #[test]
    fn a_share_is_drawn_whatever_the_class_and_never_from_unlabelled_points() {
        let scene = line(2000, |index| (index < 1000).then_some((index < 100).into()));
        let draws = Vec::from_iter((0..100).map(|seed| drawn(&scene, &[("labels", "2%")], seed)));
        assert!(
            draws
                .iter()
                .all(|draw| (indices(draw).len(), wrong(&scene, draw)) == (20, 0))
        );
        let rare = draws
            .iter()
            .flatten()
            .filter(|point| point.class == 1)
            .count();
        assert!((160..240).contains(&rare), "{rare}");
        assert!(Draw::check(&scene, Budget::All).is_err());
    }

    #[test]
    fn repeating_the_drawn_labels_earns_nothing() {
        let scene = scene();
        let draw = Draw::new(&scene, 5, 0).unwrap();
        let mut labels = vec![None; 40];
        draw.labelled
            .iter()
            .for_each(|point| labels[point.index] = Some(point.class));
        assert_eq!(draw.score(&labels, scene.classes()).overall_accuracy(), 0.0);
        assert!(Draw::new(&scene, 20, 0).is_err());
    }
}
