//! Finds the coordinates, colour, intensity and label among a file's named columns or properties.

use super::block::FilePoint;
use super::error::{Result, invalid};
use super::reader::{Metadata, Purpose};
use super::rows::excerpt;
use super::units::{Units, metres_per};

const LABEL_NAMES: [&str; 3] = ["label", "class", "classification"];
const ANGLE_NAMES: [&str; 2] = ["longitude", "lon"];
const ANGLE_UNITS: [&str; 4] = ["deg", "degree", "degrees", "°"];
/// Per axis. An earlier name is preferred.
const AXIS_NAMES: [&[&str]; 3] = [
    &["x", "easting", "longitude", "lon"],
    &["y", "northing", "latitude", "lat"],
    &["z", "elevation", "height", "altitude", "alt"],
];
/// CloudCompare's `Rf`, `Gf` and `Bf` run from 0 to 1.
const CHANNEL_NAMES: [[&str; 3]; 3] = [
    ["r", "red", "rf"],
    ["g", "green", "gf"],
    ["b", "blue", "bf"],
];
/// Without `_` and spaces.
const RETURN_NAMES: [[&str; 2]; 2] = [
    ["returnnumber", "returnnum"],
    ["numberofreturns", "numreturns"],
];
const HARMONIC_NAMES: [&str; 3] = ["f_dc_0", "f_dc_1", "f_dc_2"];
const PREFIXES: [&str; 6] = [
    "scalar_", "diffuse_", "color_", "colour_", "color", "colour",
];
const MAX_LISTED: usize = 20;

/// The index of each value's column.
#[derive(Debug, Clone)]
pub(super) struct Columns {
    pub position: [usize; 3],
    pub colour: Option<Colour>,
    pub intensity: Option<usize>,
    /// None unless labels are wanted.
    pub label: Option<usize>,
    pub needs_labels: bool,
    /// The return number and the number of returns.
    pub returns: Option<[usize; 2]>,
    has_label_field: bool,
    units: Units,
}

/// The columns that hold the colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Colour {
    Channels([usize; 3]),
    /// The constant terms of a Gaussian splat's spherical harmonics.
    Harmonics([usize; 3]),
    /// 8 bits per channel in one number, as PCL has them.
    Packed(usize),
}

/// The names of the columns, as stored and normalised.
struct Names<'a>(&'a [String], Vec<String>);

impl Columns {
    /// In a file that `is_own_output`, the column `label` wins over any that were kept from its input.
    pub fn find(names: &[String], purpose: Purpose, is_own_output: bool) -> Result<Self> {
        let normalised = names.iter().map(|name| split_unit(name).0).collect();
        let names = Names(names, normalised);
        let position = [names.axis(0)?, names.axis(1)?, names.axis(2)?];
        let named = purpose.field().map_or(Ok(None), |name| names.named(name))?;
        let label = match purpose {
            Purpose::Points => None,
            _ if named.is_some() => named,
            Purpose::AnyLabels(field) => names.usual_label(field, is_own_output).ok(),
            Purpose::Labels(field) => Some(names.usual_label(field, is_own_output)?),
        };
        let units = position.map(|column| split_unit(&names.0[column]).1);
        let is_angle =
            ANGLE_NAMES.contains(&&*names.1[position[0]]) || ANGLE_UNITS.contains(&&*units[0]);
        Ok(Self {
            position,
            colour: names.colour()?,
            intensity: names.optional(&["intensity"])?,
            label,
            needs_labels: purpose.needs_labels(),
            returns: names.returns(),
            has_label_field: named.is_some(),
            units: if is_angle {
                Units::Degrees
            } else {
                Units::of_axes(units.map(|unit| metres_per(&unit)))
            },
        })
    }

