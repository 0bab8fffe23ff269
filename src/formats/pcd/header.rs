//! The header of a PCD file.

use std::collections::HashMap;
use std::path::Path;

use crate::formats::FormatError;
use crate::formats::table::{Scalar, header_lines};

/// The most numbers that a point may have. PCL's longest descriptors have about 2,000.
const MAX_VALUES: usize = 10_000;

pub(super) struct Header {
    pub fields: Vec<Field>,
    pub points: u64,
    /// `ascii`, `binary` or `binary_compressed` in a sound file.
    pub encoding: String,
    pub lines: usize,
    pub bytes: u64,
}

pub(super) struct Field {
    pub name: String,
    pub scalar: Scalar,
    pub count: usize,
}

/// The words after each keyword.
struct Entries(HashMap<String, Vec<String>>);

impl Header {
    /// From `head`, the start of the file at `path`.
    pub fn parse(path: &Path, head: &[u8]) -> Result<Self, FormatError> {
        let mut entries = Entries(HashMap::new());
        for (line, end, text) in header_lines(head) {
            let mut words = text.split_ascii_whitespace().map(str::to_lowercase);
            let key = words.next().unwrap_or_default().to_uppercase();
            if key == "DATA" {
                let refuse = |cause| FormatError::content(path, cause);
                return Ok(Self {
                    fields: entries.fields().map_err(refuse)?,
                    points: entries.points().map_err(refuse)?,
                    encoding: words.next().unwrap_or_default(),
                    lines: line,
                    bytes: end,
                });
            }
            entries.0.insert(key, words.collect());
        }
        Err(FormatError::content(
            path,
            "it has no PCD header that ends with `DATA`",
        ))
    }
}

impl Entries {
    fn word(&self, key: &str, place: usize) -> Result<&str, String> {
        let word = self.0.get(key).and_then(|words| words.get(place));
        (word.map(String::as_str))
            .ok_or_else(|| format!("the header's `{key}` is missing or too short"))
    }

    fn number(&self, key: &str, place: usize) -> Result<usize, String> {
        let number = self.word(key, place)?.parse();
        number.map_err(|_| format!("the header's `{key}` is not a whole number"))
    }

    /// `default` stands for a keyword that old files lack.
    fn number_or(&self, key: &str, place: usize, default: usize) -> Result<usize, String> {
        if self.0.contains_key(key) {
            self.number(key, place)
        } else {
            Ok(default)
        }
    }

    fn points(&self) -> Result<u64, String> {
        let height = self.number_or("HEIGHT", 0, 1)?;
        let points = if self.0.contains_key("POINTS") {
            self.number("POINTS", 0)?
        } else {
            self.number("WIDTH", 0)?.saturating_mul(height)
        };
        Ok(points as u64)
    }

    fn fields(&self) -> Result<Vec<Field>, String> {
        let field = |(place, name): (usize, &String)| {
            let scalar = match (self.word("TYPE", place)?, self.number("SIZE", place)?) {
                ("i", size @ (1 | 2 | 4 | 8)) => Scalar::Signed(size),
                ("u", size @ (1 | 2 | 4 | 8)) => Scalar::Unsigned(size),
                ("f", size @ (4 | 8)) => Scalar::Float(size),
                _ => {
                    return Err(format!(
                        "field {} has an unknown `TYPE` or `SIZE`",
                        place + 1
                    ));
                }
            };
            Ok(Field {
                name: name.clone(),
                scalar,
                count: self.number_or("COUNT", place, 1)?,
            })
        };
        let names = self.0.get("FIELDS").into_iter().flatten();
        let fields: Vec<_> = names.enumerate().map(field).collect::<Result<_, _>>()?;
        if fields
            .iter()
            .map(|field| field.count)
            .fold(0, usize::saturating_add)
            > MAX_VALUES
        {
            return Err(format!(
                "a point has more than the limit of {MAX_VALUES} values"
            ));
        }
        Ok(fields)
    }
}
