//! LZF, with which PCL compresses points.

/// What `packed` stands for, if it is sound and that has `size` bytes.
pub(super) fn unpack(mut packed: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&control) = packed.split_off_first() {
        let (mut length, low_bits) = (usize::from(control >> 5), usize::from(control & 31));
        if length == 0 {
            bytes.extend(packed.split_off(..=low_bits)?);
        } else {
            if length == 7 {
                length += usize::from(*packed.split_off_first()?);
            }
            let distance = (low_bits << 8) + usize::from(*packed.split_off_first()?) + 1;
            let start = bytes.len().checked_sub(distance)?;
            // A run may repeat its own start.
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
    fn runs_overlap_and_must_start_within_the_output() {
        let packed = [1, b'a', b'b', 7 << 5, 1, 1];
        assert_eq!(unpack(&packed, 12).unwrap(), b"abababababab");
        assert_eq!(unpack(&packed, 11), None);
        assert_eq!(unpack(&[0, b'a', 1 << 5, 1], 4), None);
    }
}
