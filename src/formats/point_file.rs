//! A file of points in any format. It is read a block at a time, as often as needed.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::label::{Code, Legend};
use super::{FormatError, e57, las, pcd, ply, rows, text};
use crate::support::files::FileError;

/// The most points that a file may have.
pub const MAX_POINTS: usize = 1_000_000_000;

/// A header in text must be within so many bytes of the start.
pub(super) const HEAD_BYTES: u64 = 1 << 20;

/// What a file is opened for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose<'a> {
    /// Its labels are not read, so none can be at fault.
    Points,
    /// It must have labels: in the column or property of this name, or else in the usual one.
    Labels(Option<&'a str>),
}

/// What a file says of the units of its coordinates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Units {
    /// It says so, or says nothing.
    #[default]
    Metres,
    /// International or US ranges feet.
    Feet,
    /// Longitude and latitude.
    Degrees,
}

/// A point with its attributes in the file's own units. One that the file lacks is 0.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct FilePoint {
    /// Not finite for the invalid points of an organised cloud.
    pub position: [f64; 3],
    pub colour: [f32; 3],
    pub intensity: f32,
    pub label: Option<Code>,
    /// Only text has lines.
    pub line: Option<u32>,
}

/// Receives the points of a file in order.
pub(super) type Take<'a> = &'a mut dyn FnMut(Vec<FilePoint>) -> Result<(), FormatError>;

/// What the header of a file tells.
#[derive(Debug, Clone, Default)]
pub(super) struct Description {
    pub has_colour: bool,
    pub has_intensity: bool,
    pub units: Units,
    pub legend: Legend,
    pub remark: Option<String>,
    /// How many points the length of the file vouches for, so that memory may be reserved for them.
    pub sure_points: usize,
}

pub(super) enum Reader {
    Las(las::Reader),
    Ply(ply::Reader),
    Pcd(pcd::Reader),
    E57,
    Text(text::Reader),
}

/// A LAS, LAZ, PLY, PCD, E57 or text file whose header has been checked.
pub struct PointFile {
    path: PathBuf,
    stamp: Stamp,
    pub(super) reader: Reader,
    pub(super) description: Description,
}

/// A file's length, and when it last changed.
type Stamp = (u64, Option<SystemTime>);

impl PointFile {
    /// Tells the format from the start of the file, and reads its header.
    pub fn open(path: &Path, purpose: Purpose) -> Result<Self, FormatError> {
        let stamp @ (length, _) = stamp(path)?;
        let mut head = Vec::new();
        let reading = rows::open(path)?.take(HEAD_BYTES).read_to_end(&mut head);
        reading.map_err(FileError::reading(path))?;
        let extension = extension(path);
        let refuse = |cause: &str| Err(FormatError::content(path, cause));

        let (reader, description) = if head.is_empty() {
            return refuse("the file is empty");
        } else if head.starts_with(b"LASF") {
            las::open(path, length, purpose)?
        } else if head.starts_with(b"ply\n") || head.starts_with(b"ply\r") {
            ply::open(path, &head, length, purpose)?
        } else if head.starts_with(b"ASTM-E57") {
            e57::open(path, length, purpose)?
        } else if head.starts_with(b"# .PCD") || extension == "pcd" {
            pcd::open(path, &head, length, purpose)?
        } else if ["las", "laz", "ply", "e57"].contains(&extension.as_str()) {
            let format = extension.to_uppercase();
            return refuse(&format!("it does not start as {format} files do"));
        } else {
            text::open(path, &head, purpose)?
        };
        Ok(Self {
            path: path.to_owned(),
            stamp,
            reader,
            description,
        })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The units that its header gives.
    pub fn units(&self) -> Units {
        self.description.units
    }

    /// What its user should know of how it is read.
    pub fn remark(&self) -> Option<String> {
        let remark = self.description.remark.as_ref()?;
        Some(format!("{}: {remark}", self.path.display()))
    }

    /// Whether it is CSV or other text with a point on each line.
    pub fn is_text(&self) -> bool {
        matches!(self.reader, Reader::Text(_))
    }

    /// Reads the file again for the exact positions of the points with these `indices`.
    pub fn positions(&self, indices: &[usize]) -> Result<Vec<[f64; 3]>, FormatError> {
        let (mut positions, mut first) = (vec![[f64::NAN; 3]; indices.len()], 0);
        self.for_each_block(&mut |points| {
            for (position, index) in positions.iter_mut().zip(indices) {
                if let Some(point) = index.checked_sub(first).and_then(|index| points.get(index)) {
                    *position = point.position;
                }
            }
            first += points.len();
            Ok(())
        })?;
        self.check_unchanged().map(|()| positions)
    }

    pub(super) fn for_each_block(&self, take: Take) -> Result<(), FormatError> {
        match &self.reader {
            Reader::Las(reader) => reader.for_each_block(&self.path, take),
            Reader::Ply(reader) => reader.for_each_block(&self.path, take),
            Reader::Pcd(reader) => reader.for_each_block(&self.path, take),
            Reader::E57 => e57::for_each_block(&self.path, take),
            Reader::Text(reader) => reader.for_each_block(&self.path, take),
        }
    }

    /// Labels found from one reading must not be written to the points of another.
    pub(super) fn check_unchanged(&self) -> Result<(), FormatError> {
        if stamp(&self.path)? == self.stamp {
            Ok(())
        } else {
            Err(self.changed())
        }
    }

    pub(super) fn changed(&self) -> FormatError {
        FormatError::content(&self.path, "it was changed while it was in use")
    }
}

fn stamp(path: &Path) -> Result<Stamp, FormatError> {
    let metadata = fs::metadata(path).map_err(FileError::reading(path))?;
    if metadata.is_file() {
        Ok((metadata.len(), metadata.modified().ok()))
    } else {
        let cause = "it is a folder, a pipe or a device; give a file";
        Err(FormatError::content(path, cause))
    }
}

/// In lower case.
pub(super) fn extension(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// The number of points that a header `promises`, if the file has `room` for so many.
pub(super) fn checked_count(path: &Path, promises: u64, room: u64) -> Result<usize, FormatError> {
    let cause = if promises > room {
        format!(
            "the header promises {promises} points, but the file holds at most {room}; is it cut off?"
        )
    } else if promises > MAX_POINTS as u64 {
        format!("it has {promises} points, and the limit is {MAX_POINTS}; split it into tiles")
    } else {
        return Ok(promises as usize);
    };
    Err(FormatError::content(path, cause))
}
