//! The object files of S3DIS: lines of `x y z r g b`.

use std::io::Read;
use std::path::Path;

use super::rows::{self, RowError};
use super::{FormatError, Record};

/// Reads the points of `text`, which errors call `path`.
pub fn read(text: impl Read, path: &Path) -> Result<Vec<Record>, FormatError> {
    rows::parse_all(text, path, |line| {
        parse_line(line).or_else(|error| parse_damaged(line).ok_or(error))
    })
}

fn parse_line(line: &str) -> Result<Record, RowError> {
    let [x, y, z, red, green, blue] = rows::fields(line, "x y z r g b")?;
    Ok(Record {
        returns: None,
        position: rows::position([x, y, z])?,
        colour: Some(rows::colour([red, green, blue])?),
        intensity: None,
    })
}

/// A few lines of the release have one control byte, within a number or in place of a space.
/// The number of fields tells which.
fn parse_damaged(line: &str) -> Option<Record> {
    let (before, after) = line.split_once(|c: char| c.is_ascii_control() && c != '\t')?;
    let repaired = |filler| parse_line(&[before, filler, after].concat()).ok();
    repaired("").or_else(|| repaired(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<Record>, String> {
        read(text.as_bytes(), Path::new("file")).map_err(|error| error.to_string())
    }

    #[test]
    fn one_stray_byte_is_repaired_and_more_damage_is_refused() {
        let clean = parse("1.5 -9.1 3 185 187 103").unwrap();
        assert_eq!(clean[0].position, [1.5, -9.1, 3.0]);
        assert_eq!(clean[0].colour, Some([185, 187, 103]));
        for damaged in [
            "1.5 -9.1\x000 3 185 187 103",
            "1.5 -9.1 3 185\x00187 103",
            "1.5 -9.1 3 185.000000 187.000000 103.0\x100000",
        ] {
            assert_eq!(parse(damaged).unwrap(), clean, "{damaged:?}");
        }
        assert!(
            parse("1.5 -9.1 3 1\0\0 187 103")
                .unwrap_err()
                .contains("line 1: the colour")
        );
        assert!(parse("1 2 3 256 0 0").unwrap_err().contains("colour `256`"));
    }
}
