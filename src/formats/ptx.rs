//! Leica's PTX: one or more scans, each a grid of points after a header with its size and pose.

use std::path::Path;

use super::block::FilePoint;
use super::error::{Cause, Result, ensure};
use super::reader::{Input, Metadata, PointReader, Sink, checked_count};
use super::rows::{self, RowError};

/// Columns, rows, the scanner's position, its three axes, and the four rows of the transformation.
const HEADER_LINES: usize = 10;

pub(super) struct Reader;

#[derive(Default)]
struct Scan {
    header_lines: usize,
    /// How many points are still to be read.
    remaining: u64,
    /// The images of the three axes, and then the translation.
    pose: [[f64; 3]; 4],
}

/// Whether `text` starts with the header of a scan.
pub(super) fn is_ptx(text: &str) -> bool {
    let widths = text.lines().map(|line| line.split_whitespace().count());
    widths.take(HEADER_LINES).eq([1, 1, 3, 3, 3, 3, 4, 4, 4, 4])
}

impl Reader {
    pub fn open(input: &Input) -> Result<Self> {
        ensure(!input.purpose.needs_labels(), "a PTX file holds no labels").map(|()| Self)
    }
}

impl PointReader for Reader {
    fn metadata(&self) -> Metadata {
        Metadata {
            has_colour: true,
            has_intensity: true,
            has_z_up: true,
            ..Metadata::default()
        }
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        let (mut scan, mut found) = (Scan::default(), 0);
        rows::for_each_block(rows::open_text(path)?, 0, |mut rows| {
            while let [row, rest @ ..] = rows {
                if scan.header_lines < HEADER_LINES {
                    (scan.read_header_line(&String::from_utf8_lossy(row.bytes)))
                        .map_err(|error| Cause::Line(row.line, error.to_string()))?;
                    rows = rest;
                } else {
                    let points;
                    (points, rows) = rows.split_at(scan.remaining.min(rows.len() as u64) as usize);
                    let parsed = rows::parse_block(points, |line| scan.point(line))?;
                    sink(parsed.into_iter().collect())?;
                    scan.remaining -= points.len() as u64;
                    found += points.len() as u64;
                }
                if (scan.header_lines, scan.remaining) == (HEADER_LINES, 0) {
                    scan = Scan::default();
                }
            }
            Ok(())
        })?;
        let cause = "it ends within the header of a scan; is it cut off?";
        ensure(scan.header_lines % HEADER_LINES == 0, cause)?;
        checked_count(found.saturating_add(scan.remaining), found).map(drop)
    }
}

impl Scan {
    fn read_header_line(&mut self, line: &str) -> Result<(), RowError> {
        let size = |layout| {
            let [field] = rows::fields(line, layout)?;
            let size = rows::integer(field).map(u64::from);
            size.ok_or_else(|| RowError::Integer(rows::excerpt(field)))
        };
        match self.header_lines {
            0 => self.remaining = size("the number of columns of a scan")?,
            1 => self.remaining *= size("the number of rows of a scan")?,
            // The transformation repeats the scanner's position and axes.
            2..6 => drop(rows::fields::<3>(line, "x y z")?),
            index => {
                let [x, y, z, _] = rows::fields(line, "a row of a 4 × 4 matrix")?;
                self.pose[index - 6] = rows::position([x, y, z])?;
            }
        }
        self.header_lines += 1;
        Ok(())
    }

    fn point(&self, line: &str) -> Result<FilePoint, RowError> {
        let [x, y, z, intensity, red, green, blue] =
            match rows::fields(line, "x y z intensity r g b") {
                Err(RowError::TooFewFields(_, 4, _)) => {
                    let [x, y, z, intensity] = rows::fields(line, "x y z intensity")?;
                    [x, y, z, intensity, "", "", ""]
                }
                fields => fields?,
            };
        let local @ [x, y, z] = rows::position([x, y, z])?;
        // A missing return is stored as the scanner's own position.
        if local == [0.0; 3] {
            return Ok(FilePoint::INVALID);
        }
        let [a, b, c, origin] = self.pose;
        Ok(FilePoint {
            position: std::array::from_fn(|at| x * a[at] + y * b[at] + z * c[at] + origin[at]),
            colour: [
                rows::channel(red)?,
                rows::channel(green)?,
                rows::channel(blue)?,
            ],
            intensity: rows::number(intensity)? as f32,
            ..FilePoint::INVALID
        })
    }
}
