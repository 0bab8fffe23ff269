//! Which of a file's named columns or properties hold what.

use super::point_file::{Description, Purpose, Units};

const LABEL_NAMES: [&str; 3] = ["label", "class", "classification"];
const ANGLE_NAMES: [&str; 2] = ["longitude", "lon"];
/// For each axis. An earlier name is preferred.
const AXIS_NAMES: [&[&str]; 3] = [
    &["x", "easting", "longitude", "lon"],
    &["y", "northing", "latitude", "lat"],
    &["z", "elevation", "height", "altitude", "alt"],
];
const CHANNEL_NAMES: [[&str; 2]; 3] = [["r", "red"], ["g", "green"], ["b", "blue"]];

#[derive(Debug, thiserror::Error)]
pub(super) enum ColumnFault {
    #[error("the header has no column `{0}`")]
    Absent(String),
    #[error("the header has more than one column `{0}`")]
    Repeated(String),
}

/// Where each value is among the names.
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
    pub fn find(names: &[String], purpose: Purpose) -> Result<Self, ColumnFault> {
        let optional = |wanted: &[&str]| {
            let mut found = (0..names.len()).filter(|&at| wanted.contains(&&*plain(&names[at])));
            match (found.next(), found.next()) {
                (only, None) => Ok(only),
                _ => Err(ColumnFault::Repeated(wanted.join("` or `"))),
            }
        };
        let required = |wanted: &[&str]| {
            optional(wanted)?.ok_or_else(|| ColumnFault::Absent(wanted.join("` or `")))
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
                Purpose::Labels(Some(name)) => Some(required(&[&plain(name)])?),
                Purpose::Labels(None) => Some(required(&LABEL_NAMES)?),
            },
            units: if ANGLE_NAMES.contains(&&*plain(&names[position[0]])) {
                Units::Degrees
            } else {
                Units::Metres
            },
        })
    }

    pub fn description(&self) -> Description {
        Description {
            has_colour: self.colour.is_some(),
            has_intensity: self.intensity.is_some(),
            units: self.units,
            ..Description::default()
        }
    }
}

/// Whether `names` has one for each axis.
pub(super) fn has_axes(names: &[String]) -> bool {
    let has = |axis: &&[&str]| names.iter().any(|name| axis.contains(&&*plain(name)));
    AXIS_NAMES.iter().all(has)
}

/// Whether labelling a file replaces its column of this `name`.
pub(super) fn is_replaced(name: &str) -> bool {
    let name = plain(name);
    name == "confidence" || LABEL_NAMES.contains(&&*name)
}

/// Without the prefixes of CloudCompare and MeshLab, and without a unit that is the expected one.
fn plain(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name
        .trim_start_matches("scalar_")
        .trim_start_matches("diffuse_");
    name.trim_end_matches("(m)")
        .trim_end_matches("[m]")
        .trim()
        .to_owned()
}
