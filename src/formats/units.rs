//! The units and the vertical axis of a file's coordinates, and their conversion to metres with z up.

use serde::Deserialize;

pub(super) const FOOT: f64 = 0.3048;
pub(super) const US_FOOT: f64 = 1200.0 / 3937.0;

/// Spellings, in lower case and with letters only, and metres per unit. The first spelling is the one shown.
const LENGTHS: [(&str, f64); 8] = [
    ("m metre metres meter meters", 1.0),
    (
        "ft foot feet ift intft intlft internationalfoot internationalfeet",
        FOOT,
    ),
    (
        "us-ft usft ftus sft usfoot usfeet footus feetus ussurveyft ussurveyfoot ussurveyfeet surveyfoot surveyfeet",
        US_FOOT,
    ),
    ("cm centimetre centimetres centimeter centimeters", 0.01),
    ("mm millimetre millimetres millimeter millimeters", 0.001),
    ("km kilometre kilometres kilometer kilometers", 1000.0),
    ("in inch inches", 0.0254),
    ("yd yard yards", 0.9144),
];

/// A unit of length that the user can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "clap would list each comment in --help")]
pub enum Unit {
    M,
    Ft,
    UsFt,
    Cm,
    Mm,
}

/// The axis of a file that points up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "clap would list each comment in --help")]
pub enum Up {
    #[default]
    Z,
    Y,
}

/// What the user says about a file's coordinates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Axes {
    /// The unit of all three axes. It overrides what the file declares.
    pub units: Option<Unit>,
    /// The vertical axis. Without one, z is up.
    pub up: Option<Up>,
}

/// What a file declares about its coordinates.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Units {
    /// Nothing.
    #[default]
    Undeclared,
    /// Metres per unit of x, y and z.
    Lengths([f64; 3]),
    /// Longitude and latitude.
    Degrees,
    /// Cartesian coordinates from the centre of the Earth.
    Geocentric,
    /// The declaration does not settle the units, for this reason.
    Unknown(String),
}

/// The conversion from a file's coordinates to metres with z up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Transform {
    /// Metres per unit of the file's x, y and z.
    pub scales: [f64; 3],
    /// The file's vertical axis.
    pub up: Up,
}

impl Unit {
    /// Metres per unit.
    pub fn metres(self) -> f64 {
        match self {
            Self::M => 1.0,
            Self::Ft => FOOT,
            Self::UsFt => US_FOOT,
            Self::Cm => 0.01,
            Self::Mm => 0.001,
        }
    }
}

impl Units {
    /// From the metres per unit of each axis that has a declaration. An axis without one has the unit of x.
    pub(super) fn of_axes(scales: [Option<f64>; 3]) -> Self {
        let is_plausible = |scale: &f64| (1e-6..=1e4).contains(scale);
        match scales {
            _ if !scales.iter().flatten().all(is_plausible) => {
                Self::Unknown("it declares a unit of impossible length".to_owned())
            }
            [Some(x), y, z] => Self::Lengths([x, y.unwrap_or(x), z.unwrap_or(x)]),
            _ if scales.iter().flatten().all(|&scale| scale == 1.0) => Self::Undeclared,
            _ => Self::Unknown("it declares a unit for some axes, but none for x".to_owned()),
        }
    }

    /// Metres per unit of x, y and z, if the file declares lengths.
    pub fn scales(&self) -> Option<[f64; 3]> {
        match self {
            Self::Lengths(scales) => Some(*scales),
            _ => None,
        }
    }

    /// The same, unless all axes are in metres.
    pub(super) fn non_metric(&self) -> Option<[f64; 3]> {
        self.scales().filter(|scales| *scales != [1.0; 3])
    }
}

impl Transform {
    /// That of a file in metres with z up.
    pub const IDENTITY: Self = Self {
        scales: [1.0; 3],
        up: Up::Z,
    };

    /// The user's unit comes first, then the `declared` ones, then metres.
    pub fn new(declared: &Units, axes: Axes) -> Self {
        let given = axes.units.map(|unit| [unit.metres(); 3]);
        Self {
            scales: given.or(declared.scales()).unwrap_or([1.0; 3]),
            up: axes.up.unwrap_or_default(),
        }
    }

    /// A position of the file, in metres with z up.
    pub fn apply(&self, position: [f64; 3]) -> [f64; 3] {
        self.rotate(std::array::from_fn(|axis| {
            position[axis] * self.scales[axis]
        }))
    }

    /// The inverse of [`Transform::apply`].
    pub fn undo(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let turned = match self.up {
            Up::Z => [x, y, z],
            Up::Y => [x, z, -y],
        };
        std::array::from_fn(|axis| turned[axis] / self.scales[axis])
    }

    /// A direction of the file, with z up. This is a rotation, so nothing is mirrored.
    pub fn rotate(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        match self.up {
            Up::Z => [x, y, z],
            Up::Y => [x, -z, y],
        }
    }
}

/// The metres per unit of a `name` such as `ft`, `US survey foot` or `0.201168 m`.
pub(super) fn metres_per(name: &str) -> Option<f64> {
    if let Some(Ok(metres)) = name.strip_suffix(" m").map(str::parse) {
        return Some(metres);
    }
    let name = name
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "");
    let has_name = |names: &str| names.split(' ').any(|other| other == name);
    (LENGTHS.iter()).find_map(|&(names, metres)| has_name(names).then_some(metres))
}

/// The usual short name of the unit that is so many `metres` long.
pub(super) fn unit_name(metres: f64) -> Option<&'static str> {
    let known = (LENGTHS.iter()).find(|(_, length)| (metres / length - 1.0).abs() < 1e-7);
    known?.0.split(' ').next()
}

/// Names the units with these `scales`, for a message.
pub fn describe_units(scales: [f64; 3]) -> String {
    let [x, y, z] = scales
        .map(|scale| unit_name(scale).map_or_else(|| format!("units of {scale} m"), str::to_owned));
    if x == y && y == z {
        x
    } else {
        format!("{x}, {y} and {z}")
    }
}
