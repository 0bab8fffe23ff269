//! Labelled points as CSV or other text, with a header that names the columns.

use std::io::Read;
use std::path::Path;

use indexmap::IndexSet;

use super::rows::{self, Fault};
use super::{FormatError, Record};
use crate::files::FileError;

/// The header must be within so many bytes of the start.
const HEAD_BYTES: u64 = 1 << 16;

const LABEL_NAMES: [&str; 3] = ["label", "class", "classification"];

/// The points of a file that have a label.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LabelledText {
    /// In the order of the file, each with an index into `labels`.
    pub points: Vec<(Record, usize)>,
    /// The distinct labels, in lower case.
    pub labels: IndexSet<String>,
}

#[derive(Debug, thiserror::Error)]
enum TableFault {
    #[error(
        "there is no header that names the columns `x`, `y` and `z` in its first {HEAD_BYTES} bytes; is it UTF-8 text?"
    )]
    Absent,
    #[error("the header has no column `{0}`")]
    NoColumn(String),
    #[error("the header has more than one column `{0}`")]
    Repeated(String),
    #[error("no row below the header has a label")]
    NoPoints,
}

struct Header {
    line: usize,
    separator: char,
    names: Vec<String>,
}

/// Where each value is in a row.
struct Columns {
    position: [usize; 3],
    colour: Option<[usize; 3]>,
    intensity: Option<usize>,
    label: usize,
}

/// Reads the file at `path`. The labels are in `label_column`, or else in the column `label`, `class` or `classification`.
pub fn read(path: &Path, label_column: Option<&str>) -> Result<LabelledText, FormatError> {
    let (mut file, mut head) = (rows::open(path)?, Vec::new());
    let reading = file.by_ref().take(HEAD_BYTES).read_to_end(&mut head);
    reading.map_err(FileError::reading(path))?;
    let refuse = |fault| FormatError::content(path, fault);
    let header = Header::find(&String::from_utf8_lossy(&head)).map_err(refuse)?;
    let columns = header.columns(label_column).map_err(refuse)?;

    let mut text = LabelledText::default();
    rows::for_each_block(head.as_slice().chain(file), path, |rows| {
        let rows = &rows[rows.partition_point(|row| row.line <= header.line)..];
        let parsed = rows::parse_block(rows, path, |line| header.parse(line, &columns))?;
        for (record, label) in parsed.into_iter().flatten() {
            text.points.push((record, text.labels.insert_full(label).0));
        }
        Ok(())
    })?;
    if text.points.is_empty() {
        return Err(refuse(TableFault::NoPoints));
    }
    Ok(text)
}

impl Header {
    /// Titles may come first. CloudCompare starts the header with `//`, and NumPy with `#`.
    fn find(head: &str) -> Result<Self, TableFault> {
        let lines = head.lines().flat_map(|line| line.split('\r'));
        let mut candidates = lines.zip(1..).flat_map(|(text, line)| {
            let text = text
                .trim_start_matches(['\u{feff}', '/', '#', ' '])
                .to_lowercase();
            [',', ';', '\t', '|', ' '].map(|separator| Self {
                line,
                separator,
                names: split(&text, separator).map(str::to_owned).collect(),
            })
        });
        let has = |header: &Self, axis: &str| header.names.iter().any(|name| name == axis);
        candidates
            .find(|header| ["x", "y", "z"].iter().all(|axis| has(header, axis)))
            .ok_or(TableFault::Absent)
    }

    fn columns(&self, label_column: Option<&str>) -> Result<Columns, TableFault> {
        let optional = |names: &[&str]| {
            let mut found = (0..self.names.len())
                .filter(|&column| names.contains(&self.names[column].as_str()));
            match (found.next(), found.next()) {
                (only, None) => Ok(only),
                _ => Err(TableFault::Repeated(names.join("` or `"))),
            }
        };
        let required = |names: &[&str]| {
            optional(names)?.ok_or_else(|| TableFault::NoColumn(names.join("` or `")))
        };
        let colour = |red| Ok([red, required(&["g", "green"])?, required(&["b", "blue"])?]);
        Ok(Columns {
            position: [required(&["x"])?, required(&["y"])?, required(&["z"])?],
            colour: optional(&["r", "red"])?.map(colour).transpose()?,
            intensity: optional(&["intensity"])?,
            label: match label_column {
                Some(name) => required(&[&name.to_lowercase()])?,
                None => required(&LABEL_NAMES)?,
            },
        })
    }

