//! A point cloud file in any format. It is read a block at a time, as often as needed.

use std::any::Any;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::error::{FormatError, Result, ensure};
use super::memory::{self, PointArrays, PointLabels};
use super::reader::{Input, Metadata, PointReader, Purpose, Sink};
use super::units::{Axes, Units};
use super::{detect, las, text, velodyne};
use crate::cloud::Frame;

const HEAD_BYTES: u64 = 1 << 20;
const SHORTEST_LINE: usize = "0 0 0\n".len();
pub(super) const CHANGED: &str = "it was changed while it was in use";

/// A point cloud file whose header has been checked.
pub struct PointFile {
    path: PathBuf,
    stamp: Stamp,
    reader: Box<dyn PointReader>,
    pub(super) metadata: Metadata,
    /// How many points to reserve memory for. It is in proportion to the file, whatever its header says.
    pub(super) capacity: usize,
}

/// A file's length and modification time.
type Stamp = (u64, Option<SystemTime>);

impl PointFile {
    /// Detects the format from the start of the file, and reads its header.
    pub fn open(path: &Path, purpose: Purpose) -> Result<Self, FormatError> {
        Self::try_open(path, purpose).map_err(|cause| cause.in_file(path))
    }

    fn try_open(path: &Path, purpose: Purpose) -> Result<Self> {
        let stamp @ (length, _) = stamp(path)?;
        let mut head = Vec::new();
        File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let reader = detect::open(&Input {
            path,
            head: &head,
            length,
            purpose,
        })?;
        let metadata = Metadata {
            has_optional_labels: matches!(purpose, Purpose::AnyLabels(_)),
            ..reader.metadata()
        };
        let capacity = match metadata.count {
            Some(count) => count.min(length as usize),
            // Later lines may be shorter.
            None => {
                let lines = memchr::memchr_iter(b'\n', &head).count();
                let line_bytes = (head.len() / (lines + 1)).max(SHORTEST_LINE);
                length as usize / line_bytes * 9 / 8
            }
        };
        Ok(Self {
            path: path.to_owned(),
            stamp,
            reader,
            metadata,
            capacity,
        })
    }

    /// Points that are in no file. Errors call them `name`. Each array must have a row for each position.
    pub fn in_memory(name: &Path, points: PointArrays, labels: Option<PointLabels>) -> Self {
        let reader = memory::Reader(points, labels);
        Self {
            path: name.to_owned(),
            stamp: (0, None),
            metadata: reader.metadata(),
            capacity: reader.0.positions.len(),
            reader: Box::new(reader),
        }
    }

    /// Whether it is from [`PointFile::in_memory`]. Then no class stands for "no label", as 0 and 1 can in a file.
    pub fn is_in_memory(&self) -> bool {
        self.reader::<memory::Reader>().is_some()
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The files that are read: this one, or KITTI's scan and its labels.
    pub fn sources(&self) -> Vec<&Path> {
        self.reader()
            .map_or_else(|| vec![&*self.path], velodyne::Reader::sources)
    }

    /// The units that its header declares.
    pub fn units(&self) -> &Units {
        &self.metadata.units
    }

    /// What it or the user has stated about its coordinates.
    pub fn frame(&self, axes: Axes) -> Frame {
        Frame {
            has_known_units: axes.units.is_some() || self.units().scales().is_some(),
            has_known_up: axes.up.is_some() || self.metadata.has_z_up,
        }
    }

    /// Whether pointbench wrote it.
    pub fn is_own_output(&self) -> bool {
        self.metadata.is_own_output
    }

    /// Whether it has the field that it was opened for with [`Purpose::Labels`].
    pub fn has_label_field(&self) -> bool {
        self.metadata.has_label_field
    }

    /// Checks that at least one of `files`, which were opened for the labels in `field`, has that field.
    pub fn check_label_field(files: &[&Self], field: Option<&str>) -> Result<(), FormatError> {
        match (files.first(), field) {
            (Some(file), Some(field)) if !files.iter().any(|file| file.has_label_field()) => {
                let cause = format!("it has no column or field `{field}` to take the labels from");
                Err(FormatError::content(&file.path, cause))
            }
            _ => Ok(()),
        }
    }

    /// A note for the user about how it is read.
    pub fn remark(&self) -> Option<String> {
        let remark = self.metadata.remark.as_ref()?;
        Some(format!("{}: {remark}", self.path.display()))
    }

    /// The most points that it can have.
    pub fn max_points(&self) -> usize {
        (self.metadata.count).unwrap_or((self.stamp.0 as usize).div_ceil(SHORTEST_LINE))
    }

    /// Lets a compressed file keep its decompressed points in `folder`, because it will be read again.
    pub fn keep_decoded(&self, folder: &Path) {
        self.set_decoded(Some(folder));
    }

    /// Frees what [`PointFile::keep_decoded`] took.
    pub fn drop_decoded(&self) {
        self.set_decoded(None);
    }

    fn set_decoded(&self, folder: Option<&Path>) {
        if let Some(reader) = self.reader::<las::read::Reader>() {
            reader.decoded.keep_in(folder);
        }
    }

    /// Fails if it has been changed since it was opened.
    pub fn check_is_unchanged(&self) -> Result<(), FormatError> {
        self.check_unchanged()
            .map_err(|cause| cause.in_file(&self.path))
    }

    /// Whether it is CSV or other text with one point per line.
    pub fn is_text(&self) -> bool {
        self.reader::<text::Reader>().is_some()
    }

    /// The column `fixed_radius` of a text file, if it has one: a number for each point, which is 0 if it is blank.
    pub fn fixed_radii(&self) -> Result<Vec<f64>, FormatError> {
        let reader = self.reader::<text::Reader>();
        let radii = reader.map_or(Ok(Vec::new()), |reader| reader.fixed_radii(&self.path));
        radii.map_err(|cause| cause.in_file(&self.path))
    }

    /// The reader, if the file has that format.
    pub(super) fn reader<Reader: PointReader>(&self) -> Option<&Reader> {
        (&*self.reader as &dyn Any).downcast_ref()
    }

    /// Reads the file again for the exact positions of the points with these `indices`.
    pub(super) fn positions(&self, indices: &[usize]) -> Result<Vec<[f64; 3]>> {
        let (mut positions, mut first) = (vec![[f64::NAN; 3]; indices.len()], 0);
        self.for_each_block(&mut |points| {
            for (position, index) in positions.iter_mut().zip(indices) {
                if let Some(point) = index
                    .checked_sub(first)
                    .and_then(|index| points.positions.get(index))
                {
                    *position = *point;
                }
            }
            first += points.len();
            Ok(())
        })?;
        self.check_unchanged().map(|()| positions)
    }

    pub(super) fn for_each_block(&self, sink: Sink) -> Result<()> {
        self.reader.for_each_block(&self.path, sink)
    }

    /// Labels computed from one version of a file must not be written to the points of another.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        ensure(
            self.is_in_memory() || stamp(&self.path)? == self.stamp,
            CHANGED,
        )
    }
}

fn stamp(path: &Path) -> Result<Stamp> {
    let metadata = fs::metadata(path)?;
    let cause = "it is a folder, a pipe or a device; give a file";
    ensure(metadata.is_file(), cause)?;
    Ok((metadata.len(), metadata.modified().ok()))
}
