//! A concurrent union-find.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A union-find forest in which a parent is always lower than its child. So a set's root is its smallest item, whatever the
/// order of the unions, and a stale read still leads towards it.
pub struct UnionFind {
    parents: Vec<AtomicU32>,
}

impl UnionFind {
    /// A set for each of `count` items.
    pub fn new(count: usize) -> Self {
        Self {
            parents: (0..count as u32).map(AtomicU32::new).collect(),
        }
    }

    /// Puts `item` and all the `others` into one set.
    #[inline]
    pub fn union(&self, item: u32, others: impl Iterator<Item = u32>) {
        let mut own = self.find(item);
        for other in others {
            let mut other = self.find(other);
            while other != own {
                let (low, high) = (own.min(other), own.max(other));
                let parent = &self.parents[high as usize];
                (own, other) = match parent.compare_exchange(high, low, Relaxed, Relaxed) {
                    Ok(_) => (low, low),
                    Err(parent) => (self.find(low), self.find(parent)),
                };
            }
        }
    }

    /// A label for each item's set, numbered in order of first appearance, and the number of sets.
    pub fn into_labels(self) -> (Vec<u32>, usize) {
        let mut labels = Vec::from_iter(self.parents.into_iter().map(AtomicU32::into_inner));
        let mut count = 0;
        for item in 0..labels.len() {
            let parent = labels[item] as usize;
            labels[item] = if parent == item {
                count
            } else {
                labels[parent]
            };
            count += u32::from(parent == item);
        }
        (labels, count as usize)
    }

    /// The root of `item`, with path halving.
    #[inline]
    fn find(&self, mut item: u32) -> u32 {
        loop {
            let parent = self.parents[item as usize].load(Relaxed);
            let grandparent = self.parents[parent as usize].load(Relaxed);
            if grandparent == parent {
                return parent;
            }
            self.parents[item as usize].store(grandparent, Relaxed);
            item = grandparent;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;
    use rayon::prelude::*;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn threads_find_the_sets_of_a_serial_union_find() {
        const COUNT: u32 = 20_000;
        for seed in 0..20 {
            let mut random = generator(seed, "sets test", 0);
            let triple = |_| [(); 3].map(|()| random.random_range(0..COUNT));
            let triples = Vec::from_iter((0..500 * seed).map(triple));
            let union_find = UnionFind::new(COUNT as usize);
            let mut expected = petgraph::unionfind::UnionFind::new(COUNT as usize);
            triples
                .par_iter()
                .for_each(|&[a, b, c]| union_find.union(a, [b, c].into_iter()));
            for [a, b, c] in triples {
                expected.union(a, b);
                expected.union(a, c);
            }
            let mut roots = indexmap::IndexSet::new();
            let label = |root| roots.insert_full(root).0 as u32;
            let labels = Vec::from_iter(expected.into_labeling().into_iter().map(label));
            assert_eq!(union_find.into_labels(), (labels, roots.len()));
        }
    }
}
