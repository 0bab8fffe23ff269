//! Values that are kept for long, without their zeros. Over half of an encoder's outputs are zero.

use super::kernels::cpu::sparse::{BLOCK, masks, set_bits};

/// Some values, of which only those that are not zero take memory.
#[derive(Debug)]
pub struct Compressed {
    masks: Vec<u64>,
    nonzero: Vec<f32>,
    length: usize,
}

impl Compressed {
    /// A copy of `values`.
    pub fn new(values: &[f32]) -> Self {
        let masks = masks(values);
        let count = masks.iter().map(|mask| mask.count_ones() as usize).sum();
        let mut nonzero = Vec::with_capacity(count);
        for (&mask, block) in masks.iter().zip(values.chunks(BLOCK)) {
            nonzero.extend(set_bits(mask).map(|at| block[at]));
        }
        Self {
            masks,
            nonzero,
            length: values.len(),
        }
    }

    /// The values again.
    pub fn expanded(&self) -> Vec<f32> {
        let (mut values, mut nonzero) = (vec![0.0; self.length], self.nonzero.iter());
        for (&mask, block) in self.masks.iter().zip(values.chunks_mut(BLOCK)) {
            for (at, &value) in set_bits(mask).zip(&mut nonzero) {
                block[at] = value;
            }
        }
        values
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.masks[..]) + size_of_val(&self.nonzero[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_any_length_and_sign_come_back() {
        let pattern = [0.0, -1.5, 0.0, 0.0, f32::MIN_POSITIVE / 2.0, 0.0, 7.0];
        for length in [0, 1, 31, 64, 65, 200] {
            let values = Vec::from_iter(pattern.into_iter().cycle().take(length));
            assert_eq!(Compressed::new(&values).expanded(), values);
        }
        assert_eq!(Compressed::new(&[0.0; 640]).bytes(), 80);
    }
}
