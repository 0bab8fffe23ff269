//! All that the energy needs to know about a set of values.

use crate::algorithms::graph::Partition;

/// The number of values in a set, and their sum.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moments<const D: usize> {
    size: f64,
    sum: [f64; D],
}

impl<const D: usize> Moments<D> {
    pub(super) const EMPTY: Self = Self {
        size: 0.0,
        sum: [0.0; D],
    };

    pub(super) fn of<'a>(values: impl IntoIterator<Item = &'a [f32; D]>) -> Self {
        let mut set = Self::EMPTY;
        values.into_iter().for_each(|value| set.add(value));
        set
    }

    /// The moments of `count` sets, from each value and the set that it is in.
    pub(super) fn of_sets(
        count: usize,
        values: &[[f32; D]],
        set_of: impl Iterator<Item = usize>,
    ) -> Vec<Self> {
        let mut sets = vec![Self::EMPTY; count];
        for (value, set) in values.iter().zip(set_of) {
            sets[set].add(value);
        }
        sets
    }

    pub(super) fn of_segments(partition: &Partition, values: &[[f32; D]]) -> Vec<Self> {
        Self::of_sets(
            partition.count,
            values,
            partition.segment_of.iter().map(|&segment| segment as usize),
        )
    }

    fn add(&mut self, value: &[f32; D]) {
        self.absorb(&Self {
            size: 1.0,
            sum: value.map(f64::from),
        });
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.size += other.size;
        (0..D).for_each(|axis| self.sum[axis] += other.sum[axis]);
    }

    pub(super) fn mean(&self) -> [f64; D] {
        self.sum.map(|sum| sum / self.size)
    }

    /// How much the squared error grows when two sets share one mean.
    pub(super) fn cost_of_joining(&self, other: &Self) -> f64 {
        if self.size == 0.0 || other.size == 0.0 {
            return 0.0;
        }
        self.size * other.size / (self.size + other.size)
            * squared_distance(&self.mean(), &other.mean())
    }
}

#[inline]
pub(super) fn squared_distance<const D: usize>(a: &[f64; D], b: &[f64; D]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
