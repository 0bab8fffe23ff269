//! The optional attributes of a cloud.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An attribute that not every cloud has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    /// Red, green and blue.
    Colour,
    /// The strength of the return.
    Intensity,
    /// The return number and the number of returns.
    Returns,
}

impl Channel {
    /// Every one.
    pub const ALL: [Self; 3] = [Self::Colour, Self::Intensity, Self::Returns];
}

impl fmt::Display for Channel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Colour => "colour",
            Self::Intensity => "intensity",
            Self::Returns => "return numbers",
        })
    }
}
