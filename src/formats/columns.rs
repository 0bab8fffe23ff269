//! Finds the coordinates, colour, intensity and label among a file's named columns or properties.

use super::error::{Result, ensure, invalid};
use super::reader::{Metadata, Purpose, Units};

const LABEL_NAMES: [&str; 3] = ["label", "class", "classification"];
const ANGLE_NAMES: [&str; 2] = ["longitude", "lon"];
/// Per axis. An earlier name is preferred.
const AXIS_NAMES: [&[&str]; 3] = [
    &["x", "easting", "longitude", "lon"],
    &["y", "northing", "latitude", "lat"],
    &["z", "elevation", "height", "altitude", "alt"],
];
const CHANNEL_NAMES: [[&str; 2]; 3] = [["r", "red"], ["g", "green"], ["b", "blue"]];

/// The index of each value's column.
#[derive(Debug, Clone, Copy)]
pub(super) struct Columns {
    pub position: [usize; 3],
    pub colour: Option<[usize; 3]>,
    pub intensity: Option<usize>,
    /// None unless labels are wanted.
    pub label: Option<usize>,
    units: Units,
}

impl Columns {
    pub fn find(names: &[String], purpose: Purpose) -> Result<Self> {
        let optional = |wanted: &[&str]| -> Result<_> {
            let mut found =
                (0..names.len()).filter(|&at| wanted.contains(&&*normalise(&names[at])));
            let (first, wanted) = (found.next(), wanted.join("` or `"));
            let cause = format_args!("the header has more than one column `{wanted}`");
            ensure(found.next().is_none(), cause).map(|()| first)
        };
        let required = |wanted: &[&str]| {
            let missing = format!("the header has no column `{}`", wanted.join("` or `"));
            optional(wanted)?.ok_or_else(|| invalid(missing))
        };
        let axis = |axis: usize| {
            let mut found = AXIS_NAMES[axis].iter().map(|name| optional(&[name]));
            (found.find_map(Result::transpose)).unwrap_or_else(|| required(&AXIS_NAMES[axis][..1]))
        };
        let position = [axis(0)?, axis(1)?, axis(2)?];
        // Alone, `r` is more likely a range or a reflectance.
        let channels = (CHANNEL_NAMES.iter()).filter(|names| !matches!(optional(*names), Ok(None)));
        let [red, green, blue] = CHANNEL_NAMES.map(|names| required(&names));
        Ok(Self {
            position,
            colour: match channels.count() {
                0 | 1 => None,
                _ => Some([red?, green?, blue?]),
            },
            intensity: optional(&["intensity"])?,
            label: match purpose {
                Purpose::Points => None,
                Purpose::Labels(Some(name)) => Some(required(&[&normalise(name)])?),
                Purpose::Labels(None) => Some(required(&LABEL_NAMES)?),
            },
            units: if ANGLE_NAMES.contains(&&*normalise(&names[position[0]])) {
                Units::Degrees
            } else {
                Units::Metres
            },
        })
    }

    pub fn metadata(&self) -> Metadata {
        Metadata {
            has_colour: self.colour.is_some(),
            has_intensity: self.intensity.is_some(),
            units: self.units,
            ..Metadata::default()
        }
    }
}

/// Whether `names` has one for each axis.
pub(super) fn has_axes(names: &[String]) -> bool {
    let has = |axis: &&[&str]| names.iter().any(|name| axis.contains(&&*normalise(name)));
    AXIS_NAMES.iter().all(has)
}

/// Whether labelling a file replaces its column of this `name`.
pub(super) fn is_replaced(name: &str) -> bool {
    let name = normalise(name);
    name == "confidence" || LABEL_NAMES.contains(&&*name)
}

/// Without the prefixes of CloudCompare and MeshLab, and without a unit that is the expected one.
fn normalise(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name
        .trim_start_matches("scalar_")
        .trim_start_matches("diffuse_");
    name.trim_end_matches("(m)")
        .trim_end_matches("[m]")
        .trim()
        .to_owned()
}
