//! The labels, merged patch by patch.

use itertools::Itertools;

use super::description::Description;
use crate::cloud::Class;
use crate::engine::Task;
use crate::support::collections::sorted_unique;
use crate::support::random::mix;

/// About the most examples that one tree learns from. Each tree takes its own, so all of them count.
const MAX_PER_TREE: usize = 2000;
/// A class may give a tree this many, however many classes there are.
const MIN_PER_CLASS: usize = 16;

/// The labels of one class in one patch.
#[derive(Clone, Copy)]
pub(super) struct Example {
    pub patch: usize,
    /// One of the labelled voxels.
    pub voxel: usize,
    /// Its position in [`Examples::classes`].
    pub class: usize,
    /// Its labels, over those of the patch's commonest class.
    pub share: f32,
    /// From 0 to 1: how likely it is to be right.
    pub trust: f32,
}

impl Example {
    pub fn is_trusted(&self) -> bool {
        self.trust > 0.5
    }
}

pub(super) struct Examples {
    /// The classes take turns, so the first few are a balanced sample. The order of the labels has no effect.
    pub all: Vec<Example>,
    /// Those that have labels.
    pub classes: Vec<Class>,
    /// How many examples each has.
    pub counts: Vec<usize>,
}

impl Examples {
    pub fn new(task: &Task, description: &Description) -> Self {
        let classes = sorted_unique(task.labelled.iter().map(|point| point.class));
        let labels = sorted_unique(task.labelled.iter().map(|point| {
            let voxel = description.grid.voxel_of_point[point.index] as usize;
            let class = classes.partition_point(|&class| class < point.class);
            (
                mix(description.patches.of_voxel(voxel) as u64),
                class,
                voxel,
            )
        }));
        let (mut ranked, mut counts) = (Vec::new(), vec![0; classes.len()]);
        for in_patch in labels.chunk_by(|a, b| a.0 == b.0) {
            let by_class = in_patch.chunk_by(|a, b| a.1 == b.1).collect_vec();
            let most = by_class
                .iter()
                .map(|labels| labels.len())
                .fold(1, usize::max);
            for labels in by_class {
                let (_, class, voxel) = labels[labels.len() / 2];
                let share = labels.len() as f32 / most as f32;
                let patch = description.patches.of_voxel(voxel);
                ranked.push((
                    counts[class],
                    Example {
                        patch,
                        voxel,
                        class,
                        share,
                        trust: share,
                    },
                ));
                counts[class] += 1;
            }
        }
        ranked.sort_by_key(|(rank, example)| (*rank, example.class));
        let all = ranked.into_iter().map(|(_, example)| example).collect();
        Self {
            all,
            classes,
            counts,
        }
    }

    /// The first `count`, or all.
    pub fn first(&self, count: usize) -> &[Example] {
        &self.all[..count.min(self.all.len())]
    }

    /// The most examples of one class that a tree learns from.
    pub fn quota(&self) -> usize {
        (MAX_PER_TREE / self.classes.len()).max(MIN_PER_CLASS)
    }

    /// The patches of the trusted examples of each class.
    pub fn trusted(&self) -> Vec<Vec<usize>> {
        let mut patches = vec![Vec::new(); self.classes.len()];
        for example in self.all.iter().filter(|example| example.is_trusted()) {
            patches[example.class].push(example.patch);
        }
        patches
    }
}
