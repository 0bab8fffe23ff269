//! The labels of points, as files have them.

use std::collections::BTreeMap;
use std::fmt::{self};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A point's label as its file stores it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged, expecting = "a code must be a whole number or a word")]
pub enum Code {
    /// A number, such as an ASPRS code.
    Number(u32),
    /// A name.
    Word(String),
}

impl Code {
    /// Names are normalised to NFKC and lower case, so that neither tells labels apart.
    pub fn parse(label: &str) -> Self {
        match label.parse() {
            Ok(number) => Self::Number(number),
            // ASCII is its own normal form, and far quicker.
            Err(_) if label.is_ascii() => Self::Word(label.to_ascii_lowercase()),
            Err(_) => Self::Word(label.nfkc().collect::<String>().to_lowercase()),
        }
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
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label {
    /// Its name, or else its number.
    pub name: Code,
    /// The number that the file holds for it, if it holds one.
    pub number: Option<u32>,
}

/// The class name of each code, which pointbench stores in the files that it writes.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Legend(pub BTreeMap<u32, String>);

impl Legend {
    /// Parses the `lines` that have the form `class 2 "ground"`.
    pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let entry = |line: &str| {
            let (number, name) = line.strip_prefix("class ")?.split_once(' ')?;
            Some((number.parse().ok()?, serde_json::from_str(name).ok()?))
        };
        Self(lines.filter_map(entry).collect())
    }

    /// Names are JSON strings in ASCII, as some readers of PLY accept nothing else.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        self.0.iter().map(move |(number, name)| {
            let line = format!("class {number} {}", serde_json::json!(name));
            line.encode_utf16().map(escape).collect()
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
