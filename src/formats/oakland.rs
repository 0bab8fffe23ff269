//! The text files of the Oakland data set: lines of `x y z label confidence`, and comments that start with `#`.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use super::FormatError;
use crate::files::FileError;

/// Beyond any map projection, and far within what squared `f32` distances can hold.
const LARGEST_COORDINATE: f64 = 1e9;

/// One line of a file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Record {
    /// In metres.
    pub position: [f64; 3],
    /// The publisher's label.
    pub code: u32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum Fault {
    #[error(
        "expected `x y z label confidence` but found only {0} of the 5 fields; is the file cut off?"
    )]
    TooFewFields(usize),
    #[error(
        "expected `x y z label confidence` but found {0} fields (decimals need a point, not a comma)"
    )]
    TooManyFields(usize),
    #[error("the coordinate `{0}` is not a finite number within ±{LARGEST_COORDINATE:e}")]
    Coordinate(String),
    #[error("the label `{0}` is not a whole number")]
    Label(String),
}

/// Reads the points of the file at `path`, in its order.
pub fn read(path: &Path) -> Result<Vec<Record>, FormatError> {
    let bytes = fs::read(path).map_err(FileError::reading(path))?;
    parse(&String::from_utf8_lossy(&bytes)).map_err(|(line, fault)| FormatError::Line {
        file: path.display().to_string(),
        line,
        cause: fault.to_string(),
    })
}

fn parse(text: &str) -> Result<Vec<Record>, (usize, Fault)> {
    let text = text.trim_start_matches('\u{feff}');
    let lines = text
        .par_split(['\n', '\r'])
        .filter_map(|line| parse_line(line).transpose());
    lines.collect::<Result<_, _>>().map_err(|_| {
        // Threads meet faults in any order and do not count lines, so look again for the first.
        let lines = text.lines().flat_map(|line| line.split('\r'));
        let first = lines
            .zip(1..)
            .find_map(|(line, number)| Some((number, parse_line(line).err()?)));
        first.expect("the same lines were just refused")
    })
}

fn parse_line(line: &str) -> Result<Option<Record>, Fault> {
    if line.trim_ascii_start().starts_with('#') {
        return Ok(None);
    }
    let (mut fields, mut count) = ([""; 4], 0);
    for field in line
        .split([' ', '\t', ',', ';'])
        .filter(|field| !field.is_empty())
    {
        if let Some(slot) = fields.get_mut(count) {
            *slot = field;
        }
        count += 1;
    }
    let [x, y, z, label] = fields;
    match count {
        0 => Ok(None),
        1..5 => Err(Fault::TooFewFields(count)),
        5 => Ok(Some(Record {
            position: [coordinate(x)?, coordinate(y)?, coordinate(z)?],
            code: label.parse().map_err(|_| Fault::Label(excerpt(label)))?,
        })),
        _ => Err(Fault::TooManyFields(count)),
    }
}

fn coordinate(field: &str) -> Result<f64, Fault> {
    let value = field
        .parse()
        .ok()
        .filter(|value: &f64| value.abs() <= LARGEST_COORDINATE);
    value.ok_or_else(|| Fault::Coordinate(excerpt(field)))
}

fn excerpt(field: &str) -> String {
    field
        .chars()
        .take(30)
        .flat_map(char::escape_debug)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_line_endings_and_empty_rows_do_not_matter() {
        let expected = [
            Record {
                position: [1.5, -2.0, 3.0],
                code: 1004,
            },
            Record {
                position: [4.0, 5.0, 60.0],
                code: 1200,
            },
        ];
        for text in [
            "# x y z\n1.5 -2 3 1004 2\n4 5 6e1 1200 2\n",
            "\u{feff}# x y z\r\n1.5\t-2\t3\t1004\t2\r\n\r\n  4  5  60 1200 2",
            "1.5;-2;3;1004;2\r;;;;\r4, 5, 60, 1200, 2\r",
        ] {
            assert_eq!(parse(text).unwrap(), expected, "{text:?}");
        }
    }

    #[test]
    fn the_first_fault_is_named_with_its_line() {
        for (line, fault) in [
            ("1 2 3 10", Fault::TooFewFields(4)),
            ("1,5;2;3;1004;2", Fault::TooManyFields(6)),
            ("1 NaN 3 1004 2", Fault::Coordinate("NaN".into())),
            ("1 2 1e300 1004 2", Fault::Coordinate("1e300".into())),
            ("1 2 3 pole 2", Fault::Label("pole".into())),
        ] {
            assert_eq!(
                parse(&format!("#\r\n1 2 3 1004 2\r\n{line}\r\nworse")),
                Err((3, fault))
            );
        }
    }
}
