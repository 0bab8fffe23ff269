//! The fast path for text: a row of bare numbers is parsed in one pass. Any other row is left to the format's reader.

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
fn any_number(line: &[u8], at: usize) -> Option<(f64, usize)> {
    let (value, length) = fast_float2::parse_partial(&line[at..]).ok()?;
    Some((value, at + length))
}

/// The same for up to 15 digits without an exponent, in two thirds of the time. It is exact, as both sides of the
/// division are.
#[inline(always)]
fn short_decimal(line: &[u8], mut at: usize) -> Option<(f64, usize)> {
    const POWERS: [f64; 15] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
    ];
    let is_negative = *line.get(at)? == b'-';
    at += usize::from(is_negative);
    let (start, mut digits) = (at, 0_i64);
    let mut take_digits = |at: &mut usize| {
        let first = *at;
        while let Some(digit @ 0..10) = line.get(*at).map(|byte| byte.wrapping_sub(b'0')) {
            digits = digits.wrapping_mul(10).wrapping_add(digit.into());
            *at += 1;
        }
        *at - first
    };
    (take_digits(&mut at) > 0).then_some(())?;
    let value = if line.get(at) == Some(&b'.') {
        at += 1;
        let places = take_digits(&mut at);
        digits as f64 / POWERS.get(places)?
    } else {
        digits as f64
    };
    let is_short = at - start <= POWERS.len() && !matches!(line.get(at), Some(b'e' | b'E'));
    is_short.then_some((if is_negative { -value } else { value }, at))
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
            let length = random.random_range(1..24);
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
