//! The sufficient statistics of a group of values.

use crate::algorithms::graph::Partition;

/// The number of values in a group, and their sum.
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
        let mut group = Self::EMPTY;
        values.into_iter().for_each(|value| group.add(value));
        group
    }

    /// The moments of `count` groups, from each value and the group that it is in.
    pub(super) fn of_groups(
        count: usize,
        values: &[[f32; D]],
        group_of: impl Iterator<Item = usize>,
    ) -> Vec<Self> {
        let mut groups = vec![Self::EMPTY; count];
        for (value, group) in values.iter().zip(group_of) {
            groups[group].add(value);
        }
        groups
    }

    pub(super) fn of_segments(partition: &Partition, values: &[[f32; D]]) -> Vec<Self> {
        let segments = partition.segment_of.iter().map(|&segment| segment as usize);
        Self::of_groups(partition.count, values, segments)
    }

    fn add(&mut self, value: &[f32; D]) {
        self.merge(&Self {
            size: 1.0,
            sum: value.map(f64::from),
        });
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.size += other.size;
        (0..D).for_each(|axis| self.sum[axis] += other.sum[axis]);
    }

    pub(super) fn mean(&self) -> [f64; D] {
        self.sum.map(|sum| sum / self.size)
    }

    /// How much the squared error grows when two groups share one mean.
    pub(super) fn merge_cost(&self, other: &Self) -> f64 {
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
