//! LZF, with which PCL compresses points.

/// None if the data is damaged or does not decompress to `size` bytes.
pub(super) fn decompress(mut compressed: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&control) = compressed.split_off_first() {
        let (mut length, low_bits) = (usize::from(control >> 5), usize::from(control & 31));
        if length == 0 {
            bytes.extend(compressed.split_off(..=low_bits)?);
        } else {
            if length == 7 {
                length += usize::from(*compressed.split_off_first()?);
            }
            let distance = (low_bits << 8) + usize::from(*compressed.split_off_first()?) + 1;
            let start = bytes.len().checked_sub(distance)?;
            // A match may overlap its own output.
            let end = bytes.len() + length + 2;
            while bytes.len() < end {
                bytes.extend_from_within(start..bytes.len().min(start + end - bytes.len()));
            }
        }
        if bytes.len() > size {
            return None;
        }
    }
    (bytes.len() == size).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_overlap_and_must_start_within_the_output() {
        let compressed = [1, b'a', b'b', 7 << 5, 1, 1];
        assert_eq!(decompress(&compressed, 12).unwrap(), b"abababababab");
        assert_eq!(decompress(&compressed, 11), None);
        assert_eq!(decompress(&[0, b'a', 1 << 5, 1], 4), None);
    }
}
