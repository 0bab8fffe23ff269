//! A concurrent union-find.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A union-find forest in which a parent is always lower than its child. So a set's root is its least item, whatever the
/// order of the joins, and a stale read still leads towards it.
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
    pub fn join(&self, item: u32, others: impl Iterator<Item = u32>) {
        let mut own = self.root(item);
        for other in others {
            let mut other = self.root(other);
            while other != own {
                let (low, high) = (own.min(other), own.max(other));
                (own, other) = match self.parents[high as usize]
                    .compare_exchange(high, low, Relaxed, Relaxed)
                {
                    Ok(_) => (low, low),
                    Err(parent) => (self.root(low), self.root(parent)),
                };
            }
        }
    }

    /// The number of each item's set, in the order in which the sets first appear, and how many there are.
    pub fn numbered(self) -> (Vec<u32>, usize) {
        let mut numbers = Vec::from_iter(self.parents.into_iter().map(AtomicU32::into_inner));
        let mut count = 0;
        for item in 0..numbers.len() {
            let parent = numbers[item] as usize;
            numbers[item] = if parent == item {
                count
            } else {
                numbers[parent]
            };
            count += u32::from(parent == item);
        }
        (numbers, count as usize)
    }

    /// It halves the path on the way.
    #[inline]
    fn root(&self, mut item: u32) -> u32 {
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
            let (sets, mut expected) = (
                UnionFind::new(COUNT as usize),
                petgraph::unionfind::UnionFind::new(COUNT as usize),
            );
            triples
                .par_iter()
                .for_each(|&[a, b, c]| sets.join(a, [b, c].into_iter()));
            for [a, b, c] in triples {
                expected.union(a, b);
                expected.union(a, c);
            }
            let mut roots = indexmap::IndexSet::new();
            let number = |root| roots.insert_full(root).0 as u32;
            let numbers = Vec::from_iter(expected.into_labeling().into_iter().map(number));
            assert_eq!(sets.numbered(), (numbers, roots.len()));
        }
    }
}
