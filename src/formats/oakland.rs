//! The text files of the Oakland data set: lines of `x y z label confidence`, and comments that start with `#`.

use std::io::Read;
use std::path::Path;

use super::{FormatError, Record, rows};

/// Reads the points of the file at `path` with the publisher's labels, in its order.
pub fn read(path: &Path) -> Result<Vec<(Record, u32)>, FormatError> {
    parse(rows::open(path)?, path)
}

fn parse(text: impl Read, path: &Path) -> Result<Vec<(Record, u32)>, FormatError> {
    rows::parse_all(text, path, |line| {
        let [x, y, z, label, _] = rows::fields(line, "x y z label confidence")?;
        let record = Record {
            position: rows::position([x, y, z])?,
            ..Record::default()
        };
        Ok((record, rows::code(label)?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_line_endings_and_empty_rows_do_not_matter() {
        for text in [
            "# x y z\n1.5 -2 3 1004 2\n4 5 6e1 1200 2\n",
            "\u{feff}# x y z\r\n1.5\t-2\t3\t1004\t2\r\n\r\n  4  5  60 1200 2",
            "1.5;-2;3;1004;2\r;;;;\r4, 5, 60, 1200, 2\r",
        ] {
            let points = parse(text.as_bytes(), Path::new("")).unwrap();
            let points: Vec<_> = points
                .iter()
                .map(|(point, code)| (point.position, *code))
                .collect();
            assert_eq!(points, [([1.5, -2.0, 3.0], 1004), ([4.0, 5.0, 60.0], 1200)]);
        }
    }

    #[test]
    fn the_first_fault_is_named_with_its_line() {
        for (line, cause) in [
            ("1 2 3 10", "only 4 of the 5 fields"),
            ("1,5;2;3;1004;2", "found 6 fields"),
            ("1 NaN 3 1004 2", "coordinate `NaN`"),
            ("1 2 1e300 1004 2", "coordinate `1e300`"),
            ("1 2 3 pole 2", "label `pole`"),
        ] {
            let text = format!("#\r\n1 2 3 1004 2\r\n{line}\r\nworse");
            let message = parse(text.as_bytes(), Path::new("file"))
                .unwrap_err()
                .to_string();
            assert!(
                message.starts_with("file, line 3") && message.contains(cause),
                "{message}"
            );
        }
    }
}
