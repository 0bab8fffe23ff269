//! A bounded random sample of training examples from a stream of clouds.

use rand::Rng;

use crate::support::random::Generator;

/// A uniform sample of the items that it was offered (Vitter's algorithm R).
pub struct Reservoir<T> {
    /// The sample.
    pub items: Vec<T>,
    /// How many were offered.
    pub offered: usize,
    capacity: usize,
}

impl<T> Reservoir<T> {
    /// An empty one that keeps up to `capacity` items.
    pub fn new(capacity: usize) -> Self {
        Self {
            items: Vec::new(),
            offered: 0,
            capacity,
        }
    }

    /// Offers an item, which is made only if it is kept.
    pub fn offer(&mut self, random: &mut Generator, item: impl FnOnce() -> T) {
        self.offered += 1;
        if self.items.len() < self.capacity {
            self.items.push(item());
        } else if let Some(slot) = self.items.get_mut(random.random_range(0..self.offered)) {
            *slot = item();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::random::generator;

    #[test]
    fn early_and_late_items_are_as_likely() {
        let (mut reservoir, mut random) = (Reservoir::new(1000), generator(0, "reservoir test", 0));
        (0..100_000).for_each(|item| reservoir.offer(&mut random, || item));
        let early = reservoir
            .items
            .iter()
            .filter(|&&item| item < 50_000)
            .count();
        assert_eq!(reservoir.items.len(), 1000);
        assert!((450..550).contains(&early), "{early}");
    }
}
