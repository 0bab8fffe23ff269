//! LZF, with which PCL compresses points.

/// The longest literal run. Shorter ones are copied at this width too, as that needs no branch.
const WIDTH: usize = 32;
/// The same for most matches.
const SHORT: usize = 16;
/// Three bytes give a match of at most 264.
const MAX_RATIO: usize = 88;

/// None if the data is damaged or does not decompress to `size` bytes.
pub(super) fn decompress(mut compressed: &[u8], size: usize) -> Option<Vec<u8>> {
    (size / MAX_RATIO <= compressed.len()).then_some(())?;
    let (mut bytes, mut end) = (vec![0; size + WIDTH], 0);
    while let Some(&control) = compressed.split_off_first() {
        let (mut length, low_bits) = (usize::from(control >> 5), usize::from(control & 31));
        if length == 0 {
            length = low_bits + 1;
            let target = bytes.get_mut(end..)?.first_chunk_mut::<WIDTH>()?;
            match compressed.first_chunk() {
                Some(run) => *target = *run,
                None => target
                    .iter_mut()
                    .zip(compressed)
                    .for_each(|(to, from)| *to = *from),
            }
            compressed = compressed.get(length..)?;
        } else {
            if length == 7 {
                length += usize::from(*compressed.split_off_first()?);
            }
            length += 2;
            let distance = (low_bits << 8) + usize::from(*compressed.split_off_first()?) + 1;
            let start = end.checked_sub(distance).filter(|_| end + length <= size)?;
            if length <= distance.min(SHORT) {
                let run = *bytes[start..].first_chunk::<SHORT>()?;
                *bytes[end..].first_chunk_mut()? = run;
            } else {
                // A match may overlap its own output.
                let mut done = 0;
                while done < length {
                    let step = (distance + done).min(length - done);
                    bytes.copy_within(start..start + step, end + done);
                    done += step;
                }
            }
        }
        end += length;
    }
    bytes.truncate(size);
    (end == size).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn matches_overlap_and_must_start_within_the_output() {
        let compressed = [1, b'a', b'b', 7 << 5, 1, 1];
        assert_eq!(decompress(&compressed, 12).unwrap(), b"abababababab");
        assert_eq!(decompress(&compressed, 11), None);
        assert_eq!(decompress(&[0, b'a', 1 << 5, 1], 4), None);
        assert_eq!(decompress(&compressed, 1 << 50), None);
    }

    #[test]
    fn any_runs_and_matches_give_what_copying_byte_by_byte_does() {
        let mut random = generator(0, "lzf test", 0);
        let (mut compressed, mut bytes) = (Vec::new(), Vec::new());
        for _ in 0..2000 {
            let scale = 1 << random.random_range(0..9);
            if bytes.is_empty() || random.random() {
                let run =
                    Vec::from_iter((0..=random.random_range(0..32)).map(|_| random.random::<u8>()));
                compressed.extend([run.len() as u8 - 1].iter().chain(&run));
                bytes.extend(run);
            } else {
                let length: usize = random.random_range(1..=scale + 6);
                let back = random.random_range(0..bytes.len().min(2 * scale));
                compressed.push((length.min(7) << 5 | back >> 8) as u8);
                compressed.extend(length.checked_sub(7).map(|rest| rest as u8));
                compressed.push(back as u8);
                (0..length + 2).for_each(|_| bytes.push(bytes[bytes.len() - 1 - back]));
            }
        }
        assert_eq!(decompress(&compressed, bytes.len()), Some(bytes));
    }
}