    /// A row without a label gives nothing.
    fn parse(&self, line: &str, columns: &Columns) -> Result<Option<(Record, String)>, Fault> {
        let fields: Vec<_> = split(line, self.separator).collect();
        if fields.iter().all(|field| field.is_empty()) {
            return Ok(None);
        }
        let width = self
            .names
            .iter()
            .rposition(|name| !name.is_empty())
            .map_or(0, |last| last + 1);
        if fields.len() < width || fields[width..].iter().any(|field| !field.is_empty()) {
            return Err(Fault::field_count(
                &self.names.join(" "),
                fields.len(),
                width,
            ));
        }
        // Where a semicolon parts the fields, a comma is the decimal mark.
        let with_points: Vec<_>;
        let mut numbers = fields.clone();
        if self.separator == ';' && line.contains(',') {
            with_points = fields.iter().map(|field| field.replace(',', ".")).collect();
            numbers = with_points.iter().map(String::as_str).collect();
        }
        let three = |columns: [usize; 3]| columns.map(|column| numbers[column]);
        let intensity = columns
            .intensity
            .map(|column| rows::number(numbers[column]));
        let record = Record {
            position: rows::position(three(columns.position))?,
            colour: columns.colour.map(three).map(rows::colour).transpose()?,
            intensity: intensity.transpose()?.map(|value| value as f32),
        };
        let label = match rows::whole(numbers[columns.label]) {
            Some(code) => code.to_string(),
            None => fields[columns.label].to_lowercase().replace("\"\"", "\""),
        };
        if label.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Fault::Encoding);
        }
        Ok((!label.is_empty()).then_some((record, label)))
    }
}

/// The fields of one line, without the quotes and blanks around them. Blanks in a row are one separator.
fn split(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let parts_fields = move |character| {
        is_quoted ^= character == '"';
        !is_quoted && (character == separator || (separator == ' ' && character == '\t'))
    };
    line.split(parts_fields)
        .filter(move |field| separator != ' ' || !field.is_empty())
        .map(|field| {
            let field = field.trim();
            let inner = field
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'));
            inner.map_or(field, str::trim)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<LabelledText, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read(file.path(), None).map_err(|error| error.to_string())
    }

    #[test]
    fn files_as_people_save_them_give_the_same_points() {
        let clean = parse("x,y,z,label\n1.5,2,3,low wall\n4,5,6,\n7,8,9,2\n").unwrap();
        assert_eq!(Vec::from_iter(&clean.labels), ["low wall", "2"]);
        assert_eq!(clean.points[0].0.position, [1.5, 2.0, 3.0]);
        assert_eq!(clean.points.len(), 2);
        for text in [
            "\u{feff}Survey;;\r\n\r\nX;Y;Z;Class\r\n1,5;2;3;Low Wall\r\n;;;\r\n7;8;9;2,0",
            "//X Y Z Classification\r1.5  2 3 \"low wall\"\r7 8 9 2.000000\r",
            "# label\tz\tid\ty\tx\nlow wall\t3\t\t2\t1.5\n2\t9\t\t8\t7\n",
            "\"x\",\"y\",\"z\",\"note\",\"label\",\n1.5, 2, 3,\"a, b\",low wall\n7,8,9,,\"2\",\n",
        ] {
            assert_eq!(parse(text).unwrap(), clean, "{text:?}");
        }
    }

    #[test]
    fn faults_name_their_cause() {
        for (text, cause) in [
            ("1,2,3,wall", "no header"),
            ("x,y,z\n1,2,3", "no column `label` or `class`"),
            ("x,y,z,class,label", "more than one column `label`"),
            ("x,y,z,r,g,label", "no column `b` or `blue`"),
            (
                "x,y,z,label\n1,2,3,a\n1,5,2,3,a",
                "line 3: expected `x y z label` but found 5",
            ),
            ("x,y,z,label\n#N/A,2,3,a", "line 2: the coordinate `#N/A`"),
            ("x,y,z,label\n1,2,3,", "no row below the header has a label"),
            ("x,y,z,label\n1,,3,a", "line 2: the coordinate ``"),
            (
                "x,y,z,r,g,b,label\n1,2,3,0.5,0,0,a",
                "line 2: the colour `0.5`",
            ),
        ] {
            let message = parse(text).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
