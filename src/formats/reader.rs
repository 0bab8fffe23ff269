//! The interface of a point cloud reader, and the points that it yields.

use std::any::Any;
use std::io::Read;

use std::path::Path;

use super::block::Block;
use super::error::{Result, invalid};
use super::label::{Code, Legend};
use super::rows::decoded;
use super::units::Units;

const MAX_POINTS: u64 = 1_000_000_000;
/// For messages.
pub(super) const FORMATS: &str =
    "LAS, LAZ, PLY, PCD, E57, PTX, NPY, KITTI's BIN, and text with one point per line";

/// What a file is opened for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose<'a> {
    /// Labels are not read, so an invalid one is no error.
    Points,
    /// The file must have labels: in the field of this name if it has one, or else in the usual field.
    Labels(Option<&'a str>),
    /// As [`Purpose::Points`], with whatever valid labels it has in that field or the usual one.
    AnyLabels(Option<&'a str>),
}

impl<'a> Purpose<'a> {
    pub(super) fn needs_labels(self) -> bool {
        matches!(self, Self::Labels(_))
    }

    /// The field that the user has named for the labels.
    pub(super) fn field(self) -> Option<&'a str> {
        match self {
            Self::Points => None,
            Self::Labels(field) | Self::AnyLabels(field) => field,
        }
    }
}

/// An invalid `label` is none, unless labels are needed.
pub(super) fn lenient<E>(
    label: Result<Option<Code>, E>,
    is_needed: bool,
) -> Result<Option<Code>, E> {
    label.or_else(|error| if is_needed { Err(error) } else { Ok(None) })
}

/// A point with the attributes that its format has.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Record {
    /// In metres.
    pub position: [f64; 3],
    /// Red, green and blue.
    pub colour: Option<[u8; 3]>,
    /// In the scanner's own units.
    pub intensity: Option<f32>,
    /// The return number and the number of returns.
    pub returns: Option<[u8; 2]>,
}

/// Whether `position` is finite. Organised clouds mark a missing return with NaN.
pub fn is_valid(position: &[f64; 3]) -> bool {
    position.iter().all(|value| value.is_finite())
}

/// What a file's header declares.
#[derive(Debug, Clone, Default)]
pub(super) struct Metadata {
    /// Whether its points may have a colour.
    pub has_colour: bool,
    pub has_intensity: bool,
    pub has_returns: bool,
    /// Whether it has the field that [`Purpose::Labels`] names.
    pub has_label_field: bool,
    /// Whether it was opened for [`Purpose::AnyLabels`].
    pub has_optional_labels: bool,
    /// Whether pointbench wrote it.
    pub is_own_output: bool,
    pub units: Units,
    /// Whether the format prescribes that z is up.
    pub has_z_up: bool,
    pub legend: Legend,
    pub remark: Option<String>,
    /// How many points it has, if its header says.
    pub count: Option<usize>,
}

/// A file that is being opened.
pub(super) struct Input<'a> {
    pub path: &'a Path,
    /// The first MiB, which must contain any text header.
    pub head: &'a [u8],
    pub length: u64,
    pub purpose: Purpose<'a>,
}

/// Receives blocks of points in file order.
pub(super) type Sink<'a, Points = Block> = &'a mut dyn FnMut(Points) -> Result<()>;

/// The reader of one format, once the header has been checked.
pub(super) trait PointReader: Any + Send + Sync {
    fn metadata(&self) -> Metadata;

    /// Reads all the points of the file at `path`.
    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()>;
}

impl Input<'_> {
    /// The head as text.
    pub fn text(&self) -> Result<String> {
        let mut bytes = Vec::new();
        decoded(self.head).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The trimmed lines up to the first that `is_last`, and the offset of the data after it.
    pub fn header_lines(&self, is_last: impl Fn(&str) -> bool) -> Option<(Vec<String>, u64)> {
        let (mut lines, mut end) = (Vec::new(), 0);
        for bytes in self.head.split_inclusive(|&byte| byte == b'\n') {
            end += bytes.len() as u64;
            if is_last(lines.push_mut(String::from_utf8_lossy(bytes).trim().to_owned())) {
                return Some((lines, end));
            }
        }
        None
    }
}

/// Checks the `declared` number of points against the `max` that the file can hold, and against the limit.
pub(super) fn checked_count(declared: u64, max: u64) -> Result<usize> {
    Err(invalid(if declared > max {
        format!(
            "the header promises {declared} points, but the file holds at most {max}; is it cut off?"
        )
    } else if declared > MAX_POINTS {
        format!("it has {declared} points, and the limit is {MAX_POINTS}; split it into tiles")
    } else {
        return Ok(declared as usize);
    }))
}
