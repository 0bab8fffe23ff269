//! The fast path for text: a row of bare numbers is parsed in one pass. Any other row is left to the format's reader.

use super::binary::unsigned;
use super::block::FilePoint;
use super::columns::{Colour, Columns};
use super::rows::{self, MAX_COORDINATE, MIN_CHANNEL};

pub(super) struct PlainRows<'a> {
    columns: &'a Columns,
    separator: u8,
    /// For each column that is read as a number, the bounds between which it must lie.
    bounds: Vec<Option<[f64; 2]>>,
    values: Vec<f64>,
}

impl<'a> PlainRows<'a> {
    /// For rows of `width` fields. A space stands for any run of spaces and tabs.
    pub fn new(columns: &'a Columns, width: usize, separator: char) -> Self {
        let (mut bounds, max) = (vec![None; width], f64::from(f32::MAX));
        let mut limit = |columns: &[usize], range| {
            columns
                .iter()
                .for_each(|&column| bounds[column] = Some(range))
        };
        limit(columns.intensity.as_slice(), [-max, max]);
        limit(columns.returns.as_slice().as_flattened(), [-max, max]);
        match columns.colour {
            Some(Colour::Channels(channels)) => limit(&channels, [MIN_CHANNEL.into(), max]),
            Some(Colour::Harmonics(terms)) => limit(&terms, [-max, max]),
            Some(Colour::Packed(column)) => limit(&[column], [-max, max]),
            None => (),
        }
        limit(&columns.position, [-MAX_COORDINATE, MAX_COORDINATE]);
        Self {
            columns,
            separator: separator as u8,
            bounds,
            values: vec![0.0; width],
        }
    }

    /// The point of a plain `line`, and the field of its label if labels are read.
    #[inline]
    pub fn read<'line>(&mut self, line: &'line [u8]) -> Option<(FilePoint, Option<&'line str>)> {
        let (separator, mut label, mut at) = (self.separator, None, 0);
        let is_blank = |&byte: &u8| byte == b' ' || (byte == b'\t' && separator == b' ');
        for (column, (bounds, value)) in self.bounds.iter().zip(&mut self.values).enumerate() {
            if column > 0 {
                let next = *line.get(at)?;
                (next == separator || (separator == b' ' && next == b'\t')).then_some(())?;
                at += 1;
            }
            while line.get(at).is_some_and(is_blank) {
                at += 1;
            }
            let start = at;
            if let &Some([low, high]) = bounds {
                (*value, at) = short_decimal(line, at).or_else(|| any_number(line, at))?;
                (low < *value && *value < high).then_some(())?;
            } else {
                let is_text = |byte: &&u8| **byte >= b' ' && ![b'"', separator].contains(byte);
                at += line[at..].iter().take_while(is_text).count();
                (at > start || separator != b' ').then_some(())?;
            }
            if self.columns.label == Some(column) {
                label = Some(str::from_utf8(&line[start..at]).ok()?.trim());
            }
        }
        line[at..].iter().all(is_blank).then_some(())?;
        if let Some(Colour::Packed(column)) = self.columns.colour {
            self.values[column] = rows::packed_bits(self.values[column]);
        }
        let point = self
            .columns
            .point(|column| Ok::<_, ()>(self.values[column]));
        Some((point.ok()?, label))
    }
}

/// The number that starts at `at`, and where it ends.
#[inline(never)]
fn any_number(line: &[u8], at: usize) -> Option<(f64, usize)> {
    let (value, length) = fast_float2::parse_partial(&line[at..]).ok()?;
    Some((value, at + length))
}

/// The same for up to 7 digits and 8 decimals, without a branch for each digit. It is exact, as both sides of the
/// division are.
#[inline(always)]
fn short_decimal(line: &[u8], mut at: usize) -> Option<(f64, usize)> {
    const POWERS: [i64; 9] = [
        1,
        10,
        100,
        1_000,
        10_000,
        100_000,
        1_000_000,
        10_000_000,
        100_000_000,
    ];
    let is_negative = *line.get(at)? == b'-';
    at += usize::from(is_negative);
    let (whole, length) = digits(line, at).filter(|(_, length)| (1..8).contains(length))?;
    at += length;
    let mut value = whole as f64;
    if line.get(at) == Some(&b'.') {
        let (fraction, places) = digits(line, at + 1)?;
        value = (whole * POWERS[places] + fraction) as f64 / POWERS[places] as f64;
        at += 1 + places;
    }
    let goes_on = line.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let sign = u64::from(is_negative) << 63;
    (!goes_on).then_some((f64::from_bits(value.to_bits() | sign), at))
}

/// The value and the number of up to 8 digits from `at` on, all at once. None if the line is shorter than that.
#[inline(always)]
fn digits(line: &[u8], at: usize) -> Option<(i64, usize)> {
    const BYTES: u64 = u64::MAX / 255;
    let start = at.min(line.len().checked_sub(8)?);
    let word = unsigned::<8>(line, start).unbounded_shr(8 * (at - start) as u32);
    let word = word ^ (0x30 * BYTES);
    // Adding 0x76 sets the high bit of a byte above 9.
    let length = ((word.wrapping_add(0x76 * BYTES) | word) & (0x80 * BYTES)).trailing_zeros() / 8;
    let ones = word.unbounded_shl(64 - 8 * length);
    let twos = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((
        (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64,
        length as usize,
    ))
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn a_short_decimal_has_the_bits_that_the_standard_library_gives() {
        let (mut random, mut short) = (generator(0, "plain test", 0), 0);
        for _ in 0..20_000 {
            let length = random.random_range(8..24);
            let mut byte = || b"01234567890123456789...--,,e/:"[random.random_range(0..30)];
            let line = Vec::from_iter((0..length).map(|_| byte()));
            let at = random.random_range(0..=length);
            if let Some((value, end)) = short_decimal(&line, at) {
                let expected: f64 = str::from_utf8(&line[at..end]).unwrap().parse().unwrap();
                assert_eq!(value.to_bits(), expected.to_bits(), "{line:?} at {at}");
                assert_eq!(any_number(&line, at), Some((value, end)));
                short += 1;
            }
        }
        assert!(short > 5_000, "{short}");
    }
}
