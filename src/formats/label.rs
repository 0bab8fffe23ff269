//! The labels of points, as files have them.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

/// What a file says that a point is.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(untagged, expecting = "a code must be a whole number or a word")]
pub enum Code {
    /// A number, such as an ASPRS code.
    Number(u32),
    /// A name.
    Word(String),
}

impl Code {
    /// Neither letter case nor the way that an accent is encoded tells labels apart.
    pub fn parse(label: &str) -> Self {
        label.parse().map_or_else(
            |_| Self::Word(label.nfkc().collect::<String>().to_lowercase()),
            Self::Number,
        )
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Word(word) => word.fmt(formatter),
        }
    }
}

/// A class of a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    /// Its name, or else its number.
    pub name: Code,
    /// The number that the file holds for it, if it holds one.
    pub number: Option<u32>,
}

/// The names of the numbers in a file that pointbench wrote.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Legend(pub BTreeMap<u32, String>);

impl Legend {
    /// From those of `lines` that are like `class 2 "ground"`.
    pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let entry = |line: &str| {
            let (number, name) = line.strip_prefix("class ")?.split_once(' ')?;
            Some((number.parse().ok()?, serde_json::from_str(name).ok()?))
        };
        Self(lines.filter_map(entry).collect())
    }

    /// Names are JSON strings in ASCII, as some readers of PLY take nothing else.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(number, name)| {
            let mut line = format!("class {number} ");
            for unit in serde_json::json!(name).to_string().encode_utf16() {
                match u8::try_from(unit) {
                    Ok(byte) if byte.is_ascii() => line.push(byte.into()),
                    _ => write!(line, "\\u{unit:04x}").expect("a string takes any text"),
                }
            }
            line
        })
    }

    pub fn label(&self, code: Code) -> Label {
        let number = match code {
            Code::Number(number) => Some(number),
            Code::Word(_) => None,
        };
        let name = number.and_then(|number| self.0.get(&number));
        Label {
            name: name.map_or(code, |name| Code::parse(name)),
            number,
        }
    }
}