    /// A point from the `value` of each column.
    #[inline(always)]
    pub fn point<E>(&self, value: impl Fn(usize) -> Result<f64, E>) -> Result<FilePoint, E> {
        let [x, y, z] = self.position;
        let colour = self.colour.map(|colour| colour.read(&value));
        Ok(FilePoint {
            position: [value(x)?, value(y)?, value(z)?],
            colour: colour.unwrap_or(Ok([f32::NAN; 3]))?,
            intensity: self.intensity.map_or(Ok(f64::NAN), &value)? as f32,
            returns: self.returns(&value),
        })
    }

    /// The return number and the number of returns, from the `value` of each column. A missing one is 0.
    #[inline]
    pub fn returns<E>(&self, value: impl Fn(usize) -> Result<f64, E>) -> [u8; 2] {
        let byte = |column| value(column).map_or(0, |value| value as u8);
        self.returns.map_or([0; 2], |columns| columns.map(byte))
    }

    pub fn metadata(&self) -> Metadata {
        Metadata {
            has_colour: self.colour.is_some(),
            has_intensity: self.intensity.is_some(),
            has_returns: self.returns.is_some(),
            has_label_field: self.has_label_field,
            units: self.units.clone(),
            ..Metadata::default()
        }
    }
}

impl Colour {
    /// Red, green and blue, from the `value` of each column. NaN stands for a missing value.
    #[inline]
    pub fn read<E>(self, value: impl Fn(usize) -> Result<f64, E>) -> Result<[f32; 3], E> {
        /// The spherical harmonic of degree 0, 1 / (2√π).
        const Y00: f32 = 0.282_094_8;
        let three =
            |[r, g, b]: [usize; 3]| Ok([value(r)? as f32, value(g)? as f32, value(b)? as f32]);
        match self {
            Self::Channels(columns) => three(columns),
            Self::Harmonics(columns) => {
                Ok(three(columns)?.map(|term| (0.5 + Y00 * term).clamp(0.0, 1.0)))
            }
            Self::Packed(column) => Ok(match value(column)? {
                bits if bits.is_nan() => [f32::NAN; 3],
                bits => [16, 8, 0].map(|shift| f32::from((bits as i64 >> shift) as u8)),
            }),
        }
    }
}

impl Names<'_> {
    fn matching(&self, wanted: &[&str]) -> Vec<usize> {
        Vec::from_iter((0..self.1.len()).filter(|&column| wanted.contains(&&*self.1[column])))
    }

    /// Of several columns, one without a prefix or a unit is preferred.
    fn optional(&self, wanted: &[&str]) -> Result<Option<usize>> {
        let mut found = self.matching(wanted);
        let is_plain = |&column: &usize| self.0[column].eq_ignore_ascii_case(&self.1[column]);
        if found.iter().any(is_plain) {
            found.retain(is_plain);
        }
        match found[..] {
            [] | [_] => Ok(found.pop()),
            _ => Err(invalid(format!(
                "the header has more than one column `{}`",
                wanted.join("` or `")
            ))),
        }
    }

    fn required(&self, wanted: &[&str]) -> Result<usize> {
        let missing = format!("the header has no column `{}`", wanted.join("` or `"));
        self.optional(wanted)?.ok_or_else(|| invalid(missing))
    }

    fn named(&self, name: &str) -> Result<Option<usize>> {
        let exact = self.0.iter().position(|other| other == name);
        exact.map_or_else(
            || self.optional(&[&split_unit(name).0]),
            |column| Ok(Some(column)),
        )
    }

    fn axis(&self, axis: usize) -> Result<usize> {
        let mut found = AXIS_NAMES[axis].iter().map(|name| self.optional(&[name]));
        (found.find_map(Result::transpose)).unwrap_or_else(|| self.required(&AXIS_NAMES[axis][..1]))
    }

    fn returns(&self) -> Option<[usize; 2]> {
        let [number, count] = RETURN_NAMES.map(|wanted| {
            let is_wanted = |name: &String| wanted.contains(&&*name.replace(['_', ' '], ""));
            self.1.iter().position(is_wanted)
        });
        Some([number?, count?])
    }

    fn colour(&self) -> Result<Option<Colour>> {
        // Integer channels are preferred to `Rf`, `Gf` and `Bf`.
        for spellings in [0..2, 2..3] {
            let channels = CHANNEL_NAMES
                .each_ref()
                .map(|names| &names[spellings.clone()]);
            // Alone, `r` is more likely a range or a reflectance.
            if channels
                .iter()
                .filter(|names| !self.matching(names).is_empty())
                .count()
                > 1
            {
                let [red, green, blue] = channels.map(|names| self.required(names));
                return Ok(Some(Colour::Channels([red?, green?, blue?])));
            }
        }
        if let [Ok(r), Ok(g), Ok(b)] = HARMONIC_NAMES.map(|name| self.required(&[name])) {
            return Ok(Some(Colour::Harmonics([r, g, b])));
        }
        Ok(self.matching(&["rgb", "rgba"]).pop().map(Colour::Packed))
    }

    /// The column of the labels in a file that lacks the user's `field`.
    fn usual_label(&self, field: Option<&str>, is_own_output: bool) -> Result<usize> {
        let own = self
            .0
            .iter()
            .rposition(|name| is_own_output && name == "label");
        let found = own.map_or_else(|| self.matching(&LABEL_NAMES), |column| vec![column]);
        let list = |columns: &[usize]| {
            let names = columns
                .iter()
                .take(MAX_LISTED)
                .map(|&column| excerpt(&self.0[column]));
            Vec::from_iter(names).join("`, `")
        };
        let all = list(&Vec::from_iter(0..self.0.len()));
        Err(invalid(match (&found[..], field) {
            (&[column], _) => return Ok(column),
            (_, Some(field)) => format!("the header has no column `{field}`; it has `{all}`"),
            ([], None) => format!(
                "the header has no column `{}`; name one of `{all}` with --label-field",
                LABEL_NAMES.join("` or `")
            ),
            (_, None) => format!(
                "the header has more than one column of labels (`{}`); name one with --label-field",
                list(&found)
            ),
        }))
    }
}

