//! The examples that the forest learns from, and its vote.

use rand::seq::{IndexedRandom, IteratorRandom};

use super::description::Description;
use super::scores::Scores;
use crate::algorithms::forest::{Forest, ForestError, Learner, Settings};
use crate::cloud::Class;
use crate::engine::Task;
use crate::support::random::{Generator, generator};

/// More labels of one class would slow the forest and hardly change it.
const MAX_LABELS: usize = 2000;
/// How many other voxels of its segment each label is copied to, and the steps of the random walk to each.
const COPIES: usize = 4;
const STEPS: usize = 100;

/// About how many voxels self-training adds, the share of each class that is confident enough, and the power of a class's
/// size that decides its part.
const PSEUDO_LABELS: f32 = 3000.0;
const CONFIDENT_SHARE: f32 = 0.8;
const SIZE_POWER: f32 = 0.3;

/// The labelled voxels of each class.
pub(super) fn labelled_voxels(task: &Task, description: &Description) -> Vec<Vec<usize>> {
    let mut voxels = vec![Vec::new(); task.classes.len()];
    for point in task.labelled {
        voxels[usize::from(point.class)]
            .push(description.grid.voxel_of_point[point.index] as usize);
    }
    // The order of the clicks must not matter.
    voxels.iter_mut().for_each(|voxels| voxels.sort_unstable());
    voxels
}

/// The voxels of each class to learn from: labelled ones, and if they `spread`, others nearby in the same segments.
pub(super) fn examples(
    labelled: &[Vec<usize>],
    description: &Description,
    spread: bool,
    seed: u64,
) -> Vec<Vec<usize>> {
    let of_class = |(voxels, class): (&Vec<usize>, u64)| {
        let mut random = generator(seed, "multiscale examples", class);
        let mut examples = Vec::from_iter(voxels.choose_multiple(&mut random, MAX_LABELS).copied());
        if spread {
            let starts = examples.repeat(COPIES).into_iter();
            examples.extend(starts.map(|start| random_walk(start, description, &mut random)));
        }
        examples
    };
    labelled.iter().zip(0..).map(of_class).collect()
}

fn random_walk(start: usize, description: &Description, random: &mut Generator) -> usize {
    let segment_of = description.segments.segment_of();
    (0..STEPS).fold(start, |here, _| {
        match description.graph.neighbours(here).choose(random) {
            Some((next, _)) if segment_of[next] == segment_of[start] => next,
            _ => here,
        }
    })
}

/// Adds to `examples` a sample of the voxels with the most confident `predictions`.
pub(super) fn with_pseudo_labels(
    examples: &[Vec<usize>],
    predictions: &[(Class, f32)],
    seed: u64,
) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); examples.len()];
    for (voxel, &(class, score)) in predictions.iter().enumerate() {
        members[usize::from(class)].push((score, voxel));
    }
    let part = |members: &Vec<_>| (members.len() as f32).powf(SIZE_POWER);
    let total: f32 = members.iter().map(part).sum();
    let mut random = generator(seed, "multiscale self-training", 0);
    let extend = |(mut members, examples): (Vec<(f32, usize)>, &Vec<usize>)| {
        let wanted = (PSEUDO_LABELS * part(&members) / total) as usize;
        let confident = (CONFIDENT_SHARE * members.len() as f32) as usize;
        if confident > 0 {
            members.select_nth_unstable_by(confident, |a, b| b.0.total_cmp(&a.0));
        }
        let added = (0..wanted).filter_map(|_| {
            members[..confident]
                .choose(&mut random)
                .map(|member| member.1)
        });
        examples.iter().copied().chain(added).collect()
    };
    members.into_iter().zip(examples).map(extend).collect()
}

/// Grows extremely randomised trees on `examples`, and lets them vote on every voxel.
pub(super) fn vote(
    examples: &[Vec<usize>],
    description: &Description,
    trees: usize,
    seed: u64,
) -> Result<Scores, ForestError> {
    let Description { features, grid, .. } = description;
    let classes = examples.iter().zip(0..=Class::MAX);
    let labels: Vec<_> = classes
        .flat_map(|(voxels, class)| vec![class; voxels.len()])
        .collect();
    let settings = Settings {
        trees,
        learner: Learner::Extra,
        seed,
    };
    let rows = features.select(&examples.concat());
    let forest = Forest::fit(rows.view(), &labels, examples.len(), settings)?;
    Scores::from_chunks(grid.centres.len(), examples.len(), |voxels| {
        forest.probabilities(features.rows(voxels).view())
    })
}
