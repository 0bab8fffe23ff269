//! The scans of Semantic3D: a text file of `x y z intensity r g b`, and another with a label for each of its lines.

use std::fs::File;
use std::path::Path;

use super::error::Result;
use super::lines::Row;
use super::rows::{self, RowError};
use super::{FormatError, Record};
use crate::support::random::mix;

/// Reads `size` points with their labels, sampled uniformly by `seed` and in the order of the file, or all if there are no more.
///
/// Only the chosen lines are parsed and kept, so memory does not grow with the files.
pub fn read_sample(
    points: &Path,
    labels: &Path,
    size: usize,
    seed: u64,
) -> Result<Vec<(Record, u32)>, FormatError> {
    let mut total = 0;
    rows::for_each_block(rows::open(labels)?, 0, |rows| {
        total += rows.len();
        Ok(())
    })
    .map_err(|cause| cause.in_file(labels))?;
    let sampler = Sampler {
        seed: mix(seed),
        total,
        wanted: size,
        seen: 0,
    };

    let (codes, records) = rayon::join(
        || sampler.read(labels, parse_label),
        || sampler.read(points, parse_line),
    );
    let (codes, _) = codes.map_err(|cause| cause.in_file(labels))?;
    let (records, lines) = records.map_err(|cause| cause.in_file(points))?;
    check_counts((points, lines), (labels, total))?;
    Ok(records.into_iter().zip(codes).collect())
}

/// Shows `visit` the position and the label of every point, a block at a time. It holds a byte for each.
pub fn for_each_block(
    points: &Path,
    labels: &Path,
    mut visit: impl FnMut(&[[f64; 3]], &[u8]),
) -> Result<(), FormatError> {
    let parse_code = |line: &str| {
        u8::try_from(parse_label(line)?).map_err(|_| RowError::Label(rows::excerpt(line)))
    };
    let codes = rows::parse_all(rows::open(labels)?, labels, parse_code)?;
    let mut lines = 0;
    rows::for_each_block(rows::open(points)?, 0, |rows| {
        let positions = rows::parse_block(rows, |line| Ok(parse_line(line)?.position))?;
        if let Some(codes) = codes.get(lines..lines + positions.len()) {
            visit(&positions, codes);
        }
        lines += positions.len();
        Ok(())
    })
    .map_err(|cause| cause.in_file(points))?;
    check_counts((points, lines), (labels, codes.len()))
}

fn check_counts(
    (points, lines): (&Path, usize),
    (labels, total): (&Path, usize),
) -> Result<(), FormatError> {
    if lines == total {
        return Ok(());
    }
    let labels = labels.display();
    let cause = format!("it has {lines} points but {labels} has {total} labels; is one cut off?");
    Err(FormatError::content(points, cause))
}

fn parse_label(line: &str) -> Result<u32, RowError> {
    rows::code(rows::fields::<1>(line, "label")?[0])
}

fn parse_line(line: &str) -> Result<Record, RowError> {
    let [x, y, z, intensity, red, green, blue] = rows::fields(line, "x y z intensity r g b")?;
    Ok(Record {
        returns: None,
        position: rows::position([x, y, z])?,
        colour: Some(rows::colour([red, green, blue])?),
        intensity: Some(rows::number(intensity)? as f32),
    })
}

/// Selection sampling (Knuth's Algorithm S). Copies choose the same rows of each file.
#[derive(Clone, Copy)]
struct Sampler {
    seed: u64,
    total: usize,
    wanted: usize,
    seen: usize,
}

impl Sampler {
    fn takes_next(&mut self) -> bool {
        let left = self.total.saturating_sub(self.seen) as u128;
        let rank = (u128::from(mix(self.seed ^ self.seen as u64)) * left) >> 64;
        let is_taken = left > 0 && rank < self.wanted as u128;
        self.seen += 1;
        self.wanted -= usize::from(is_taken);
        is_taken
    }

    /// The chosen rows of the file, and how many rows it has.
    fn read<T: Default + Send>(
        mut self,
        path: &Path,
        parse: impl Fn(&str) -> Result<T, RowError> + Sync,
    ) -> Result<(Vec<T>, usize)> {
        let mut sample = Vec::with_capacity(self.wanted.min(self.total));
        rows::for_each_block(File::open(path)?, 0, |rows| {
            let chosen: Vec<Row> = rows.iter().copied().filter(|_| self.takes_next()).collect();
            sample.append(&mut rows::parse_block(&chosen, &parse)?);
            Ok(())
        })?;
        Ok((sample, self.seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_its_size_and_favours_no_row() {
        let mut taken = [0; 20];
        for seed in 0..4000 {
            let mut sampler = Sampler {
                seed: mix(seed),
                total: 20,
                wanted: 5,
                seen: 0,
            };
            let rows: Vec<_> = (0..25).filter(|_| sampler.takes_next()).collect();
            assert_eq!(rows.len(), 5);
            rows.into_iter().for_each(|row| taken[row] += 1);
        }
        assert!(
            taken.iter().all(|times| (900..1100).contains(times)),
            "{taken:?}"
        );
    }
}
