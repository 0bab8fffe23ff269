//! Sorting and grouping.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

/// Fewer items than this are not worth another thread.
const SERIAL_ITEMS: usize = 8192;

/// The first of each of `items`, in their order.
pub fn distinct<T: std::hash::Hash + Eq>(
    items: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = T> {
    indexmap::IndexSet::<T>::from_iter(items).into_iter()
}

/// The distinct `items`, in ascending order.
pub fn sorted_unique<T: Ord + Send>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    par_sort(&mut items);
    items.dedup();
    items
}

/// Splits `items` among the threads for the standard sort, which is twice as fast as rayon's on small keys.
pub fn par_sort<T: Ord + Send>(items: &mut [T]) {
    fn in_parts<T: Ord + Send>(items: &mut [T], parts: usize) {
        if parts < 2 || items.len() < SERIAL_ITEMS || items.is_sorted() {
            return items.sort_unstable();
        }
        let mut sample: [usize; 63] = std::array::from_fn(|at| items.len() / 63 * at);
        sample.sort_unstable_by(|&a, &b| items[a].cmp(&items[b]));
        items.swap(0, sample[31]);
        // Lomuto's partition, without a branch to mispredict.
        let mut lows = 0;
        for index in 1..items.len() {
            let is_low = items[index] < items[0];
            items.swap(index, lows + 1);
            lows += usize::from(is_low);
        }
        items.swap(0, lows);
        let (low, high) = items.split_at_mut(lows);
        rayon::join(
            || in_parts(low, parts / 2),
            || in_parts(&mut high[1..], parts / 2),
        );
    }
    in_parts(items, 8 * rayon::current_num_threads());
}

/// An integer that sorts as `value` does under [`f32::total_cmp`], and faster.
#[inline(always)]
pub fn sort_key(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    bits ^ ((bits >> 31) & i32::MAX)
}

/// The lowest and the highest of some `values` without so many `outliers` at each end. It reorders them.
pub fn trimmed_range(values: &mut [f32], outliers: usize) -> [f32; 2] {
    [outliers, values.len() - 1 - outliers].map(|rank| nth_lowest(values, rank))
}

/// The value that sorting would put at `rank`. It reorders the `values`.
pub fn nth_lowest(values: &mut [f32], rank: usize) -> f32 {
    *values
        .select_nth_unstable_by_key(rank, |&value| sort_key(value))
        .1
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

/// `count` values, from `pairs` of an index and its value. Pairs with the same index must agree.
pub fn scatter(count: usize, pairs: impl ParallelIterator<Item = (u32, u32)>) -> Vec<u32> {
    // They are atomic only so that threads can write to different places.
    let values: Vec<_> = (0..count)
        .into_par_iter()
        .map(|_| AtomicU32::new(0))
        .collect();
    pairs.for_each(|(index, value)| values[index as usize].store(value, Relaxed));
    values.into_iter().map(AtomicU32::into_inner).collect()
}

/// The position in `permutation` of each index.
pub fn inverse(permutation: &[u32]) -> Vec<u32> {
    let positions = 0..permutation.len() as u32;
    scatter(
        permutation.len(),
        permutation.par_iter().copied().zip(positions),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::random::mix;

    #[test]
    fn the_parallel_sort_agrees_with_the_standard_one() {
        for (count, distinct) in [(0, 1), (9000, 1), (20_000, 3), (20_000, u64::MAX)] {
            let mut items = Vec::from_iter((0..count).map(|at| mix(at) % distinct));
            let mut expected = items.clone();
            expected.sort();
            par_sort(&mut items);
            assert_eq!(items, expected);
        }
    }

    #[test]
    fn a_trimmed_range_leaves_out_as_many_at_each_end() {
        let mut values = Vec::from_iter((0..100).map(|at| (at * 37 % 100 - 50) as f32));
        assert_eq!(trimmed_range(&mut values, 2), [-48.0, 47.0]);
        assert_eq!(trimmed_range(&mut values, 0), [-50.0, 49.0]);
    }
}
