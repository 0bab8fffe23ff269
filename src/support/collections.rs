//! Sorting and grouping.

use rayon::prelude::*;

/// The first of each of `items`, in their order.
pub fn distinct<T: std::hash::Hash + Eq>(
    items: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = T> {
    indexmap::IndexSet::<T>::from_iter(items).into_iter()
}

/// The distinct `items`, in ascending order.
pub fn sorted_unique<T: Ord + Send>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.par_sort_unstable();
    items.dedup();
    items
}

/// Splits `items` into `count` groups, given the group of each. Each group keeps the order of the items.
pub fn group_by(items: impl Iterator<Item = u32>, group_of: &[u32], count: usize) -> Vec<Vec<u32>> {
    let sizes = group_sizes(group_of, count);
    let mut groups = Vec::from_iter(sizes.into_iter().map(Vec::with_capacity));
    for (&group, item) in group_of.iter().zip(items) {
        groups[group as usize].push(item);
    }
    groups
}

/// The size of each of `count` groups, given the group of each item.
pub fn group_sizes(group_of: &[u32], count: usize) -> Vec<usize> {
    let mut sizes = vec![0; count];
    group_of
        .iter()
        .for_each(|&group| sizes[group as usize] += 1);
    sizes
}

/// The value at each of the `indices`.
pub fn gather<T: Copy + Send + Sync>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices
        .par_iter()
        .map(|&index| values[index as usize])
        .collect()
}