/// Whether `names` has one for each axis.
pub(super) fn has_axes(names: &[String]) -> bool {
    let names = Vec::from_iter(names.iter().map(|name| split_unit(name).0));
    (AXIS_NAMES.iter()).all(|axis| names.iter().any(|name| axis.contains(&name.as_str())))
}

/// Whether labelling a text file replaces its column of this `name`.
pub(super) fn is_replaced(name: &str) -> bool {
    let name = split_unit(name).0;
    name == "confidence" || LABEL_NAMES.contains(&&*name)
}

/// Whether three unnamed columns with these `values` are a colour: bytes, or fractions that are not unit normals.
pub(super) fn looks_like_colour(values: &[[f64; 3]]) -> bool {
    let all = |test: fn(&f64) -> bool| values.as_flattened().iter().all(test);
    let is_normal = |[x, y, z]: &[f64; 3]| (x * x + y * y + z * z - 1.0).abs() < 0.02;
    let normals = values.iter().filter(|value| is_normal(value)).count();
    all(|value| value.fract() == 0.0 && (0.0..256.0).contains(value))
        || (all(|value| (0.0..2.0).contains(value)) && 2 * normals < values.len())
}

/// The name in lower case without a known prefix, and the known unit that ends it, as in `X (ft)`, `X [ft]` or `x_ft`.
pub(super) fn split_unit(name: &str) -> (String, String) {
    let name = name.to_lowercase();
    let name = (PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix))).unwrap_or(&name);
    let split = name.split_once(['(', '[']).or_else(|| {
        // Without brackets, `in` is more likely a word than inches.
        name.split_once(['_', ' ', '/'])
            .filter(|(_, unit)| *unit != "in")
    });
    match split.map(|(stem, unit)| (stem, unit.trim_end_matches([')', ']']).trim())) {
        Some((stem, unit)) if metres_per(unit).is_some() || ANGLE_UNITS.contains(&unit) => (
            stem.trim_end_matches([' ', '_']).to_owned(),
            unit.to_owned(),
        ),
        _ => (name.trim().to_owned(), String::new()),
    }
}
